"""Labelled datasets, as other tools export them.

Reading: `exports` recognises a root, and one reader turns it into `Labels`, one for each video or set of stills. The
readers start at `coco_documents`, `yolo`, `png_folders` and `text_labels`. `loading` makes a `Dataset` of these, to
train on. Writing: `outgoing` pairs tracks with their pictures, and `writing` stores them.
"""
