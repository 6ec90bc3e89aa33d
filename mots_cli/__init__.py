"""Multi-object tracking and segmentation."""
