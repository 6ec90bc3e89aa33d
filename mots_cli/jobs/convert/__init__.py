"""Tracks from one format to another."""
