"""Frame numbers, order and times, from the names of image files."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal

from mots_cli.core.errors import MotsError, warn

_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,3}$")
_ROBOFLOW_ENDING = re.compile(r"(_[a-z]{3,4})?\.rf\.\w+$")
_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}(-|__)")
"""Label Studio puts a random one before the name of each file."""
_CVAT_FRAME = re.compile(r"frame_([0-9]{6})(_[0-9]+)?\.\w+")
_WHOLE_NUMBER = re.compile(r"([0-9]+)")
_DECIMAL_NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)")
_MAX_COUNTER = 2**33
"""A larger number in a name is a time, such as the milliseconds since 1970, and would leave vast gaps."""
_SECONDS_SINCE_1970 = range(10**9, 4 * 10**9)
_TICKS_A_SECOND = (1, 10**3, 10**6, 10**9)


def number_names(names: Sequence[str], place: object) -> dict[int, str]:
    """A folder's file names by frame number, in order. A stray file is left out, with a warning that names `place`."""
    if strays := stray_names(names):
        shown = first_few([repr(name) for name in strays])
        warn(f"{place}: left out {len(strays)} of {len(names)} files, not named like the other frames: {shown}")
        names = sorted(set(names) - set(strays))
    numbered: dict[int, str] = {}
    for number, name in sorted(zip(numbers_in_names(names) or places_in_order(names), names, strict=True)):
        if number in numbered:
            raise MotsError(f"{place}: {numbered[number]} and {name} are both frame {number}; remove or rename one")
        numbered[number] = name
    return numbered


def frame_numbers(names: Sequence[str]) -> list[int]:
    """A number of its own for every name: the one that it holds, or else its place in order."""
    numbers = numbers_in_names(names) or []
    return numbers if len(set(numbers)) == len(names) else places_in_order(names)


def numbers_in_names(names: Sequence[str]) -> list[int] | None:
    """Each name's frame number, where the names differ only in one whole number. Fine timestamps are not such."""
    stems = _stems(names)
    digits = None if _decimals(stems) else _varying_field(stems, _WHOLE_NUMBER)
    if not digits or any(int(text) > _MAX_COUNTER for text in digits):
        return None
    return [int(text) for text in digits]


def places_in_order(names: Sequence[str]) -> list[int]:
    """Each name's place from 0, in natural order: 2 comes before 10, and 0.25 before 0.5."""
    stems = _stems(names)
    pattern = _DECIMAL_NUMBER if _decimals(stems) else _WHOLE_NUMBER
    keys = [(_natural_key(stem, pattern), name) for stem, name in zip(stems, names, strict=True)]
    places = {index: place for place, index in enumerate(sorted(range(len(keys)), key=keys.__getitem__))}
    return [places[index] for index in range(len(keys))]


def are_consecutive_pictures(names: Sequence[str]) -> bool:
    """Whether the names are those of a video's frames: alike but for a counter, or for the time."""
    wordings = {_wording(stem) for stem in _stems(names)}
    return len(wordings) == 1 and "0" in wordings.pop()


def frame_times(names: Sequence[str]) -> list[float] | None:
    """Each name's seconds from the earliest, where the names are timestamps.

    These are decimals such as 12.25, or the seconds, milli-, micro- or nanoseconds since 1970.
    """
    stems = _stems(names)
    decimals = _decimals(stems)
    ticks = decimals or [Decimal(text) for text in _varying_field(stems, _WHOLE_NUMBER) or ()]
    if not ticks:
        return None
    first = min(ticks)
    rate = next((rate for rate in _TICKS_A_SECOND if int(first / rate) in _SECONDS_SINCE_1970), None)
    return [float((tick - first) / (rate or 1)) for tick in ticks] if rate or decimals else None


def stray_names(names: Sequence[str]) -> list[str]:
    """Among numbered frames, the copies such as `000003 copy.jpg`, or the odd few such as `cover.jpg`."""
    stems = dict(zip(names, _stems(names), strict=True))
    wordings = {name: _wording(stem) for name, stem in stems.items()}
    counts = Counter(wordings.values())
    if len(counts) < 2:
        return []
    usual = max(counts, key=lambda wording: (counts[wording], -len(wording)))
    frames = {stem for name, stem in stems.items() if wordings[name] == usual}
    others = [name for name in names if wordings[name] != usual]
    if len(frames) < 2 or not _varying_field(sorted(frames), _DECIMAL_NUMBER):
        return []
    are_copies = all(re.sub(r"([ _-]+copy\b.*| ?\(\d+\))$", "", stems[name]) in frames for name in others)
    are_few = len(frames) > 2 and len(others) <= max(1, len(frames) // 20)
    return others if are_copies or are_few else []


def video_names(names: Sequence[str]) -> list[str] | None:
    """Each frame's video, where several videos share a folder, as in `dock_0001.jpg` and `yard_0001.jpg`."""
    matches = [re.fullmatch(r"(.+?)[ _.-]*(?<![0-9])([0-9]+)", stem) for stem in _stems(names)]
    counters: dict[str, list[str]] = {}
    for match in filter(None, matches):
        counters.setdefault(match[1], []).append(match[2])
    if not all(matches) or len(counters) < 2 or min(map(len, counters.values())) < 2:
        return None
    worded_apart = len(set(map(_wording, counters))) > 1
    counted_afresh = all(len(digits[0]) > 3 and min(map(int, digits)) <= 1 for digits in counters.values())
    return [match[1] for match in filter(None, matches)] if worded_apart or counted_afresh else None


def stepped_range(numbers: Collection[int]) -> range:
    """From the first of these frames to the last, at the fixed step at which they seem to have been taken."""
    first, last = min(numbers), max(numbers)
    step = math.gcd(*(number - first for number in numbers)) if len(numbers) > 2 else 1
    return range(first, last + 1, step)


def are_cvat_video_frames(names: Sequence[str]) -> bool:
    return all(map(_CVAT_FRAME.fullmatch, names))


def cvat_project_frames(names: Sequence[str]) -> list[int] | None:
    """Each name's frame number, where a CVAT project has put several videos in one folder.

    CVAT adds _1, _2 and so on to a name that is taken, so the ending does not tell whose frame it is.
    """
    matches = list(filter(None, map(_CVAT_FRAME.fullmatch, names)))
    endings = {match[2] for match in matches}
    is_project = len(matches) == len(names) and None in endings and len(endings) > 1
    return [int(match[1]) for match in matches] if is_project else None


def refuse_cvat_project(names: Sequence[str], place: object) -> None:
    """Only a COCO document lists the frames in their order, by which the videos can be told apart."""
    if cvat_project_frames(names):
        raise MotsError(f"{place}: mixes the frames of several CVAT tasks; export each task, or the project as COCO")


def first_few(texts: Sequence[str], most: int = 6) -> str:
    """For a message, which must stay short however many there are."""
    return ", ".join(texts if len(texts) <= most else [*texts[:most], "..."])


def _stems(names: Sequence[str]) -> list[str]:
    """The names in lower case, without their suffixes and what labelling tools add."""
    stems = [_ROBOFLOW_ENDING.sub("", _SUFFIX.sub("", name).lower()) for name in names]
    prefixes = [match[0] for stem in stems if (match := _UPLOAD_PREFIX.match(stem))]
    if len(set(prefixes)) == len(stems) and re.search("[a-f]", "".join(prefixes)):
        return [stem.removeprefix(prefix) for stem, prefix in zip(stems, prefixes, strict=True)]
    return stems


def _wording(stem: str) -> str:
    """The stem with a 0 for each number."""
    return _DECIMAL_NUMBER.sub("0", stem)


def _natural_key(stem: str, number: re.Pattern[str]) -> list[Decimal | str]:
    return [Decimal(part) if index % 2 else part for index, part in enumerate(number.split(stem))]


def _varying_field(stems: Sequence[str], number: re.Pattern[str]) -> list[str] | None:
    """The one number in which the stems differ, or the last if none does. None if they differ in anything more."""
    rows = [number.split(stem) for stem in stems]  # Words and numbers take turns, and words come first and last.
    if len({tuple(row[0::2]) for row in rows}) != 1 or len(rows[0]) == 1:
        return None
    fields = [list(column) for column in zip(*(row[1::2] for row in rows), strict=True)]
    varying = [field for field in fields if len(set(field)) > 1] or fields[-1:]
    return varying[0] if len(varying) == 1 else None


def _decimals(stems: Sequence[str]) -> list[Decimal] | None:
    """The decimal number in which the stems differ. In `take1.9` and `take1.10`, the dot only precedes a counter."""
    field = _varying_field(stems, _DECIMAL_NUMBER)
    if not field or not any("." in text for text in field):
        return None
    wholes, _, fractions = zip(*(text.partition(".") for text in field), strict=True)
    equally_wide = len(set(map(len, fractions))) == 1
    counts_to_ten = not equally_wide and any(len(digits) > 1 and digits.endswith("0") for digits in fractions)
    ends_a_word = len(set(wholes)) == 1 and re.search(rf"[a-z]{wholes[0]}\.", stems[0])
    return None if counts_to_ten or ends_a_word else [Decimal(text) for text in field]
