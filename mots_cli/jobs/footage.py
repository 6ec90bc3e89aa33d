"""Finding the footage that a user names: files, folders or a stream."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import Segment
from mots_cli.formats.media.addresses import find_address
from mots_cli.formats.media.frames import Frame, FrameSource, ImageFolder, find_frame_sources, numbered_from
from mots_cli.jobs.sequences import check_frame_rate


@dataclass(frozen=True)
class FootageOptions:
    """How footage is read."""

    fps: float | None = None
    """The frame rate of folders of frames. A video has its own."""
    any_size: bool = False
    """A folder's images are stills, which may differ in size."""
    live: bool | None = None
    """Whether a stream's frames are skipped to keep up. None decides by the stream's kind and pace."""
    retries: int = 5
    """How often a dropped connection is tried again."""

    def __post_init__(self) -> None:
        check_frame_rate(self.fps)


def find_footage(
    source: str | Path, options: FootageOptions, overlays: str | Path | None = None
) -> dict[str, FrameSource]:
    """The sequences by name. An earlier run's `overlays`, in a folder inside the source, are not footage."""
    if address := find_address(str(source)):
        from mots_cli.formats.media.streams import VideoStream  # PyAV is slow to import.

        sources: dict[str, FrameSource] = {address.name: VideoStream(address, options.live, options.retries)}
    elif options.live:
        raise MotsError(f"{source}: --live is for pipes, URLs and cameras; every frame of a file is tracked")
    else:
        sources = _without_overlays(find_frame_sources(Path(source)), Path(source), overlays)
    folders = {name: found for name, found in sources.items() if isinstance(found, ImageFolder)}
    if options.fps and not folders:
        raise MotsError("--fps is for folders of frames; a video has its own timing")
    return sources | {
        name: replace(found, rate=options.fps, any_size=options.any_size) for name, found in folders.items()
    }


def footage_of_sequences(names: Collection[str], path: Path) -> dict[str, FrameSource]:
    """The footage under `path` of each sequence in `names`. A lone sequence and video pair up, however named."""
    found = find_frame_sources(path)
    if len(found) == len(names) == 1:
        return dict(zip(names, found.values(), strict=True))
    if missing := [name for name in names if name not in found]:
        raise MotsError(f"{path} has no sequence {missing[0]}; it has {', '.join(list(found)[:8])}")
    return {name: found[name] for name in names}


def numbered_like_tracks(footage: FrameSource, counts_from_one: bool, first_frame: int | None) -> Iterator[Frame]:
    """The frames, from `first_frame` if it is given. Frame 0 of a video is frame 1 in a format that counts from 1."""
    if first_frame is None and counts_from_one and footage.first_number() == 0:
        first_frame = 1
    return numbered_from(first_frame, footage)


def check_mask_size(segments: list[Segment], frame: Frame, source: str) -> None:
    """Raise if the masks that `source` has for this frame were made for frames of another size."""
    if segments and (mask := segments[0].mask) and (mask.height, mask.width) != frame.size:
        height, width = frame.size
        raise MotsError(f"{source}: the masks are {mask.width}x{mask.height}, but the frames are {width}x{height}")


def lacks_frame(number: int, source: str) -> MotsError:
    return MotsError(f"{source}: has frame {number}, which the footage lacks; --first-frame numbers the footage")


def _without_overlays(
    sources: dict[str, FrameSource], root: Path, overlays: str | Path | None
) -> dict[str, FrameSource]:
    folder = Path(overlays).resolve() if overlays else None
    if not folder or not folder.is_relative_to(root.resolve()):
        return sources
    from mots_cli.formats.media.encoding import was_drawn_here

    drawn = {path for name in sources if was_drawn_here(path := folder / f"{name}.mp4")}
    # A video that would be its own overlay is an input, and stays so that it is protected.
    return {
        name: found
        for name, found in sources.items()
        if (path := Path(str(found)).resolve()) not in drawn or path.stem == name
    }
