"""Files of tracks and of detections."""
