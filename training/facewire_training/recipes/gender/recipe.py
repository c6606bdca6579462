"""How the gender network learns: balanced batches, its own loss, and distillation from any teacher."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from facewire.types import Array
from facewire_training.kit import losses, options
from facewire_training.kit.checkpoint import digest
from facewire_training.kit.loop import Recipe, Run, Step, fit
from facewire_training.kit.muon import Muon
from facewire_training.recipes.gender.augmentation import view
from facewire_training.recipes.gender.data import Source
from facewire_training.recipes.gender.network import GenderNetwork
from facewire_training.recipes.gender.presets import Settings
from facewire_training.recipes.gender.teacher import Targets

_EMBEDDING_WEIGHT, _ODDS_WEIGHT, _ODDS_SCALE = 12, 3, 4
_DECAY = 0.1


class GenderRecipe(Recipe):
    def __init__(
        self, settings: Settings, sources: Sequence[Source], targets: Sequence[Targets], precision: str
    ) -> None:
        super().__init__()
        self.network = GenderNetwork(settings.shape).to(memory_format=torch.channels_last)
        if targets:
            self.to_embedding = nn.Linear(self.network.width, targets[0].embeddings.shape[1])
            self.to_odds = nn.Linear(settings.shape.features, 1)
        self._settings, self._precision = settings, precision
        self._faces = [np.asarray(source.crops.pixels[row]) for source in sources for row in source.training]
        self._chances = np.concatenate(
            [each.share * each.weights(each.training) for each in sources]
        ).cumsum()

        def joined(columns: Sequence[Array]) -> Array:
            return np.concatenate(
                [each[source.training] for each, source in zip(columns, sources, strict=True)]
            )

        self._labels = joined([source.labels for source in sources])
        self._youth = joined([source.youth for source in sources])
        distilled = (
            [[each.embeddings for each in targets], [each.odds for each in targets]] if targets else []
        )
        self._distilled = [joined(columns) for columns in distilled]

    def batch(self, step: Step) -> list[Array]:
        draws = step.random.random(step.share(self._settings.batch_size))
        rows = np.searchsorted(self._chances, draws * self._chances[-1])
        windows, lost = zip(
            *(view(self._faces[i], self._settings.shape, step.random) for i in rows), strict=True
        )
        conditions = np.stack([self._youth[rows], np.array(lost)], axis=1, dtype=np.float32)
        return [np.stack(windows), self._labels[rows], conditions, *(each[rows] for each in self._distilled)]

    def forward(self, windows: Tensor, labels: Tensor, conditions: Tensor, *distilled: Tensor) -> Tensor:
        maps = self.network.maps(windows).flatten(1)
        features = self.network.joined(maps)
        loss: Tensor = self.network.head(features, labels)
        loss = loss + functional.mse_loss(self.network.conditions(maps).float(), conditions)
        if distilled:
            embeddings, odds = distilled
            gap = functional.smooth_l1_loss(self.to_odds(features).float()[:, 0], odds / _ODDS_SCALE)
            distance = losses.distillation(self.to_embedding(maps), embeddings)
            loss = loss + _ODDS_WEIGHT * gap + _EMBEDDING_WEIGHT * distance
        return loss

    def optimizer(self) -> torch.optim.Optimizer:
        trained, rate = (
            [each for each in self.parameters() if each.requires_grad],
            self._settings.learning_rate,
        )
        if self._settings.optimizer == "sgd":
            return torch.optim.SGD(trained, rate, momentum=0.9)
        weights: list[Tensor] = []
        others: list[Tensor] = []
        for each in trained:
            (weights if each.ndim > 1 and len(each) > 2 else others).append(each)
        return Muon(weights, others, rate, _DECAY, self._precision, 0.9)

    def schedule(self, done: float) -> float:
        return 1 if self._settings.optimizer == "sgd" else super().schedule(done)


def learn(
    settings: Settings,
    sources: Sequence[Source],
    targets: Sequence[Targets],
    out: Path,
    seed: int,
    device: options.DeviceName,
    precision: options.PrecisionName,
) -> GenderNetwork | None:
    """The network, not yet calibrated. Under `torchrun`, only in the first process."""
    labels = np.concatenate([source.labels for source in sources])
    config = {
        **asdict(settings),
        "pictures": [source.crops.digest for source in sources],
        "labels": digest(labels),
        "teacher": targets[0].origin if targets else None,
    }
    run = Run(out, settings.steps, config, seed, device, precision)
    recipe = fit(lambda: GenderRecipe(settings, sources, targets, precision), run)
    return None if recipe is None else recipe.network
