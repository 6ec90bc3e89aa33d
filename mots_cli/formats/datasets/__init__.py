"""Labelled images, in the layouts that tools export."""
