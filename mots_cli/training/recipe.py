"""Recipes: everything that decides a training run, read from TOML."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mots_cli.ccp.settings import CcpSettings
from mots_cli.core.errors import MotsError
from mots_cli.core.settings import bounded, override
from mots_cli.segmenters.ccpnet.clustering import SIDE_MULTIPLE, ClusterSettings
from mots_cli.segmenters.ccpnet.settings import NetworkSettings
from mots_cli.system.files import read_toml

_RECIPE_FOLDER = Path(__file__).parent / "recipes"


@dataclass(frozen=True)
class DataSettings:
    """What is learnt from, and how batches are cut from it."""

    classes: tuple[str, ...] = ()
    """The class names to learn. Empty means all."""
    exclude: tuple[str, ...] = ()
    """Names of sequences that are never read."""
    weights: tuple[float, ...] = bounded((), 1e-6)
    """How often each dataset is drawn. Empty means equally."""
    overhead: tuple[str, ...] = ()
    """The folder names of the datasets that are seen from above. Half of their crops are turned by any angle."""
    holdout: float = bounded(0.1, 0, 0.9)
    """The share kept for validation: the end of each video, and evenly spaced stills."""
    crop: tuple[int, int] = bounded((320, 352), 64)
    """The height and width of a crop, in pixels."""
    large_crop: tuple[int, int] = bounded((640, 448), 64)
    """The height and width of the crops that hold near objects whole."""
    large_crop_every: int = bounded(0, 0)
    """Every this many steps, a batch holds a few large crops instead. 0 means never."""
    scale: tuple[float, float] = bounded((0.7, 1.45), 0.1, 10)
    """The range of the random factor on a frame's size."""
    close_up_share: float = bounded(0.15, 0, 1)
    """The share of the crops that are close-ups: mostly of one object, which nearly fills them, or else of anything."""
    clips_per_batch: int = bounded(2, 1)
    """The clips in a batch."""
    stills_per_batch: int = bounded(6, 0)
    """Single frames beside the clips. They add more variety for the same work, but teach no association."""

    def __post_init__(self) -> None:
        for crop in (self.crop, self.large_crop):
            if any(side % SIDE_MULTIPLE for side in crop):
                raise MotsError(f"a crop's sides must be multiples of {SIDE_MULTIPLE}, not {list(crop)}")


@dataclass(frozen=True)
class LossWeights:
    """The weight of each term of the loss."""

    classification: float = bounded(5.0, 0)
    """The focal loss on each pixel's class."""
    lovasz: float = bounded(1.0, 0)
    """How well the pixels that vote near an object's centre match its mask."""
    sigma: float = bounded(10.0, 0)
    """How far an object's pixels disagree on its extent."""
    offset: float = bounded(1.0, 0)
    """The distance from each pixel's vote to its object's centre."""
    separation: float = bounded(1.0, 0)
    """How likely each pixel of an object is to join a neighbour instead."""
    reconstruction: float = bounded(0.1, 0)
    """The error in redrawing the objects' colours from the features."""
    triplet: float = bounded(0.1, 0)
    """Whether the embeddings of one object are nearer to each other than to those of others."""


@dataclass(frozen=True)
class SelfTraining:
    """Learning from the frames given to `--unlabelled`."""

    share: float = bounded(0.25, 0, 1)
    """How often a template is an unlabelled frame."""
    extra_blocks: int = bounded(3, 0, 1000)
    """How many more blocks may be pasted on such a frame."""
    epoch_steps: int = bounded(0, 0)
    """Steps between relabellings, or 0 for one pass over the frames."""


@dataclass(frozen=True)
class Schedule:
    """How long the run is, and how its weights are updated."""

    steps: int = bounded(10_000, 1)
    """The most steps, each of one batch."""
    minutes: float = bounded(0.0, 0)
    """A time budget, or 0. The learning rate reaches zero with the steps or the minutes, whichever end first."""
    optimizer: Literal["muon", "adamw"] = "muon"
    """Muon for the hidden convolutions and AdamW for the rest, or AdamW throughout."""
    learning_rate: float = bounded(1.5e-3, 0)
    """The peak rate, which is reached after a short warm-up and falls to zero by the end."""
    encoder_rate_factor: float = bounded(0.5, 0)
    """The encoder's rate, as a multiple of `learning_rate`."""
    thaw_encoder: bool = False
    """Whether DETR's backbone learns too. That more than doubles a step's cost, and needs a small rate factor."""
    weight_decay: float = bounded(0.05, 0)
    """The decoupled weight decay of the kernels."""
    precision: Literal["auto", "mixed", "full"] = "auto"
    """Whether to compute in bfloat16. `auto` does so where the hardware has instructions for it."""
    validate_every: int = bounded(2000, 1)
    """Steps between validations. There is also one at the end."""
    seed: int = bounded(0, 0)
    """The same seed and steps give the same model."""


@dataclass(frozen=True)
class Recipe:
    """Everything that decides a training run."""

    network: NetworkSettings = NetworkSettings()
    data: DataSettings = DataSettings()
    ccp: CcpSettings = CcpSettings(clip_length=2)
    loss: LossWeights = LossWeights()
    self_training: SelfTraining = SelfTraining()
    schedule: Schedule = Schedule()
    clustering: ClusterSettings = ClusterSettings()


def load_recipe(name: str | None, base: Recipe | None = None) -> Recipe:
    """`base`, or else the defaults, with the settings of a TOML file or of a bundled recipe's name."""
    base = base or Recipe()
    if name is None:
        return base
    bundled = {path.stem: path for path in sorted(_RECIPE_FOLDER.glob("*.toml"))}
    path = bundled.get(name, Path(name))
    if not path.is_file():
        raise MotsError(f"{name}: no such recipe; give a TOML file or one of: {', '.join(bundled)}")
    return override(base, read_toml(path), name)
