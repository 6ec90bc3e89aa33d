"""Many frames in one picture."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from mots_cli.formats.media.encoding import is_video_name, video_output
from mots_cli.formats.media.images import write_image

_CELL_WIDTH = 620
_SHEET_COLUMNS, _SHEET_ROWS = 3, 4
_GAP = 3
_FRAMES_A_SECOND = 2

Frames = list[np.ndarray]


def write_before_and_after(path: Path, clips: list[tuple[Frames, Frames]]) -> None:
    """Clips before and after augmentation. On a sheet time runs across. In an animation each clip is a row."""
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


@contextmanager
def contact_sheet(path: Path) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that takes each frame. The sheet shows evenly spaced ones, and few more are ever held."""
    cells: Frames = []
    seen, stride, wanted = 0, 1, _SHEET_COLUMNS * _SHEET_ROWS

    def append(image: np.ndarray) -> None:
        nonlocal seen, stride
        if seen % stride == 0:
            cells.append(_cell(image))
        if len(cells) == 8 * wanted:
            del cells[1::2]
            stride *= 2
        seen += 1

    yield append
    chosen = [cells[round(place)] for place in np.linspace(0, len(cells) - 1, min(wanted, len(cells)))]
    chosen += [np.zeros_like(cells[0])] * (-len(chosen) % _SHEET_COLUMNS)
    rows = [np.hstack(chosen[at : at + _SHEET_COLUMNS]) for at in range(0, len(chosen), _SHEET_COLUMNS)]
    write_image(path, np.vstack(rows))


def _row(caption: str, images: Frames) -> np.ndarray:
    row = np.pad(np.hstack([_cell(image) for image in images]), ((19, 0), (0, 0), (0, 0)))
    cv2.putText(row, caption, (_GAP, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    return row


def _cell(image: np.ndarray) -> np.ndarray:
    size = _CELL_WIDTH, max(round(_CELL_WIDTH * image.shape[0] / image.shape[1]), 1)
    return np.pad(cv2.resize(image, size, interpolation=cv2.INTER_AREA), ((_GAP, _GAP), (_GAP, _GAP), (0, 0)))
