"""Print how closely mots' masks agree with ultralytics' predictor on the same ONNX files and pictures.

Usage, from the repository's root: python -m tests.benchmarks.peers.yolo_agreement FRAMES MODEL.onnx...
"""

import sys
from pathlib import Path

import numpy as np
from ultralytics import YOLO

from mots_cli.core.masks import Mask, mask_ious
from mots_cli.formats.media.frames import ImageFolder
from mots_cli.segmenters.choice import ModelChoice

LEAST_SCORE = 0.1

frames = list(ImageFolder(Path(sys.argv[1]), any_size=True))
for path in sys.argv[2:]:
    theirs, ours = YOLO(path, task="segment"), ModelChoice(path, min_score=LEAST_SCORE).load()
    ious, our_count = [], 0
    for frame, (_, segments) in zip(frames, ours.segment(frames), strict=True):
        (result,) = theirs(frame.path, conf=LEAST_SCORE, retina_masks=True, verbose=False)
        masks = [Mask.from_array(pixels) for pixels in result.masks.data.numpy()] if result.masks else []
        ious += mask_ious(masks, [segment.mask for segment in segments]).max(1, initial=0).tolist()
        our_count += len(segments)
    print(f"{path}: {len(ious)} masks to our {our_count}; IoU mean {np.mean(ious):.4f}, least {min(ious):.4f}")
