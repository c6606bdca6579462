"""How the network learns: each output from the examples whose label for it is known."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facewire.types import Array
from facewire_training.kit.loop import Recipe, Step
from facewire_training.kit.muon import Muon, weights_and_others
from facewire_training.recipes.quality_issues.data import Examples
from facewire_training.recipes.quality_issues.network import IssuesNetwork


class IssuesRecipe(Recipe):
    def __init__(self, examples: Examples, batch_size: int, learning_rate: float) -> None:
        super().__init__()
        self.network = IssuesNetwork()
        self._examples, self._batch_size, self._learning_rate = examples, batch_size, learning_rate

    def batch(self, step: Step) -> list[Array]:
        crops, labels = zip(
            *(self._examples.draw(step.random) for _ in range(step.share(self._batch_size))), strict=True
        )
        return [np.array(crops), np.array(labels, np.float32)]

    def forward(self, crops: Tensor, labels: Tensor) -> Tensor:
        known = labels.isfinite().float()
        return functional.binary_cross_entropy_with_logits(self.network(crops), labels.nan_to_num(), known)

    def optimizer(self) -> torch.optim.Optimizer:
        return Muon(*weights_and_others(self), self._learning_rate, 0.05)
