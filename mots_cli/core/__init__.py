"""The vocabulary that every layer shares: segments, masks, boxes, settings and errors."""
