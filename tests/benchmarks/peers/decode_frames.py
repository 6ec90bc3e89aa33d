"""Decode every JPEG under a folder, on all cores, and do nothing else."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    print(sum(pool.map(lambda path: cv2.imread(str(path)).size, Path(sys.argv[1]).rglob("*.jpg"))))
