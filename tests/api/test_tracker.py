from dataclasses import dataclass, field

import numpy as np
import pytest

from mots_cli import api
from tests.support import block
from tests.tracking.scenes import RED, film, ids_in_row, reappearance


@dataclass
class Detections:
    """The fields and the indexing of supervision's class of this name."""

    xyxy: np.ndarray
    mask: np.ndarray | None = None
    confidence: np.ndarray | None = None
    class_id: np.ndarray | None = None
    tracker_id: np.ndarray | None = None
    data: dict = field(default_factory=dict)

    def __getitem__(self, rows):
        columns = self.xyxy, self.mask, self.confidence, self.class_id, self.tracker_id
        data = {name: values[rows] for name, values in self.data.items()}
        return Detections(*(None if column is None else column[rows] for column in columns), data=data)


@pytest.fixture(params=["a stand-in", "supervision"])
def detections_class(request):
    if request.param == "a stand-in":
        return Detections
    return pytest.importorskip("supervision", reason="needs: pip install supervision").Detections


def test_one_call_a_frame_gives_what_the_generator_gives():
    pictures, detections = film(reappearance(RED))
    tracks = list(map(api.Tracker().update, detections, pictures))
    assert tracks == list(api.sort_track(detections, images=pictures))
    assert len(ids_in_row(tracks, 10)) == 1


def test_segments_keep_their_fields_and_reset_starts_afresh():
    tracker, dog = api.Tracker(), block(5, class_id=10)._replace(class_name="dog", time=1.5, extra={"tag": "Rex"})
    assert tracker.update([dog]) == [dog._replace(track_id=1)]
    assert tracker.update([]) == []
    assert [segment.track_id for segment in tracker.update([block(150), dog])] == [1, 2]
    tracker.reset()
    assert tracker.update([block(150)])[0].track_id == 1


@pytest.mark.parametrize("has_masks", [False, True])
def test_supervisions_detections_come_back_with_ids_and_their_data(detections_class, has_masks):
    tracker = api.Tracker()
    for time in range(4):
        order = [2, 1, 0] if time % 2 else [0, 1, 2]
        shapes = [block(5 + time), block(100 + time), block(160)]
        given = detections_class(
            xyxy=np.array([shape.box for shape in shapes], np.float32),
            mask=np.array([shape.mask.to_array() for shape in shapes]) if has_masks else None,
            confidence=np.array([0.9, 0.85, 0.05]),
            class_id=np.array([0, 16, 0]),
            data={"class_name": np.array(["person", "dog", "shadow"])},
        )[np.array(order)]
        tracked = tracker.update(given)
        assert isinstance(tracked, detections_class) and given.tracker_id is None
        assert dict(zip(tracked.data["class_name"], tracked.tracker_id, strict=True)) == {"person": 1, "dog": 2}
        assert (tracked.mask is not None) == has_masks
    assert tracker.update(detections_class(np.zeros((0, 4)))).tracker_id.tolist() == []


def test_an_image_may_be_grey_have_alpha_or_be_missing_now_and_then():
    pictures, detections = film(reappearance(RED, hidden=0))
    forms = [lambda rgb: rgb[..., 0], lambda rgb: np.dstack([rgb, rgb[..., 0]]), lambda rgb: None]
    for form in forms:
        tracker = api.Tracker()
        images = [form(picture) if time % 7 < 3 else picture for time, picture in enumerate(pictures)]
        assert {s.track_id for found in map(tracker.update, detections, images) for s in found} == {1, 2, 3}


@pytest.mark.parametrize(
    ("detections", "image", "message"),
    [
        (np.zeros((2, 4)), None, "must be a list of Segment"),
        ([block(5)._replace(score=float("nan"))], None, "finite"),
        ([block(5), block(5)._replace(mask=None)], None, "masks of one size"),
        ([block(5)], np.zeros((60, 200, 3)), "float64"),
        ([block(5)], np.zeros((200, 60, 3), np.uint8), "the picture is 60x200, but the masks are 200x60"),
    ],
)
def test_bad_input_is_named(detections, image, message):
    with pytest.raises(api.MotsError, match=message):
        api.Tracker().update(detections, image)


def test_a_box_with_no_area_is_left_out_with_a_warning():
    with pytest.warns(api.MotsWarning, match="left, top, right and bottom"):
        assert api.Tracker().update([api.Segment((50, 50, 20, 40), None, 1)]) == []
