"""Track scored MOTChallenge boxes with a roboflow/trackers tracker at its defaults. Runs in the peers' environment.

Usage: trackers_boxes.py {SORT,ByteTrack,CBIoU} SEQUENCES OUT_DIR
"""

import configparser
import sys
from pathlib import Path

import numpy as np
import supervision
import trackers


def track(sequence, name):
    rows = np.loadtxt(sequence / "det/det.txt", delimiter=",")
    info = configparser.ConfigParser()
    info.read(sequence / "seqinfo.ini")
    tracker = getattr(trackers, f"{name}Tracker")(frame_rate=info.getfloat("Sequence", "frameRate", fallback=30))
    for frame in range(1, int(rows[:, 0].max()) + 1):
        here = rows[rows[:, 0] == frame]
        corners = np.hstack([here[:, 2:4], here[:, 2:4] + here[:, 4:6]])
        found = tracker.update(supervision.Detections(corners, confidence=here[:, 6]))
        for (left, top, right, bottom), track_id in zip(
            found.xyxy, found.tracker_id if len(found) else (), strict=True
        ):
            if track_id >= 0:
                yield f"{frame},{track_id},{left},{top},{right - left},{bottom - top},1,-1,-1,-1\n"


if __name__ == "__main__":
    name, sequences, out = sys.argv[1], *map(Path, sys.argv[2:])
    out.mkdir(parents=True, exist_ok=True)
    for sequence in sorted(sequences.iterdir()):
        (out / f"{sequence.name}.txt").write_text("".join(track(sequence, name)))
