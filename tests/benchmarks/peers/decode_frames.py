"""Decode every JPEG under a folder, on all cores, and do nothing else."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np


def decode(path):
    return cv2.imdecode(np.frombuffer(path.read_bytes(), np.uint8), cv2.IMREAD_COLOR_RGB).size


with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    print(sum(pool.map(decode, Path(sys.argv[1]).rglob("*.jpg"))))
