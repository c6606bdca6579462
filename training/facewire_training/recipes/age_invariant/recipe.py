"""How the cross-age paper's Siamese ResNet learns: its presets, batches, loss and schedule."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from facewire.imaging import alignment
from facewire.types import Array, Floats
from facewire_age.paper import CROP_SIZE
from facewire_training.kit.loop import Recipe, Step
from facewire_training.kit.losses import contrastive
from facewire_training.recipes.age_invariant.data import Album, Pairs
from facewire_training.recipes.age_invariant.network import ResNet

MU = 0.72
MARGIN = 1.25
BATCH = 64
RATE, WARM_UP_RATE = 0.01, 1e-4
BRIGHTNESS = 0.7, 1.3


@dataclass(frozen=True)
class Settings:
    """The network sees crops of `side` pixels. The rate falls tenfold every `decay_epochs`."""

    side: int
    widths: tuple[int, ...]
    depth: int
    epochs: int
    warm_up_epochs: int
    decay_epochs: int
    mu: float = MU
    people: int = 60
    widest_gap: bool = False


PRESETS = {
    "paper": Settings(CROP_SIZE, (64, 128, 256, 512), 2, epochs=200, warm_up_epochs=3, decay_epochs=50),
    "small": Settings(CROP_SIZE // 4, (16, 32, 64, 128), 1, epochs=40, warm_up_epochs=1, decay_epochs=30),
}


def steps_an_epoch(pairs: Pairs) -> int:
    return math.ceil(len(pairs) / BATCH)


class Siamese(Recipe):
    """`age_terms` holds μf for each of the album's photos, as it is and mirrored."""

    def __init__(self, settings: Settings, album: Album, pairs: Pairs, age_terms: Floats) -> None:
        super().__init__()
        self.network = ResNet(settings.widths, settings.depth)
        self._settings, self._people, self._pairs, self._age_terms = settings, album.people, pairs, age_terms
        self._pixels = album.crops.pixels
        if settings.side != CROP_SIZE:
            self._pixels = np.stack(
                [alignment.resize(crop, settings.side, settings.side) for crop in self._pixels]
            )

    def batch(self, step: Step) -> tuple[Array, Array, Array]:
        pairs = self._pairs.draw(step.share(BATCH), step.random)
        rows = pairs.T.ravel()
        pixels = self._pixels[rows]
        mirrored = step.random.random(len(rows)) < 0.5
        pixels[mirrored] = pixels[mirrored, :, ::-1]
        gains = step.random.uniform(*BRIGHTNESS, (len(rows), 1, 1, 1)).astype(np.float32)
        same = self._people[pairs[:, 0]] == self._people[pairs[:, 1]]
        return np.minimum(pixels * gains, 255), self._age_terms[rows, mirrored.astype(int)], same

    def forward(self, pixels: Tensor, age_terms: Tensor, same: Tensor) -> Tensor:
        first, second = (self.network(pixels) - age_terms).chunk(2)
        return contrastive(first, second, same, MARGIN)

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), RATE, momentum=0.9)

    def schedule(self, done: float) -> float:
        epoch = int(done * self._settings.epochs + 1e-9)
        if epoch < self._settings.warm_up_epochs:
            return WARM_UP_RATE / RATE
        return 0.1 ** (epoch // self._settings.decay_epochs)
