import numpy as np
import pytest

from mots_cli.tracking.pipeline import track_segments
from mots_cli.tracking.settings import PRESETS
from tests.support import block

_UNEVEN = np.random.default_rng(0).integers(31, 37, 30)
NUMBERINGS = {
    "steps of 60": [60 * time for time in range(30)],
    "milliseconds": (1_700_000_000_000 + _UNEVEN.cumsum()).tolist(),
    "microseconds": (1_700_000_000_000_000 + 1000 * _UNEVEN.cumsum()).tolist(),
}


def run(numbers, preset="motion", offline=False, missing=()):
    frames = [(number, [block(5 + 3 * time)]) for time, number in enumerate(numbers) if time not in missing]
    return [(n, s.track_id, s.box[0]) for n, found in track_segments(frames, PRESETS[preset], offline) for s in found]


@pytest.mark.parametrize("numbering", NUMBERINGS)
@pytest.mark.parametrize(("preset", "offline"), [("motion", False), ("motion", True), ("sort", False)])
def test_frame_numbers_are_only_names(numbering, preset, offline):
    numbers = NUMBERINGS[numbering]
    assert run(numbers, preset, offline) == [(number, 1, 5 + 3 * time) for time, number in enumerate(numbers)]


def test_a_longer_step_than_usual_stands_for_empty_pictures():
    assert [track_id for _, track_id, _ in run(NUMBERINGS["steps of 60"], "sort", missing=range(10, 20))][-1] == 2


def test_offline_fills_a_missing_frame_only_where_its_number_is_certain():
    even, uneven = NUMBERINGS["steps of 60"], NUMBERINGS["microseconds"]
    assert [number for number, *_ in run(even, offline=True, missing={12})] == even
    assert [number for number, *_ in run(uneven, offline=True, missing={12})] == uneven[:12] + uneven[13:]
