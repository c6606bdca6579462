"""How the quality network learns, from synthetic degradations of a known strength."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facewire.types import Array
from facewire_training.kit import scenes
from facewire_training.kit.loop import Recipe, Step
from facewire_training.kit.muon import Muon, weights_and_others
from facewire_training.recipes.quality.data import example
from facewire_training.recipes.quality.network import QualityNetwork

_DEGRADATION_WEIGHT = 6


class QualityRecipe(Recipe):
    def __init__(self, sets: scenes.Sets, batch_size: int, learning_rate: float) -> None:
        super().__init__()
        self.network = QualityNetwork()
        self._sets, self._batch_size, self._learning_rate = sets, batch_size, learning_rate

    def batch(self, step: Step) -> list[Array]:
        examples = [example(self._sets, step.random) for _ in range(step.share(self._batch_size))]
        return [np.array(column) for column in zip(*examples, strict=True)]

    def forward(self, crops: Tensor, faces: Tensor, lost: Tensor) -> Tensor:
        logits, estimates = self.network(crops).T
        errors = functional.smooth_l1_loss(estimates, lost.float(), reduction="none", beta=0.1)
        return (
            functional.binary_cross_entropy_with_logits(logits, faces.float())
            + _DEGRADATION_WEIGHT * (errors * faces).mean()
        )

    def optimizer(self) -> torch.optim.Optimizer:
        return Muon(*weights_and_others(self), self._learning_rate, 0.03)
