import json

import cv2
import numpy as np
import pytest

from mots_cli.core.errors import MotsError, MotsWarning
from mots_cli.formats.media.frames import ImageFolder
from mots_cli.formats.tracks.mots_text import format_tracks
from mots_cli.formats.tracks.sources import FileSource
from mots_cli.jobs.detections import DetectionOptions
from mots_cli.tracking.colours import describe_colours
from tests.support import SIZE, block

SHADES = [20, 60, 100, 140, 180, 220]


def shades_seen(folder, picture_numbers, frames, form="mots", first_frame=None):
    """For each frame of detections, the shade of the picture that it was paired with."""
    pictures = [np.full((*SIZE, 3), shade, np.uint8) for shade in SHADES]
    for number, picture in zip(picture_numbers, pictures, strict=False):
        cv2.imwrite(str(folder / f"{number:06}.png"), picture)
    rows = {
        "mots": lambda frame: format_tracks(frame, [block(5, track=1)]),
        "boxes": lambda frame: f"{frame},-1,5,10,20,20,0.9,-1,-1,-1\n",
        "jsonl": lambda frame: json.dumps({"frame": frame, "class": "car", "score": 1, "bbox": [5, 10, 20, 20]}) + "\n",
    }
    (folder / "detections.txt").write_text("".join(map(rows[form], frames)))
    options = DetectionOptions(frames=folder, first_frame=first_frame)
    known = np.concatenate([describe_colours(picture, SIZE, [block(5)]) for picture in pictures])
    return [
        None if found.colours is None else SHADES[np.linalg.norm(known - found.colours, axis=1).argmin()]
        for found in options.observations(FileSource(folder / "detections.txt"), ImageFolder(folder), wait=True)
    ]


@pytest.mark.parametrize(
    ("picture_numbers", "frames", "form", "expected"),
    [
        (range(6), range(6), "mots", SHADES),
        (range(6), range(1, 7), "mots", SHADES),
        (range(1, 7), range(6), "jsonl", SHADES),
        (range(6), [1, 2, 3], "boxes", SHADES[:3]),
        (range(1, 7), [1, 2, 3], "boxes", SHADES[:3]),
        (range(6), [2, 4], "mots", [100, 180]),
        (range(0, 360, 60), range(0, 360, 60), "mots", SHADES),
        (range(0, 360, 60), range(60, 360, 60), "boxes", SHADES[1:]),
        (range(0, 360, 60), range(6), "mots", SHADES),
        (range(500, 506), range(1, 7), "boxes", SHADES),
        (range(6), range(0, 360, 60), "mots", SHADES),
    ],
)
def test_detections_find_their_pictures_however_either_is_numbered(tmp_path, picture_numbers, frames, form, expected):
    assert shades_seen(tmp_path, picture_numbers, frames, form) == expected


def test_first_frame_pairs_a_clip_that_was_cut_from_a_longer_video(tmp_path):
    with pytest.raises(MotsError, match=r"has frame 102, but the frames of .* end at 5; .* --first-frame"):
        shades_seen(tmp_path, range(6), [102, 103])
    assert shades_seen(tmp_path, range(6), [102, 103], first_frame=100) == [100, 140]


def test_a_frame_without_its_picture_is_kept_and_named(tmp_path):
    with pytest.warns(MotsWarning, match="no picture for 1 frame, such as 12"):
        assert shades_seen(tmp_path, [10, 11, 13], range(10, 14)) == [20, 60, None, 100]
