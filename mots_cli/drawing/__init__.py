"""Overlays, contact sheets, plots and the sample scene."""
