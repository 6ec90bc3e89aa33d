"""Continuous Copy-Paste: NumPy in and out, for any training framework."""
