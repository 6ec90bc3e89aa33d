"""Score several folders of pedestrian results with motrics, reading each ground truth once.

Usage: motrics_many.py GT_DIR RESULT_DIR...
"""

import sys
from pathlib import Path

import motrics

for path in sorted(Path(sys.argv[1]).glob("*.txt")):
    truth, ignored = motrics.load_kitti_mots_gt(str(path))
    for folder in sys.argv[2:]:
        result = motrics.load_kitti_mots(f"{folder}/{path.name}")
        frames = motrics.preprocess_kitti_mots(truth, result, "pedestrian", ignore_regions=ignored)
        for family in ("clear", "identity", "hota"):
            getattr(motrics, f"compute_{family}_from_similarity")(*frames)
