"""How the age network is trained and validated."""

import numpy as np
import torch

from facewire.types import Array, Pixels
from facewire_training.kit.loop import Recipe, Step
from facewire_training.kit.muon import weights_and_others
from facewire_training.recipes.age.data import augmented_window
from facewire_training.recipes.age.network import AgeNetwork, loss


class AgeRecipe(Recipe):
    def __init__(self, crops: Pixels, ages: Array, rows: Array, batch_size: int, rate: float) -> None:
        super().__init__()
        self.network = AgeNetwork().to(memory_format=torch.channels_last)
        self._crops, self._ages, self._rows = crops, ages, rows
        self._batch_size, self._rate = batch_size, rate

    def batch(self, step: Step) -> tuple[Array, Array]:
        rows = self._rows[step.rows(len(self._rows), self._batch_size)]
        return np.stack([augmented_window(self._crops[row], step.random) for row in rows]), self._ages[rows]

    def forward(self, windows: torch.Tensor, ages: torch.Tensor) -> torch.Tensor:
        return loss(self.network.logits(windows), ages)

    def optimizer(self) -> torch.optim.Optimizer:
        weights, others = weights_and_others(self)
        groups = [{"params": weights, "weight_decay": 0.1}, {"params": others, "weight_decay": 0}]
        return torch.optim.AdamW(groups, self._rate, fused=True)


def validate(network: AgeNetwork, crops: Pixels, ages: Array) -> dict[str, float]:
    with torch.no_grad():
        estimates = torch.cat([network(part) for part in torch.split(torch.tensor(crops), 256)])[:, 0].numpy()
    errors = np.abs(estimates - ages)
    groups = {"validation_mean_error": errors, "validation_mean_error_under_ten": errors[ages < 10]}
    return {name: round(float(group.mean()), 2) for name, group in groups.items() if len(group)}
