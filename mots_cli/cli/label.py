from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mots_cli.cli import options
from mots_cli.cli.terminal import progress, say
from mots_cli.core.errors import MotsError
from mots_cli.segmenters.choice import MASK_MODEL, PRETRAINED_PAIR, ModelChoice

if TYPE_CHECKING:
    from mots_cli.jobs.label import Labeller


def label(
    source: Annotated[Path, typer.Argument(help="Videos or frames, or COCO JSON with boxes (or its folder).")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder of the new dataset.")],
    model: options.Model = PRETRAINED_PAIR,
    every: Annotated[int, typer.Option(min=1, help="Take every Nth frame.")] = 1,
    classes: options.ModelClasses = None,
    box_model: options.BoxModel = None,
    mask_model: options.MaskModel = None,
    device: options.Device = "cpu",
    shard: options.ShardOption = None,
    quiet: options.Quiet = False,
) -> None:
    """Turn frames, or boxes, into model-labelled masks to train on.

    What the model is unsure of becomes ignore regions. To resume a stopped job, repeat its command.

    Example: mots label footage.mp4 --every 30 -o labelled
    """
    from mots_cli.formats.datasets.coco import find_documents
    from mots_cli.formats.datasets.loading import load_dataset
    from mots_cli.formats.media.frames import find_frame_sources
    from mots_cli.jobs import label as labelling
    from mots_cli.system.shards import find_shard

    choice = ModelChoice(model, device, 0, box_model, mask_model, tuple(options.split_list(classes)))
    part, written = find_shard(shard), 0
    if source.suffix.lower() == ".json" or ((source / "images").is_dir() and find_documents(source)):
        dataset = load_dataset(source)
        pictures, total = part.of(labelling.boxed_pictures(dataset)[::every]), dataset.frame_count
        labeller = _outliner(choice, dataset.classes)
    else:
        sources = find_frame_sources(source)
        pictures = labelling.bare_pictures(sources, every, part)
        total = sum(frames.frame_count() or 0 for frames in sources.values())
        labeller = _finder(choice)
    with progress("Labelling", total // every // part.total or None, quiet) as advance:
        for _ in labelling.label_pictures(pictures, labeller, output, part):
            written += 1
            advance()
    say(f"Wrote {written} model-labelled images to {output}", quiet)


def _finder(choice: ModelChoice) -> "Labeller":
    from mots_cli.jobs.label import Labeller

    model = choice.load()
    credit = f"objects and masks by {Path(choice.name).name}"
    return Labeller(lambda picture: model.label(picture.frame), model.classes, credit, model.identity)


def _outliner(choice: ModelChoice, classes: dict[int, str]) -> "Labeller":
    from mots_cli.jobs.label import Labeller
    from mots_cli.segmenters.pretrained.box_masks import BoxMasker
    from mots_cli.system.devices import choose_device

    if choice.name != PRETRAINED_PAIR or choice.box_model or choice.classes:
        raise MotsError("given boxes are outlined by --mask-model; leave out --model, --box-model and --classes")
    name = choice.mask_model or MASK_MODEL
    masker = BoxMasker(name, choose_device(choice.device))
    credit = f"masks by {Path(name).name} from given boxes"
    return Labeller(lambda p: masker.label(p.frame.read(*p.frame.size), p.boxes), classes, credit, masker.identity)
