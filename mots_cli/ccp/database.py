"""The instance database: one SQLite file with each track's crops and positions in time order."""

import os
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import cv2
import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import Mask, crop_masks
from mots_cli.core.rle import decode_intervals
from mots_cli.core.structures import IGNORE_CLASS, Segment, masks_of
from mots_cli.formats.datasets.loading import Dataset, LabelledFrame, Sequence
from mots_cli.formats.media.images import decode_image, encode_image, read_image_of_size
from mots_cli.system.files import whole_file
from mots_cli.system.parallel import ordered_map

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"MOTS")
_FRAMES_A_BATCH = 8
_JPEG_QUALITY = 90
_SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
PRAGMA journal_mode = OFF;
CREATE TABLE tracks (
    id INTEGER PRIMARY KEY, class TEXT, sequence TEXT, frame_height INTEGER, frame_width INTEGER, length INTEGER
);
CREATE TABLE crops (
    track INTEGER, position INTEGER, frame INTEGER, x INTEGER, y INTEGER, height INTEGER, width INTEGER,
    area INTEGER, rle TEXT, jpeg BLOB, PRIMARY KEY (track, position)
);
"""


class Track(NamedTuple):
    id: int
    class_name: str
    sequence: str
    frame_height: int
    frame_width: int
    length: int


class Crop(NamedTuple):
    """One instance in one frame, still encoded. `rle` is its mask within its box."""

    frame: int
    left: int
    top: int
    height: int
    width: int
    area: int
    rle: str
    jpeg: bytes

    def decode_pixels(self) -> np.ndarray:
        """The (height, width, 3) RGB pixels of the box."""
        with _naming_damage():
            return decode_image(self.jpeg, cv2.IMREAD_COLOR_RGB)

    def decode_mask(self) -> np.ndarray:
        """The (height, width) uint8 mask, 255 on the instance."""
        with _naming_damage():
            decode_intervals([self.rle], self.height * self.width)
        return np.ascontiguousarray(Mask(self.height, self.width, self.rle).to_array()) * np.uint8(255)


Outline = tuple[int, ...]
"""A frame's size, and an object's box and area in it. It knows an instance again under any dataset or name."""


def outline_of(segment: Segment, frame_size: tuple[int, int]) -> Outline:
    left, top, right, bottom = map(int, segment.box)
    return *frame_size, left, top, bottom - top, right - left, segment.mask.area if segment.mask else 0


class ClassSummary(NamedTuple):
    class_name: str
    tracks: int
    crops: int
    longest_track: int


class InstanceDatabase:
    """Reads crops on demand. It can be forked or pickled into loader workers, which each open the file anew.

    classes: sample only these names.
    exclude: the names of sequences that are never sampled.
    held_out: single instances that are never sampled.
    """

    def __init__(
        self,
        path: str | Path,
        classes: Collection[str] | None = None,
        exclude: Collection[str] = (),
        held_out: Collection[Outline] = (),
    ) -> None:
        self.path, self._held_out = Path(path), held_out
        self._connections: dict[int, sqlite3.Connection] = {}
        self._check_format()
        self._tracks: dict[str, list[Track]] = {}
        for track in map(Track._make, self._query("SELECT * FROM tracks ORDER BY id")):
            if (classes is None or track.class_name in classes) and track.sequence not in exclude:
                self._tracks.setdefault(track.class_name, []).append(track)
        self.class_names = list(self._tracks)
        self._cumulative_weights = {}
        for name, tracks in self._tracks.items():
            lengths = np.array([track.length for track in tracks])
            # A long track holds more variety than a still, but far less than its length.
            self._cumulative_weights[name, False] = np.sqrt(lengths).cumsum()
            self._cumulative_weights[name, True] = np.sqrt(lengths - 1 if lengths.max() > 1 else lengths).cumsum()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_connections": {}}

    def summary(self) -> list[ClassSummary]:
        return [
            ClassSummary(name, len(tracks), sum(t.length for t in tracks), max(t.length for t in tracks))
            for name, tracks in sorted(self._tracks.items())
        ]

    def sequence_names(self) -> set[str]:
        return {track.sequence for tracks in self._tracks.values() for track in tracks}

    def sample_track(
        self, rng: np.random.Generator, class_name: str | None = None, from_video: bool = False
    ) -> Track | None:
        """A random track of the class, or of any class with equal chances. None if there are no tracks.

        `from_video` leaves out stills, unless there is nothing else.
        """
        if not self._tracks:
            return None
        class_name = class_name or self.class_names[rng.integers(len(self.class_names))]
        weights = self._cumulative_weights[class_name, from_video]
        return self._tracks[class_name][np.searchsorted(weights, rng.random() * weights[-1], "right")]

    def crops(self, track: Track, positions: list[int]) -> list[Crop]:
        """The crops at these places in the track, or none if any is held out."""
        query = "SELECT frame, x, y, height, width, area, rle, jpeg FROM crops WHERE track = ? AND position = ?"
        crops = [Crop(*row) for position in positions for row in self._query(query, track.id, position)]
        for crop in crops:
            outline = track.frame_height, track.frame_width, crop.left, crop.top, crop.height, crop.width, crop.area
            if outline in self._held_out:
                return []
        return crops if len(crops) == len(positions) else []

    def close(self) -> None:
        """Let go of the file, which Windows cannot delete while it is open. It is opened again when needed."""
        if connection := self._connections.pop(os.getpid(), None):
            connection.close()

    def _check_format(self) -> None:
        if not self.path.is_file():
            raise MotsError(f"{self.path}: no such file; `mots build-db` makes an instance database")
        if self._query("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise MotsError(f"{self.path}: not an instance database")
        if (version := self._query("PRAGMA user_version")[0][0]) > FORMAT_VERSION:
            raise MotsError(f"{self.path}: database format {version} needs a newer mots")

    def _query(self, query: str, *values: int) -> list[Any]:
        with _naming_failures(self.path, "not a readable instance database"):
            if os.getpid() not in self._connections:
                address = read_only_uri(self.path.resolve())
                self._connections[os.getpid()] = sqlite3.connect(address, uri=True, check_same_thread=False)
            return self._connections[os.getpid()].execute(query, values).fetchall()


def read_only_uri(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so the server of a Windows share goes in the path, as file:////server/share."""
    uri = path.as_uri()
    if not uri.startswith("file:///"):
        uri = uri.replace("file://", "file:////", 1)
    return f"{uri}?mode=ro&immutable=1"


def build_database(datasets: list[Dataset], path: Path, on_frame: Callable[[], None] = lambda: None) -> None:
    """Cut every labelled object out of the datasets, and write them to `path` whole or not at all."""
    batches = (
        (dataset, sequence, sequence.frames[first : first + _FRAMES_A_BATCH])
        for dataset in datasets
        for sequence in dataset.sequences
        for first in range(0, len(sequence.frames), _FRAMES_A_BATCH)
    )
    tracks: dict[tuple[int, int, int], Track] = {}
    with (
        whole_file(path) as scratch,
        _naming_failures(path, "cannot be written"),
        closing(sqlite3.connect(scratch)) as connection,
    ):
        connection.executescript(_SCHEMA)
        for dataset, sequence, frames, crops in ordered_map(lambda batch: (*batch, _cut_out(*batch[1:])), batches):
            for segment, crop in crops:
                key = id(sequence), segment.class_id, segment.track_id
                name = dataset.classes[segment.class_id]
                track = tracks.get(key) or Track(len(tracks), name, sequence.name, *sequence.size, 0)
                connection.execute("INSERT INTO crops VALUES (?,?,?,?,?,?,?,?,?,?)", (track.id, track.length, *crop))
                tracks[key] = track._replace(length=track.length + 1)
            for _ in frames:
                on_frame()
        connection.executemany("INSERT INTO tracks VALUES (?,?,?,?,?,?)", tracks.values())
        connection.commit()


def _cut_out(sequence: Sequence, frames: list[LabelledFrame]) -> list[tuple[Segment, Crop]]:
    """Masks first and all together, so that threads spend the rest of the time in OpenCV, outside Python's lock."""
    instances = [
        (frame, segments)
        for frame in frames
        if (segments := [s for s in frame.segments if s.mask and s.class_id != IGNORE_CLASS])
    ]
    masks = crop_masks([mask for _, segments in instances for mask in masks_of(segments)])
    local_masks = iter([(mask.height, mask.width, mask.area, mask.counts) for mask in masks])
    crops = []
    for frame, segments in instances:
        image = read_image_of_size(frame.path, sequence.size)
        for segment in segments:
            left, top, right, bottom = map(int, segment.box)
            jpeg = encode_image(image[top:bottom, left:right], ".jpg", _JPEG_QUALITY)
            crops.append((segment, Crop(frame.number, left, top, *next(local_masks), jpeg)))
    return crops


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise MotsError(f"the instance database is damaged: {error}") from None


@contextmanager
def _naming_failures(path: Path, failure: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise MotsError(f"{path}: {failure}: {error}") from None
