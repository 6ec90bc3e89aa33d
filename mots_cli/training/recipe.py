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
    classes: tuple[str, ...] = ()
    """The class names to learn. Empty means all."""
    exclude: tuple[str, ...] = ()
    """Names of sequences that are never read."""
    weights: tuple[float, ...] = bounded((), 1e-6)
    """How often each dataset is drawn. Empty means equally."""
    holdout: float = bounded(0.1, 0, 0.9)
    """The share kept for validation: the end of each video, and evenly spaced stills."""
    crop: tuple[int, int] = bounded((320, 352), 64)
    scale: tuple[float, float] = bounded((0.7, 1.45), 0.1, 10)
    clips_per_batch: int = bounded(2, 1)
    stills_per_batch: int = bounded(6, 0)
    """Single frames beside the clips. They add more variety for the same work, but teach no association."""

    def __post_init__(self) -> None:
        if any(side % SIDE_MULTIPLE for side in self.crop):
            raise MotsError(f"the crop's sides must be multiples of {SIDE_MULTIPLE}, not {list(self.crop)}")


@dataclass(frozen=True)
class LossWeights:
    classification: float = bounded(5.0, 0)
    lovasz: float = bounded(1.0, 0)
    sigma: float = bounded(10.0, 0)
    offset: float = bounded(1.0, 0)
    reconstruction: float = bounded(0.1, 0)
    triplet: float = bounded(0.1, 0)


@dataclass(frozen=True)
class SelfTraining:
    share: float = bounded(0.25, 0, 1)
    """How often a template is an unlabelled frame."""
    extra_blocks: int = bounded(3, 0, 1000)
    epoch_steps: int = bounded(0, 0)
    """Steps between relabellings, or 0 for one pass over the frames."""


@dataclass(frozen=True)
class Schedule:
    steps: int = bounded(10_000, 1)
    minutes: float = bounded(0.0, 0)
    """A time budget, or 0. The learning rate reaches zero with the steps or the minutes, whichever end first."""
    optimizer: Literal["muon", "adamw"] = "muon"
    learning_rate: float = bounded(1.5e-3, 0)
    encoder_rate_factor: float = bounded(0.5, 0)
    weight_decay: float = bounded(0.05, 0)
    precision: Literal["auto", "mixed", "full"] = "auto"
    validate_every: int = bounded(2000, 1)
    seed: int = bounded(0, 0)


@dataclass(frozen=True)
class Recipe:
    network: NetworkSettings = NetworkSettings()
    data: DataSettings = DataSettings()
    ccp: CcpSettings = CcpSettings(
        clip_length=2, max_blocks=6, still_zoom=(0.7, 1.4), still_zoom_step=0.04, decoy_probability=0.4
    )
    loss: LossWeights = LossWeights()
    self_training: SelfTraining = SelfTraining()
    schedule: Schedule = Schedule()
    clustering: ClusterSettings = ClusterSettings()


def load_recipe(name: str | None) -> Recipe:
    """A bundled recipe by name, a TOML file, or the defaults."""
    if name is None:
        return Recipe()
    bundled = {path.stem: path for path in sorted(_RECIPE_FOLDER.glob("*.toml"))}
    path = bundled.get(name, Path(name))
    if not path.is_file():
        raise MotsError(f"{name}: no such recipe; give a TOML file or one of: {', '.join(bundled)}")
    return override(Recipe(), read_toml(path), name)
