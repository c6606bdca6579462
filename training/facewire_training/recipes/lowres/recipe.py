"""How super-resolution is learnt: from the sharp face's pixels, and from what an embedder sees in it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facewire.imaging.alignment import CROP_SIZE
from facewire.types import Array
from facewire_lowres.restorer import with_sides
from facewire_training.kit import losses, resume
from facewire_training.kit.export import normalised
from facewire_training.kit.loop import Recipe, Step
from facewire_training.kit.muon import Muon, weights_and_others
from facewire_training.kit.tutor import QuickTutor, Tutor
from facewire_training.recipes.lowres import degradation
from facewire_training.recipes.lowres.data import TrainingSet, shrunk
from facewire_training.recipes.lowres.network import RestorerNetwork

_PIXELS_ONLY = 0.25  # The first share of the run, at a third of the cost a step.
_PIXELS, _FEATURES, _IDENTITY, _CLASSIFICATION = 3, 1, 1, 0.03  # The losses' weights.
_LOGIT_SCALE, _SAMPLED = 24, 64
_STAGES = (0.3, 0.8, 0.99)  # How far through the teacher's blocks its features are compared.
_SHIFT = 2  # Pixels. The teacher sees each batch moved, so that no fixed pattern can sway it.


@dataclass(frozen=True)
class Settings:
    steps: int
    batch_size: int
    learning_rate: float
    harsh: float
    precision: str
    start: Path | None
    """A checkpoint or an ONNX file, to train further, with the teacher from the first step."""


class LowresRecipe(Recipe):
    centres: Tensor
    face: Tensor

    def __init__(self, training: TrainingSet, teacher: Path, settings: Settings) -> None:
        super().__init__()
        self.network, self.teacher = RestorerNetwork(), Tutor(teacher, _STAGES)
        self.quick_teacher = QuickTutor(teacher, _STAGES)
        self.to(memory_format=torch.channels_last)
        people, rows = torch.from_numpy(training.people), training.rows
        sums = training.embeddings.new_zeros(training.people.max() + 1, training.embeddings.shape[1])
        centres = functional.normalize(sums.index_add(0, people[rows], training.embeddings[rows]))
        # A person's other pictures take some of the teacher's noise out of the target.
        self._targets = training.embeddings + centres[people]
        self.register_buffer("centres", centres, persistent=False)
        across = torch.linspace(-1, 1, CROP_SIZE)
        face = 0.25 + torch.exp(-((across / 0.6) ** 2) - ((across[:, None] - 0.2) / 0.7) ** 2)
        self.register_buffer("face", face / face.mean(), persistent=False)
        if settings.start:
            sample = shrunk(training.sharp[rows[:_SAMPLED]], 12)
            resume.begin(self.network, settings.start, torch.tensor(sample))
        self._training, self._settings = training, settings
        self._opening = 0 if settings.start else _PIXELS_ONLY
        self._pixels_only, self._shift = True, (0, 0)

    def batch(self, step: Step) -> tuple[Array, Array, Tensor, Array]:
        training = self._training
        rows = training.rows[step.rows(len(training.rows), self._settings.batch_size)]
        examples = [
            degradation.example(training.sources[row], self._settings.harsh, step.random) for row in rows
        ]
        small, sharp, sides = map(np.array, zip(*examples, strict=True))
        self._pixels_only = step.index < self._opening * self._settings.steps
        self._shift = tuple(step.random.integers(-_SHIFT, _SHIFT + 1, 2).tolist())
        return with_sides(small, sides), sharp, self._targets[rows], training.people[rows]

    def forward(self, small: Tensor, sharp: Tensor, targets: Tensor, people: Tensor) -> Tensor:
        restored = self.network.restored(small).float()
        loss = _PIXELS * ((restored - normalised(sharp)).abs() * self.face).mean()
        if self._pixels_only:
            return loss
        _, *wanted = self.quick_teacher(sharp.roll(self._shift, (1, 2)).flip(3))
        embeddings, *features = self.teacher(restored.roll(self._shift, (2, 3)))
        for got, want in zip(features, wanted, strict=True):
            error = functional.mse_loss(got.float(), want.float()) / want.float().var((0, 2, 3)).mean()
            loss = loss + _FEATURES * error / len(features)
        cosines = (functional.normalize(embeddings) @ self.centres.T).float()
        classification = functional.cross_entropy(_LOGIT_SCALE * cosines, people)
        return loss + _IDENTITY * losses.distillation(embeddings, targets) + _CLASSIFICATION * classification

    def optimizer(self) -> torch.optim.Optimizer:
        return Muon(*weights_and_others(self), self._settings.learning_rate, 0.03, self._settings.precision)

    def schedule(self, done: float) -> float:
        """The teacher's gradients are far noisier than the pixels', so they get a lower rate."""
        return min(0.05 + done / 0.01, 1) * (
            1 if done < self._opening else 0.5 * (1 - done) / (1 - self._opening)
        )
