"""A row whose fields have names: an entry of JSON, or a line of CSV under a header."""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from mots_cli.core.masks import Box, Mask, check_size
from mots_cli.core.structures import NO_TRACK
from mots_cli.formats.tracks.box_text import box_of_size
from mots_cli.formats.tracks.records import UNNUMBERED, FileClass, Reading, Row, Size, parse_embedding
from mots_cli.formats.tracks.rows import frame_number, is_number, real_number, whole_number

# The names that tools give each field, best first, in lower case and without punctuation.
_NAMES = {
    "frame": "frame frameid frameindex frameidx framenumber framenum frameno framenr framecount timeframe fr f",
    "image_id": "imageid",
    "image": "filename image imagename imagepath file",
    "sequence": "sequence sequencename seq video videoname videoid",
    "time": "time times timesec timeseconds seconds",
    "track_id": "trackid trackerid trackingid instanceid objectid objid targetid tid track identity id object",
    "class_id": "classid classindex clsid labelid cls",
    "category_id": "categoryid",
    "class_name": "classname categoryname labelname name",
    "class": "class label category objectcategory type",
    "score": "score confidence conf probability prob",
    "left": "left bbleft bboxleft xmin x1 xtl bboxx x l",
    "top": "top bbtop bboxtop ymin y1 ytl bboxy y t",
    "right": "right xmax x2 xbr r",
    "bottom": "bottom ymax y2 ybr b",
    "centre_x": "xcenter centerx xcentre centrex cx xc",
    "centre_y": "ycenter centery ycentre centrey cy yc",
    "width": "bbwidth bboxwidth bboxw w width",
    "height": "bbheight bboxheight bboxh h height",
    "bbox": "bbox xywh tlwh",
    "corners": "xyxy box",
    "mask_height": "maskheight imageheight imgheight",
    "mask_width": "maskwidth imagewidth imgwidth",
    "rle": "rle counts",
    "segmentation": "segmentation",
    "embedding": "embedding",
    "area": "area",
}
_BOX_FORMS = (
    ("left", "top", "right", "bottom"),
    ("left", "top", "width", "height"),
    ("centre_x", "centre_y", "width", "height"),
    ("bbox",),
    ("corners",),
)
_NO_VALUE = {"", "none", "null", "nan", "na", "n/a"}
_BOX_ROLES = {role for form in _BOX_FORMS for role in form}


class Layout(NamedTuple):
    """keys: the field that plays each role. box_form: the roles that give the box. extras: the other fields."""

    keys: dict[str, str]
    box_form: tuple[str, ...]
    extras: tuple[str, ...]

    @property
    def has_shape(self) -> bool:
        return bool(self.box_form) or "rle" in self.keys or "segmentation" in self.keys

    @property
    def has_frame(self) -> bool:
        return any(role in self.keys for role in ("frame", "image_id", "image"))


class TrackIds:
    """One file's ids. If the first is text, such as a UUID, each is given a number."""

    def __init__(self) -> None:
        self.of_names: dict[str, int] = {}
        self._has_numbers = False

    def number(self, text: str) -> int:
        if self._has_numbers or (not self.of_names and is_number(text)):
            self._has_numbers = True
            return whole_number(text, "track_id")
        return self.of_names.setdefault(text, len(self.of_names) + 1)


def plain_name(name: str) -> str:
    """`Track ID`, `track_id` and `<trackId>` are one name, and a unit such as `(px)` is no part of it."""
    return re.sub(r"[(\[](px|pixels?)[)\]]|_px$|[^a-z0-9]", "", name.lower())


@lru_cache(maxsize=64)
def layout_of(names: tuple[str, ...]) -> Layout:
    """What each of a header's or an entry's names stands for."""
    by_plain_name = {plain_name(name): name for name in reversed(names)}
    keys = {}
    for role, aliases in _NAMES.items():
        if found := [by_plain_name[alias] for alias in aliases.split() if alias in by_plain_name]:
            keys[role] = found[0]
    if "image_id" in keys and plain_name(keys.get("track_id", "")) == "id":
        del keys["track_id"]  # In COCO's entries, this numbers the annotations.
    box_form = next((form for form in _BOX_FORMS if keys.keys() >= set(form)), ())
    if "rle" in keys and "mask_height" not in keys and keys.keys() >= {"height", "width"}:
        keys["mask_height"], keys["mask_width"] = keys["height"], keys["width"]
    unused = _BOX_ROLES - set(box_form)
    if "frame" in keys:
        unused |= {"image", "image_id"}
    if "rle" not in keys:
        unused |= {"mask_height", "mask_width"}
    keys = {role: key for role, key in keys.items() if role not in unused}
    return Layout(keys, box_form, tuple(name for name in names if name not in keys.values()))


def parse_entry(line: int, entry: Mapping[str, Any], reading: Reading, track_ids: TrackIds) -> Row:
    """Raises ValueError with the cause. Fields that mean nothing here are kept as the row's `extra`."""
    if not isinstance(entry, dict):
        raise ValueError(f"expected an object with named fields, not {str(entry)[:30]}")
    layout = layout_of(tuple(entry))
    fields = {role: entry[key] for role, key in layout.keys.items() if entry[key] not in (None, "")}
    extra = {name: entry[name] for name in layout.extras}
    frame, image = _frame_and_image(fields, layout)
    if str(extra.get("image_id")) == str(frame):
        del extra["image_id"]
    time = fields.get("time")
    if time is not None and not is_number(str(time)):
        extra["source_time"], time = time, None  # A date or a clock time, where ours is seconds from the start.
    mask = _mask(fields, reading.image_sizes.get(image or frame, reading.frame_size))
    return Row(
        line,
        frame,
        _track_id(fields, entry, track_ids),
        _file_class(fields, has_mask=mask is not None),
        mask,
        None if mask else _box(fields, layout),
        _score(fields, layout),
        parse_embedding(_numbers(fields.get("embedding", []))),
        None if time is None else real_number(str(time), "time"),
        extra or None,
        image,
        str(fields["sequence"]) if "sequence" in fields else None,
    )


def entries_of_video_result(entry: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """YouTube-VIS gives a whole track in one entry, with null for the frames that lack it."""
    shared = {key: value for key, value in entry.items() if key not in ("segmentations", "bboxes", "areas")}
    for frame, segmentation in enumerate(entry["segmentations"]):
        if segmentation:
            yield {**shared, "frame": frame, "segmentation": segmentation}


def _frame_and_image(fields: dict[str, Any], layout: Layout) -> tuple[int, int | str | None]:
    if not layout.has_frame:
        raise ValueError("'frame' or 'image_id' is missing")
    role = next(role for role in ("frame", "image_id", "image") if role in layout.keys)
    text = str(_required(fields, role, layout))
    if role == "image" or (role == "image_id" and not is_number(text)):
        return UNNUMBERED, text
    # Entries with our `class_id` hold a frame number here. In others it is the id of a dataset's image.
    is_image_id = role == "image_id" and "class_id" not in fields
    return frame_number(text), frame_number(text) if is_image_id else None


def _required(fields: dict[str, Any], role: str, layout: Layout) -> Any:
    if role not in fields:
        raise ValueError(f"{layout.keys[role]!r} is null or empty")
    return fields[role]


def _track_id(fields: dict[str, Any], entry: Mapping[str, Any], track_ids: TrackIds) -> int:
    attributes = entry.get("attributes")
    track_id = fields.get("track_id", attributes.get("track_id") if isinstance(attributes, dict) else None)
    return NO_TRACK if str(track_id).lower() in _NO_VALUE else track_ids.number(str(track_id))


def _score(fields: dict[str, Any], layout: Layout) -> float:
    return real_number(str(fields["score"]), layout.keys["score"]) if "score" in fields else 1.0


def _file_class(fields: dict[str, Any], has_mask: bool) -> FileClass:
    """Our `class_id` comes before COCO's `category_id`. A field called `class` may hold a number or a name."""
    given = [str(fields[role]) for role in ("class_id", "class", "class_name") if role in fields]
    name = next((text.strip() for text in reversed(given) if not is_number(text)), None)
    if numbers := [text for text in given if is_number(text)]:
        number = whole_number(numbers[0], "class")
        return FileClass(number if number >= 0 else None, name, "MOTS" if has_mask else "own")
    if "category_id" in fields:
        return FileClass(whole_number(str(fields["category_id"]), "category_id"), name, "COCO")
    return FileClass(None, name, "own")


def _mask(fields: dict[str, Any], frame_size: Size | None) -> Mask | None:
    if "rle" in fields:
        if "mask_height" not in fields or "mask_width" not in fields:
            raise ValueError("an RLE needs its mask's height and width")
        return _sized_mask(fields["mask_height"], fields["mask_width"], fields["rle"])
    segmentation = _unpacked(fields.get("segmentation"))
    if not segmentation:
        return None
    if isinstance(segmentation, dict):
        size, counts = segmentation.get("size"), segmentation.get("counts")
        if not isinstance(size, list) or len(size) != 2 or counts is None:
            raise ValueError("'segmentation' needs a 'size' of height and width, and 'counts'")
        if isinstance(counts, str):
            return _sized_mask(size[0], size[1], counts)
    elif frame_size is None:
        raise ValueError("a polygon gives no frame size; give --frame-size, or write the mask as RLE")
    from mots_cli.formats.datasets.coco import parse_segmentation

    return parse_segmentation(segmentation, None if isinstance(segmentation, dict) else frame_size)


def _sized_mask(height: object, width: object, counts: object) -> Mask:
    mask = Mask(whole_number(str(height), "height"), whole_number(str(width), "width"), str(counts))
    check_size(mask.height, mask.width)
    return mask


def _box(fields: dict[str, Any], layout: Layout) -> Box:
    form = layout.box_form
    if not form:
        if "segmentation" in layout.keys:
            raise ValueError("'segmentation' is null or empty, and there is no 'bbox'")
        raise ValueError("'segmentation' is missing, and so is 'bbox'")
    values = [_unpacked(_required(fields, role, layout)) for role in form]
    if len(form) == 1 and isinstance(values[0], dict):  # Such as {"x1": 0, "y1": 0, "x2": 9, "y2": 9}.
        inner = layout_of(tuple(values[0]))
        return _box({role: values[0][key] for role, key in inner.keys.items()}, inner)
    if len(form) == 1 and plain_name(layout.keys[form[0]]) == "box":
        raise ValueError("'box' may hold corners or a size; call it 'xyxy' or 'xywh'")
    names = [layout.keys[role] for role in form]
    if len(form) == 1:
        values, names = _numbers(values[0]), names * 4
        if len(values) != 4:
            raise ValueError(f"{names[0]!r} must hold 4 numbers")
    x, y, across, down = (real_number(str(value), name) for value, name in zip(values, names, strict=True))
    if form[0] == "corners" or "right" in form:
        return box_of_size(x, y, across - x, down - y)
    if form[0] == "centre_x":
        return box_of_size(x - across / 2, y - down / 2, across, down)
    return box_of_size(x, y, across, down)


def _unpacked(value: Any) -> Any:
    """pandas writes a dictionary or a list of lists into a CSV cell as Python prints it."""
    if not (isinstance(value, str) and value.startswith(("{", "[["))):
        return value
    try:
        return ast.literal_eval(value)
    except (MemoryError, SyntaxError, ValueError):
        raise ValueError(f"cannot read {value[:30]!r} as a box or an outline") from None


def _numbers(value: Any) -> list[Any]:
    """A list, or a CSV cell that holds one."""
    if isinstance(value, str):
        return re.findall(r"[^\s,\[\]()]+", value)
    return value if isinstance(value, list) else [value]
