"""Print the frames a second of torchvision's Mask R-CNN R50-FPN at 1248x384.

The weights are random and no detection passes the threshold, so the mask head is idle, which favours the peer.
"""

import statistics
import timeit

import torch
from torchvision.models.detection import maskrcnn_resnet50_fpn

network = maskrcnn_resnet50_fpn(weights_backbone=None, min_size=384, max_size=1248, box_score_thresh=1.0).eval()
frames = [torch.rand(3, 384, 1248)]
with torch.inference_mode():
    print(f"{1 / statistics.median(timeit.repeat(lambda: network(frames), number=1, repeat=9)):.2f}")
