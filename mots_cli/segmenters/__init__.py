"""Frames in, segments out."""
