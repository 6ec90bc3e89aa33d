"""Clips before and after augmentation, as a contact sheet or an animation."""

from pathlib import Path

import cv2
import numpy as np

from mots_cli.formats.images import write_image
from mots_cli.formats.video import is_video_name, video_output

_CELL_WIDTH = 620
_GAP = 3
_FRAMES_A_SECOND = 2

Frames = list[np.ndarray]


def write_before_and_after(path: Path, clips: list[tuple[Frames, Frames]]) -> None:
    """On a sheet time runs across. In an animation each clip is a row, before beside after."""
    if not is_video_name(path):
        rows = [
            _row(f"clip {number}, {stage}", frames)
            for number, pair in enumerate(clips, 1)
            for stage, frames in zip(("template", "with CCP"), pair, strict=True)
        ]
        write_image(path, np.vstack(rows))
        return
    with video_output(path, _FRAMES_A_SECOND) as append:
        for time in range(len(clips[0][0])):
            append(np.vstack([_row("template | with CCP", [before[time], after[time]]) for before, after in clips]))


def _row(caption: str, images: Frames) -> np.ndarray:
    size = _CELL_WIDTH, max(round(_CELL_WIDTH * images[0].shape[0] / images[0].shape[1]), 1)
    cells = [cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images]
    row = np.hstack([np.pad(cell, ((22, _GAP), (_GAP, _GAP), (0, 0))) for cell in cells])
    cv2.putText(row, caption, (_GAP, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    return row
