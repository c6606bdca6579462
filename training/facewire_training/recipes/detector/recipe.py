"""How the detector learns: whether each cell sees a face, where it lies, and how well the box fits."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from facewire.models import networks
from facewire.types import Array, Pixels
from facewire_training.kit import resume
from facewire_training.kit.export import convert
from facewire_training.kit.loop import Recipe, Step
from facewire_training.kit.muon import Muon, weights_and_others
from facewire_training.kit.scenes import Sets
from facewire_training.recipes.detector import data
from facewire_training.recipes.detector.network import FIT, LANDMARKS, OBJECT, PLACE, SIZE, DetectorNetwork

TILE, _CLOSE_UP = 256, 96
_CLOSE_UPS_EVERY = 5  # Steps.
_SAMPLED = 64
_BOX, _LANDMARKS = 3, 20  # The losses' weights.
_NORMS_FROZEN = 0.85  # From here on, since tiles and close-ups differ in their batch statistics.


@dataclass(frozen=True)
class Settings:
    steps: int
    batch_size: int
    learning_rate: float
    precision: str
    start: Path | None
    """A checkpoint or an ONNX file, whose network is trained further."""


class DetectorRecipe(Recipe):
    max_gradient_norm = 10.0

    def __init__(self, sets: Sets, settings: Settings) -> None:
        super().__init__()
        self.network = DetectorNetwork().to(memory_format=torch.channels_last)
        self._sets, self._settings = sets, settings
        if settings.start:
            random = np.random.default_rng(0)
            sample = np.array([self._tile(random)[0] for _ in range(_SAMPLED)])
            resume.begin(self.network, settings.start, torch.tensor(sample))
            graph = convert(
                self.network.eval(), torch.zeros(1, TILE, TILE, 3, dtype=torch.uint8), any_size=True
            )
            student = networks.detector(settings.start, networks.BUILTIN_DETECTOR_MANIFEST)
            sets.mine_hard_negatives(replace(student, prepare=lambda _: graph))

    def batch(self, step: Step) -> tuple[Array, Array]:
        for norm in self.modules():
            if isinstance(norm, nn.BatchNorm2d):
                norm.train(step.index < _NORMS_FROZEN * self._settings.steps)
        count, random = step.share(self._settings.batch_size), step.random
        if step.index % _CLOSE_UPS_EVERY == _CLOSE_UPS_EVERY - 1:
            squares = [self._view(_CLOSE_UP, True, random) for _ in range(4 * count)]
        else:
            squares = [self._tile(random) for _ in range(count)]
        targets = [data.targets(faces, len(pixels)) for pixels, faces in squares]
        return np.array([pixels for pixels, _ in squares]), np.array(targets)

    def _view(self, size: int, close: bool, random: np.random.Generator) -> tuple[Pixels, Array]:
        return data.view(self._sets, size, close, random)

    def _tile(self, random: np.random.Generator) -> tuple[Pixels, Array]:
        """One view, or four small ones, which show more faces for the same work."""
        if random.random() < 0.55:
            return self._view(TILE, False, random)
        half, tile, found = TILE // 2, np.empty((TILE, TILE, 3), np.uint8), []
        for top, left in product((0, half), repeat=2):
            tile[top : top + half, left : left + half], faces = self._view(half, False, random)
            for part in ("centre", "landmarks"):
                faces[part] += complex(left, top)
            found.append(faces)
        return tile, np.concatenate(found)

    def forward(self, pixels: Tensor, targets: Tensor) -> Tensor:
        cells = torch.cat([grid.flatten(1, 2) for grid in self.network(pixels)], 1).float()
        objectness = functional.binary_cross_entropy_with_logits(
            cells[..., OBJECT], targets[..., OBJECT], targets[..., data.WEIGHT], reduction="sum"
        )
        faces = targets[..., OBJECT] > 0
        got, wanted = cells[faces], targets[faces]
        sides = wanted[:, SIZE].mean(1, keepdim=True).exp()
        box = torch.cat([(got[:, PLACE] - wanted[:, PLACE]) / sides, got[:, SIZE] - wanted[:, SIZE]], 1).abs()
        marked = wanted[:, LANDMARKS].isfinite().all(1, keepdim=True)
        landmarks = marked * (got[:, LANDMARKS] - wanted[:, LANDMARKS].nan_to_num()).abs() / sides
        # A score is the geometric mean of two probabilities. This one is about the box's overlap.
        fit = functional.binary_cross_entropy_with_logits(
            got[:, FIT], (-0.7 * box.detach().sum(1)).exp(), reduction="none"
        )
        localisation = (wanted[:, OBJECT] * (fit + _BOX * box.mean(1) + _LANDMARKS * landmarks.mean(1))).sum()
        return (objectness + localisation) / (faces.sum() + len(pixels))

    def optimizer(self) -> torch.optim.Optimizer:
        return Muon(*weights_and_others(self), self._settings.learning_rate, 0.03, self._settings.precision)

    def schedule(self, done: float) -> float:
        return min(0.05 + done / 0.01, 1) * (1 - done) * (1 if done < _NORMS_FROZEN else 0.3)
