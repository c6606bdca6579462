"""The training loop. All that is random in a step follows from the seed, the step and the process."""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import nn

from facewire import FacewireError, Reason
from facewire.types import Array
from facewire_training.kit import devices, reporting
from facewire_training.kit.checkpoint import Checkpoint
from facewire_training.kit.options import DeviceName, PrecisionName

log = logging.getLogger("facewire.train")

_REPORTS = 20


@dataclass(frozen=True)
class Run:
    """`config` holds whatever else shapes the result; a checkpoint made with another one is refused."""

    out: Path
    steps: int
    config: Mapping[str, object]
    seed: int = 0
    device: DeviceName = "auto"
    precision: PrecisionName = "auto"
    checkpoint_seconds: float = 60


@dataclass(frozen=True)
class Step:
    """One process's part in one step. `random` is its own, and the same whenever the step is run."""

    index: int
    random: np.random.Generator
    seed: int
    rank: int
    processes: int

    def share(self, batch_size: int) -> int:
        """How many of a batch's examples are this process's."""
        if batch_size % self.processes:
            message = f"A batch of {batch_size} cannot be split evenly among {self.processes} processes."
            raise FacewireError(Reason.INVALID_ARGUMENT, message)
        return batch_size // self.processes

    def rows(self, count: int, batch_size: int) -> Array:
        """This process's share of the next batch, from one shuffled pass over `count` rows after another."""
        share = self.share(batch_size)
        epochs, places = np.divmod(self.index * batch_size + self.rank * share + np.arange(share), count)
        return np.concatenate(
            [_shuffled(self.seed, int(e), count)[places[epochs == e]] for e in np.unique(epochs)]
        )


class Recipe(nn.Module, ABC):
    """Holds all that is trained, as submodules, and says how to train it."""

    max_gradient_norm: float | None = None

    @abstractmethod
    def batch(self, step: Step) -> Sequence[Array | torch.Tensor]:
        """The arguments of `forward`, which gets them as tensors on its device."""

    forward: Callable[..., torch.Tensor]
    """The batch's mean loss. Every parameter that requires a gradient must take part in it."""

    @abstractmethod
    def optimizer(self) -> torch.optim.Optimizer:
        """With each group's peak learning rate."""

    def schedule(self, done: float) -> float:
        """The share of the peak rate once the share `done` of the run is over: warm up, then a cosine."""
        return min(0.02 + done / 0.05, 1) * (1 + math.cos(math.pi * done)) / 2


def fit[R: Recipe](build: Callable[[], R], run: Run) -> R | None:
    """Seed, build and train a recipe, from its checkpoint if there is one.

    Returns it on the CPU, in evaluation mode; under `torchrun`, None in every process but the first.
    """
    with devices.place(run.device, run.precision) as place:
        torch.manual_seed(run.seed)
        recipe = build().to(place.device).train()
        _train(recipe, run, place)
    return recipe.cpu().eval() if place.rank == 0 else None


def _train(recipe: Recipe, run: Run, place: devices.Place) -> None:
    optimizer = recipe.optimizer()
    peaks = [group["lr"] for group in optimizer.param_groups]
    scaler = torch.GradScaler(place.device.type, enabled=place.dtype == torch.float16)
    config = {**run.config, "recipe": type(recipe).__name__, "steps": run.steps, "seed": run.seed}
    checkpoint = Checkpoint(
        run.out,
        {**config, "precision": place.dtype},
        {"recipe": recipe, "optimizer": optimizer, "scaler": scaler},
    )
    start, saved_at, losses = checkpoint.restore(), time.monotonic(), []
    shared = nn.parallel.DistributedDataParallel(recipe) if place.processes > 1 else recipe
    indices = range(start, run.steps)
    if start and place.rank == 0:
        log.info("Resuming after step %d of %d", start, run.steps)

    for index in reporting.progress(indices, len(indices), "Training") if place.rank == 0 else indices:
        random = np.random.default_rng([run.seed, 1, index, place.rank])
        torch.manual_seed(int(random.integers(2**63)))
        batch = recipe.batch(Step(index, random, run.seed, place.rank, place.processes))
        for group, peak in zip(optimizer.param_groups, peaks, strict=True):
            group["lr"] = peak * recipe.schedule(index / run.steps)
        with torch.autocast(place.device.type, place.dtype, enabled=place.dtype != torch.float32):
            loss = shared(*(torch.as_tensor(part, device=place.device) for part in batch))
        _descend(loss, recipe, optimizer, scaler)
        losses.append(loss.detach())

        done = index + 1
        report = done % math.ceil(run.steps / _REPORTS) == 0 or done == run.steps
        save = time.monotonic() - saved_at >= run.checkpoint_seconds or done == run.steps
        if report or save:  # Reading a loss waits for the GPU, so it is not done at every step.
            mean = torch.stack(losses).mean().item()
            if not math.isfinite(mean):
                message = f"The loss became {mean} by step {done}. Lower the learning rate."
                raise FacewireError(Reason.INVALID_ARGUMENT, message)
        if report:
            losses.clear()
            if place.rank == 0:
                log.info("Step %d of %d: loss %.4f", done, run.steps, mean)
        if save:
            saved_at = time.monotonic()
            if place.rank == 0:
                checkpoint.save(done)


def _descend(
    loss: torch.Tensor, recipe: Recipe, optimizer: torch.optim.Optimizer, scaler: torch.GradScaler
) -> None:
    optimizer.zero_grad()
    torch.autograd.backward(scaler.scale(loss))
    if recipe.max_gradient_norm is not None:
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(recipe.parameters(), recipe.max_gradient_norm)
    scaler.step(optimizer)
    scaler.update()


@lru_cache(maxsize=4)
def _shuffled(seed: int, epoch: int, count: int) -> Array:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)
