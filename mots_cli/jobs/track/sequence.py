"""Tracking one sequence. The command and the API both run this."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import FrameSegments
from mots_cli.formats.datasets.layouts import IMAGE_SUFFIXES
from mots_cli.formats.media.frames import VIDEO_SUFFIXES, WHOLE, Frame, FrameSource, Span, Stream
from mots_cli.jobs.track.rows import write_detections, write_tracks
from mots_cli.segmenters.base import Segmenter
from mots_cli.segmenters.choice import ModelChoice
from mots_cli.system.parallel import prompt_map, usable_cores
from mots_cli.tracking.pictures import track_frames
from mots_cli.tracking.settings import TrackerSettings

Item = TypeVar("Item")
_CLASSES_NAMED = 6
_STREAM_THREADS = 4
"""With more frames under way at once, a slow tracker or overlay would leave a live source's rows waiting."""


class Outputs(NamedTuple):
    """Where one sequence's rows and overlay go, if anywhere. `form` is the rows' format, or None for the usual."""

    rows: Path | None = None
    video: Path | None = None
    form: str | None = None


@dataclass(frozen=True)
class TrackJob:
    """With `detections_only`, the model's scored masks come out, and the tracker is not run."""

    model: ModelChoice
    settings: TrackerSettings
    span: Span = WHOLE
    offline: bool = False
    detections_only: bool = False

    @cached_property
    def segmenter(self) -> Segmenter:
        return self.model.load()

    def load(self) -> None:
        """Load the model now, so that a bad one fails before any file is opened."""
        _ = self.segmenter

    def why_nothing(self) -> str:
        """The likely causes of an empty result."""
        names = list(self.segmenter.classes.values())
        known = ", ".join(names) if len(names) <= _CLASSES_NAMED else f"{len(names)} classes"
        return f"nothing was found; the model looks for {known}, and a lower --min-score keeps fainter objects"

    def describe(self) -> str:
        """All that decides the result, but for the frames."""
        choices = self.settings, self.span, self.offline, self.detections_only, self.model.device
        return repr((self.segmenter.identity, *choices))

    def check(self, source: FrameSource, outputs: Outputs) -> None:
        """Raise, before any work is done, if these outputs cannot be made."""
        if self.detections_only and (outputs.video or self.offline):
            raise MotsError("--detections writes no tracks, so leave out --video-out and --offline")
        if self.detections_only and outputs.form == "mots":
            raise MotsError("MOTS text holds no scores; leave out --format, or choose another, for --detections")
        if outputs.rows and outputs.rows.suffix.lower() in {*VIDEO_SUFFIXES, *IMAGE_SUFFIXES, ".gif", ".zip"}:
            raise MotsError(
                f"{outputs.rows}: tracks are written as text, such as .txt, .csv or .json; "
                "--video-out draws them, and `mots convert` packs them"
            )
        if outputs.video:
            from mots_cli.drawing.film import check_film_name

            check_film_name(outputs.video)
            if self.offline and not source.can_repeat():
                raise MotsError(
                    f"{source}: --video-out with --offline reads the frames twice, and these come only once"
                )

    def run(self, source: FrameSource, outputs: Outputs) -> Iterator[FrameSegments]:
        """Each frame's segments, once they are written. The files appear after the last frame.

        A stream cannot be tracked again, so its files are kept even if it breaks or the caller stops early.
        """
        if not isinstance(source, Stream):
            yield from self._stages(source, outputs, None)
            return
        failures: list[Exception] = []
        stages = self._stages(source, outputs, failures)
        try:
            for tracks in stages:  # noqa: UP028 (`yield from` would close the stages before they had finished.)
                yield tracks
        finally:
            source.stop()
            deque(stages, maxlen=0)
        if failures:
            raise failures[0]

    def _stages(
        self, source: FrameSource, outputs: Outputs, failures: list[Exception] | None
    ) -> Iterator[FrameSegments]:
        """Given a list of `failures`, a broken source or a closed pipe is put there, and ends the frames."""
        frames = _until(MotsError, source.frames(self.span), failures)
        undrawn: deque[Frame] = deque()
        if outputs.video and not self.offline:
            frames = _noted(frames, undrawn)
        results = self._timed_results(frames, is_stream=failures is not None)
        if outputs.rows:
            results = _until(BrokenPipeError, self._written(results, source, outputs.rows, outputs.form), failures)
        if not outputs.video:
            return results
        from mots_cli.drawing.film import film_tracks

        if self.offline:
            # The source is read a second time, since offline tracks come long after their frames have gone.
            pairs: Iterable[tuple[Frame, FrameSegments]] = zip(source.frames(self.span), results, strict=True)
        else:
            pairs = ((undrawn.popleft(), tracks) for tracks in results)
        return film_tracks(outputs.video, source, pairs, threads=self.model.threads)

    def _timed_results(self, frames: Iterable[Frame], is_stream: bool) -> Iterator[FrameSegments]:
        times: dict[int, float | None] = {}

        def noting_times() -> Iterator[Frame]:
            for frame in frames:
                times[frame.number] = frame.time
                yield frame

        detect = self._detect_promptly if is_stream else self.segmenter.segment
        if self.detections_only:
            least = self.model.min_score or 0.0
            results: Iterator[FrameSegments] = (
                (n, [s for s in segments if s.score >= least]) for n, segments in detect(noting_times())
            )
        else:
            threshold = self.segmenter.similarity_threshold
            results = track_frames(noting_times(), detect, self.settings, self.offline, threshold)
        names = self.segmenter.classes
        for number, segments in results:
            time = times.pop(number)
            yield number, [segment._replace(time=time, class_name=names[segment.class_id]) for segment in segments]

    def _detect_promptly(self, frames: Iterable[Frame]) -> Iterator[FrameSegments]:
        """A segmenter reads ahead, and on a live source its results would wait for frames that do not exist yet."""

        def detect_one(frame: Frame) -> FrameSegments:
            (result,) = self.segmenter.segment([frame])
            return result

        threads = 1 if self.model.uses_torch else self.model.threads or min(usable_cores(), _STREAM_THREADS)
        return prompt_map(detect_one, frames, threads)

    def _written(
        self, results: Iterator[FrameSegments], source: FrameSource, path: Path, form: str | None
    ) -> Iterator[FrameSegments]:
        first_number = source.first_number() if self.span.first_frame is None else self.span.first_frame
        write = write_detections if self.detections_only else write_tracks
        return write(results, path, form, first_number == 0)


def _until(kind: type[Exception], items: Iterator[Item], failures: list[Exception] | None) -> Iterator[Item]:
    """The items up to an error of this kind, which joins `failures`. With no list, or no item yet, it is raised."""
    has_begun = False
    try:
        for item in items:
            has_begun = True
            yield item
    except kind as error:
        if failures is None or not has_begun:
            raise
        failures.append(error)


def _noted(frames: Iterable[Frame], seen: deque[Frame]) -> Iterator[Frame]:
    """Not `itertools.tee`, which holds on to dozens of decoded frames after their use."""
    for frame in frames:
        seen.append(frame)
        yield frame
