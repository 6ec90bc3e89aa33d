"""A training run and its folder: start or resume, validate, keep the best model."""

import json
import math
import os
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import torch
from torch import distributed

from mots_cli.ccp.database import InstanceDatabase, build_database
from mots_cli.core.errors import MotsError
from mots_cli.drawing.plots import plot_losses
from mots_cli.segmenters.ccpnet.export import network_from, to_model_file
from mots_cli.segmenters.ccpnet.model_file import (
    MODEL_FILE,
    STATE_FILE,
    ModelFile,
    ModelInfo,
    read_model,
    read_tensors,
    write_model,
    write_tensors,
)
from mots_cli.segmenters.ccpnet.network import CCPNet
from mots_cli.system.parallel import usable_cores
from mots_cli.system.shards import Shard
from mots_cli.training.batches import Batch, Batches
from mots_cli.training.data import TrainingData
from mots_cli.training.recipe import Recipe
from mots_cli.training.self_training import pseudo_label
from mots_cli.training.trainer import Trainer
from mots_cli.training.validation import mean_score, validate, with_fast_graph

_DATABASE_FILE = "instances.db"
_PLOT_FILE = "losses.png"
_SAVE_EVERY_SECONDS = 60
_MIN_EPOCH_STEPS = 100
_FREE_TO_CHANGE = {"steps", "minutes", "validate_every", "precision"}


@dataclass
class History:
    """losses: each step's weighted losses, by name. validations: each one's step and scores."""

    step: int = 0
    seconds: float = 0.0
    losses: dict[str, list[float]] = field(default_factory=dict)
    validations: list[tuple[int, dict[str, float]]] = field(default_factory=list)


class Report(NamedTuple):
    """waiting: the share of the time that went on waiting for batches, after the first."""

    step: int
    seconds_left: float
    waiting: float
    losses: dict[str, float]
    validation: dict[str, float] | None


def _give_way(_worker: int) -> None:
    """On a CPU the network needs every core, so batches are made in the gaps that it leaves."""
    if hasattr(os, "nice"):
        os.nice(10)


class Run:
    """Opens `folder`, resuming what is there. Under torchrun every process makes one, and rank 0 writes."""

    def __init__(
        self,
        folder: Path,
        recipe: Recipe,
        data: TrainingData,
        device: torch.device,
        database: Path | None = None,
        initial: ModelFile | None = None,
    ) -> None:
        self._folder, self._recipe, self._data, self._device = folder, recipe, data, device
        if "RANK" in os.environ and "MASTER_ADDR" in os.environ:
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        self.rank = distributed.get_rank() if distributed.is_initialized() else 0
        self._process_count = distributed.get_world_size() if distributed.is_initialized() else 1
        self._info = ModelInfo(data.classes, asdict(recipe), data.describe())
        resuming = (folder / STATE_FILE).exists()
        state, self.history = self._read_state() if resuming else ({}, History())
        if not resuming and (folder / MODEL_FILE).exists():
            raise MotsError(f"{folder}: holds a model but no run to resume; choose another folder")
        torch.manual_seed(recipe.schedule.seed)
        settings = replace(recipe.network, pretrained=recipe.network.pretrained and not resuming)
        network = network_from(initial, data.classes, settings) if initial else CCPNet(len(data.classes), settings)
        self._trainer = Trainer(network, recipe, device)
        if resuming:
            self._trainer.load_state(state)
        instances = InstanceDatabase(database or self._own_database(resuming), data.classes.values(), data.held_out)
        self._batches = Batches(data.training, instances, list(data.classes.values()), recipe, self.rank)
        self._save_state()

    @property
    def progress(self) -> float:
        schedule = self._recipe.schedule
        by_time = self.history.seconds / (60 * schedule.minutes) if schedule.minutes else 0
        return max(self.history.step / schedule.steps, by_time)

    def train(self, workers: int | None = None) -> Iterator[Report]:
        """Run to the end of the schedule, reporting after each step."""
        history, first_progress, first_seconds = self.history, self.progress, self.history.seconds
        last_saved = started = time.monotonic()
        waited, asked = 0.0, math.inf
        for batch in self._all_batches(workers) if self.progress < 1 else ():
            waited += max(time.monotonic() - asked, 0)
            if isinstance(batch, MotsError):
                raise batch
            losses = self._trainer.step(batch, history.step, self.progress)
            history.step += 1
            history.seconds = self._agreed(first_seconds + time.monotonic() - started)
            for name, value in losses.items():
                history.losses.setdefault(name, []).append(round(value, 4))
            finished = self.progress >= 1
            due = finished or history.step % self._recipe.schedule.validate_every == 0
            validation = self._keep_if_best() if due and self.rank == 0 else None
            if due or time.monotonic() - last_saved > _SAVE_EVERY_SECONDS:
                self._save_state()
                last_saved = time.monotonic()
            pace = (history.seconds - first_seconds) / (self.progress - first_progress)
            waiting = waited / (history.seconds - first_seconds)
            yield Report(history.step, max(1 - self.progress, 0) * pace, waiting, losses, validation)
            asked = time.monotonic()
            if finished:
                break
        if distributed.is_initialized():
            distributed.destroy_process_group()
        if self.rank == 0 and not (best := read_model(self._folder / MODEL_FILE)).fast_graph:
            write_model(self._folder / MODEL_FILE, with_fast_graph(best, self._data.validation))

    def _all_batches(self, workers: int | None) -> Iterator[Batch | MotsError]:
        """With unlabelled frames, each process relabels its own share of them before every epoch but the first."""
        steps, epoch = self._recipe.schedule.steps, self._epoch_steps()
        own = list(Shard(self.rank, self._process_count).of(self._data.unlabelled))
        while (step := self.history.step) < steps:
            batches = self._batches
            if own and step >= epoch:
                model = to_model_file(self._trainer.average, self._info)
                batches = replace(batches, pseudo_labelled=pseudo_label(model, own))
            end = min((step // epoch + 1) * epoch, steps) if own else steps
            yield from self._loader(batches, range(step, end), workers)

    def _epoch_steps(self) -> int:
        frames = sum(dataset.frame_count for dataset in self._data.training) + len(self._data.unlabelled)
        a_step = (self._recipe.data.clips_per_batch + self._recipe.data.stills_per_batch) * self._process_count
        return self._recipe.self_training.epoch_steps or max(frames // a_step, _MIN_EPOCH_STEPS)

    def _loader(self, batches: Batches, steps: range, workers: int | None) -> Any:
        if workers is None:
            cores = usable_cores()
            workers = min(cores - 1, 16 if self._device.type == "cuda" else max(cores // 5, 1))
        cv2.setNumThreads(0)
        return torch.utils.data.DataLoader[Batch](
            batches,
            batch_size=None,
            sampler=steps,
            num_workers=workers,
            worker_init_fn=_give_way if self._device.type == "cpu" else None,
            pin_memory=self._device.type == "cuda",
        )

    def _agreed(self, seconds: float) -> float:
        """Every rank follows rank 0's clock, so that all take the same steps at the same rate."""
        if not distributed.is_initialized():
            return seconds
        shared = torch.tensor(seconds, dtype=torch.float64, device=self._device)
        distributed.broadcast(shared, 0)
        return shared.item()

    def _own_database(self, resuming: bool) -> Path:
        path = self._folder / _DATABASE_FILE
        if self.rank == 0 and not (resuming and path.exists()):
            build_database(self._data.training if self._recipe.ccp.max_blocks else [], path)
        if distributed.is_initialized():
            distributed.barrier()
        return path

    def _keep_if_best(self) -> dict[str, float]:
        model = to_model_file(self._trainer.average, replace(self._info, step=self.history.step))
        info = validate(model, self._data.validation)
        earlier = [mean_score(scores) for _, scores in self.history.validations]
        if not info.validation or mean_score(info.validation) >= max(earlier, default=-math.inf):
            write_model(self._folder / MODEL_FILE, replace(model, info=info))
        self.history.validations.append((self.history.step, info.validation))
        plot_losses(self._folder / _PLOT_FILE, self.history.losses, self.history.validations)
        return info.validation

    def _identity(self) -> dict[str, Any]:
        """What must not change when a run resumes, as it reads back from JSON."""
        settings = {
            f"{section}.{name}": value
            for section, table in self._info.recipe.items()
            for name, value in table.items()
            if name not in _FREE_TO_CHANGE and section != "clustering"
        }
        return json.loads(json.dumps({"datasets": self._info.data, "classes": self._info.classes, **settings}))

    def _read_state(self) -> tuple[dict[str, Any], History]:
        state, description = read_tensors(self._folder / STATE_FILE)
        for name, value in self._identity().items():
            if (stored := description["identity"].get(name, value)) != value:
                raise MotsError(
                    f"{self._folder}: holds a run whose {name} is {stored}, not {value}; "
                    "repeat its command to resume it, or choose another folder"
                )
        return state, History(**description["history"])

    def _save_state(self) -> None:
        if self.rank == 0:
            description = {"identity": self._identity(), "history": vars(self.history)}
            write_tensors(self._folder / STATE_FILE, self._trainer.state(), description)
