"""How the embedder learns: by distillation from a teacher or, without one, by a margin loss on people."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import numpy as np
import torch
from torch import Tensor

from facewire.imaging.alignment import to_rgb
from facewire.types import Array
from facewire_training.kit import losses
from facewire_training.kit.loop import Recipe, Step
from facewire_training.kit.muon import Muon, weights_and_others
from facewire_training.recipes.embedder.data import TrainingSet
from facewire_training.recipes.embedder.distillation import Distillation
from facewire_training.recipes.embedder.network import MobileEmbedder, restored
from facewire_training.recipes.embedder.views import Views

_SAMPLED = 6000  # The most views from which the teacher's space is estimated.


@dataclass(frozen=True)
class Settings:
    steps: int
    batch_size: int
    learning_rate: float
    precision: str
    start: Path | None
    """An embedder that this recipe wrote, to train further."""


class EmbedderRecipe(Recipe):
    loss: Distillation | losses.CosFace

    def __init__(self, training: TrainingSet, teacher: Path | None, settings: Settings) -> None:
        super().__init__()
        self.network = restored(settings.start) if settings.start else MobileEmbedder()
        self._views = Views(training, invent=teacher is not None)
        if teacher:
            count = min(_SAMPLED, settings.steps * settings.batch_size)
            faces = torch.tensor(self._drawn(count, np.random.default_rng(0))[1])
            self.loss = Distillation(teacher, faces, self.network.eval(), started=bool(settings.start))
        else:
            self.loss = losses.CosFace(self.network.dimensions, int(training.table["person"].max()) + 1)
        self.network.to(memory_format=torch.channels_last)
        self._settings, self._done = settings, 0.0

    def train(self, mode: bool = True) -> Self:
        """In fine-tuning, a few people's faces would upset a batch norm that export has left."""
        super().train(mode)
        self.network.train(mode and not self._settings.start)
        return self

    def batch(self, step: Step) -> tuple[Array, Array, Array]:
        self._done = step.index / self._settings.steps
        return self._drawn(step.share(self._settings.batch_size), step.random)

    def _drawn(self, count: int, random: np.random.Generator) -> tuple[Array, Array, Array]:
        seen, clean, people = map(
            np.array, zip(*(self._views.draw(random) for _ in range(count)), strict=True)
        )
        return to_rgb(seen), to_rgb(clean), people

    def forward(self, seen: Tensor, clean: Tensor, people: Tensor) -> Tensor:
        traced = self.network.trace(seen)
        if isinstance(self.loss, Distillation):
            return cast(Tensor, self.loss(traced, clean, self._done))
        return cast(Tensor, self.loss(traced[0], people))

    def optimizer(self) -> torch.optim.Optimizer:
        return Muon(*weights_and_others(self), self._settings.learning_rate, 0.03, self._settings.precision)

    def schedule(self, done: float) -> float:
        return min(0.05 + done / 0.01, 1) * (1 - done)
