import random

import pytest

from mots_cli.core.errors import MotsError, MotsWarning
from mots_cli.formats.datasets.frame_names import frame_times, number_names, video_names

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("names", "numbers"),
    [
        ("1.jpg 2.JPG 10.png", [1, 2, 10]),
        ("frame_000030.png frame_000035.png", [30, 35]),
        ("frame_000030.png", [30]),
        ("cam2_9_left.jpg cam2_10_left.jpg", [9, 10]),
        ("shot1.0009.png shot1.0011.png", [9, 11]),
        ("take_1.9.png take_1.10.png", [9, 10]),
        ("clip_mp4-7_jpg.rf.ffe1.jpg clip_mp4-12_jpg.rf.01ab.jpg", [7, 12]),
        ("fe12ab34-frame_3.jpg 0a12ab34-frame_4.jpg", [3, 4]),
        ("1700000000.0.jpg 1700000000.25.jpg 1700000000.5.jpg 1700000001.jpg", [0, 1, 2, 3]),
        ("t0.25.jpg t0.5.jpg t1.0.jpg", [0, 1, 2]),
        ("1700000000033.jpg 1700000000066.jpg", [0, 1]),
        ("20240101-235959.jpg 20240102-000001.jpg", [0, 1]),
        ("a2.jpg a10.jpg b1.jpg B2.jpg", [0, 1, 2, 3]),
        ("dock.jpg yard.jpg", [0, 1]),
        ("", []),
    ],
)
def test_numbers_and_order(names, numbers):
    shuffled = random.Random(1).sample(names.split(), len(numbers))
    assert list(number_names(shuffled, "here").items()) == list(zip(numbers, names.split(), strict=True))


@pytest.mark.parametrize("strays", [["3 copy.jpg"], ["cover.png"], ["2 (1).jpg", "3 (1).jpg", "4 - Copy.jpg"]])
def test_a_stray_file_is_named_and_moves_no_frame(strays):
    frames = {number: f"{number}.jpg" for number in range(1, 5)}
    with pytest.warns(MotsWarning, match=f"left out {len(strays)} of") as caught:
        assert number_names([*strays, *frames.values()], "here") == frames
    assert strays[0] in str(caught[0].message)


def test_two_files_for_one_frame_are_refused():
    with pytest.raises(MotsError, match=r"01\.png and 1\.jpg are both frame 1"):
        number_names(["1.jpg", "01.png"], "here")


@pytest.mark.parametrize(
    ("names", "times"),
    [
        ("1700000000.25.jpg 1700000001.5.jpg", [0, 1.25]),
        ("cam_1700000000000.jpg cam_1700000000040.jpg", [0, 0.04]),
        ("1700000000000000000.jpg 1700000000500000000.jpg", [0, 0.5]),
        ("000030.jpg 000060.jpg", None),
    ],
)
def test_times(names, times):
    assert frame_times(names.split()) == times


@pytest.mark.parametrize(
    ("names", "videos"),
    [
        ("dock_5.jpg dock_6.jpg yard_5.jpg yard_6.jpg", ["dock", "dock", "yard", "yard"]),
        ("cam1_0000.jpg cam1_0001.jpg cam2_0000.jpg cam2_0001.jpg", ["cam1", "cam1", "cam2", "cam2"]),
        ("12-00-00.jpg 12-00-30.jpg 12-01-00.jpg 12-01-30.jpg", None),
        ("000000_10.jpg 000001_10.jpg", None),
    ],
)
def test_videos_in_one_folder(names, videos):
    assert video_names(names.split()) == videos
