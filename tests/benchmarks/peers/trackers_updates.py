"""Print the seconds that roboflow/trackers' SORT spends in `update` on a file of MOTChallenge boxes."""

import sys
import time

import numpy as np
import supervision
import trackers

rows = np.loadtxt(sys.argv[1], delimiter=",")
rows[:, 4:6] += rows[:, 2:4]
by_frame = np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1)
frames = [supervision.Detections(here[:, 2:6], confidence=here[:, 6]) for here in by_frame]
tracker, started = trackers.SORTTracker(), time.perf_counter()
for detections in frames:
    tracker.update(detections)
print(time.perf_counter() - started)
