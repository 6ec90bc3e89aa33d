"""Learning from unlabelled frames, by the model's own labels (section 4.3 of the paper)."""

from pathlib import Path

from mots_cli.core.errors import MotsError
from mots_cli.formats.datasets.loading import Dataset, LabelledFrame, Sequence
from mots_cli.formats.media.frames import Frame, ImageFolder, find_frame_sources
from mots_cli.segmenters.ccpnet.model_file import ModelFile
from mots_cli.segmenters.ccpnet.segmenter import CcpnetSegmenter
from mots_cli.system.parallel import ordered_map


def find_unlabelled(roots: list[Path], exclude: tuple[str, ...]) -> list[Frame]:
    frames: list[Frame] = []
    for root in roots:
        for name, source in find_frame_sources(root).items():
            if not isinstance(source, ImageFolder):
                raise MotsError(f"{source.files()[0]}: --unlabelled takes images; `mots label` takes video")
            if name not in exclude:
                frames += ordered_map(lambda open_still: open_still(), source.stills())
    return frames


def pseudo_label(model: ModelFile, frames: list[Frame]) -> Dataset:
    """Each frame as a still, from which CCP forges clips."""
    labels = ordered_map(CcpnetSegmenter(model).label, frames)
    stills = []
    for frame, segments in zip(frames, labels, strict=True):
        assert frame.path
        numbered = [segment._replace(track_id=number) for number, segment in enumerate(segments)]
        stills.append(Sequence(frame.path.name, frame.size, [LabelledFrame(0, frame.path, numbered)]))
    return Dataset(Path(), model.info.classes, stills, [])
