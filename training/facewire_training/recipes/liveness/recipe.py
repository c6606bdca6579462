"""How the network learns: from the labels, from both teachers' answers, and from one teacher's features."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from facewire.types import Array
from facewire_training.kit.checkpoint import saved_part
from facewire_training.kit.loop import Recipe, Step
from facewire_training.kit.muon import Muon, weights_and_others
from facewire_training.recipes.liveness import teachers
from facewire_training.recipes.liveness.data import is_live
from facewire_training.recipes.liveness.network import FEATURES, LOGIT_SCALE, LivenessNetwork, views
from facewire_training.recipes.liveness.simulation import Kind

_SMOOTHING = 0.01
_CLOSE_WEIGHT, _CONTEXT_WEIGHT, _FEATURE_WEIGHT = 1, 0.5, 1.5
_LIVE_FRAMES = 0.25  # Of a batch, in the second stage.
_SURELY_LIVE = 7  # In log-odds.


class LivenessRecipe(Recipe):
    """Half of each batch is mirrored. A feature map does not mirror, so only the rest learns from it."""

    def __init__(self, rows: Array, batch_size: int, learning_rate: float) -> None:
        super().__init__()
        self.network = LivenessNetwork()
        self.to_teacher = nn.Conv2d(FEATURES, teachers.FEATURES[0], 1)
        self.to(memory_format=torch.channels_last)
        self._rows, self._batch_size, self._learning_rate = rows, batch_size, learning_rate
        sample = rows["features"][:1000].astype(np.float32)
        self._mean = sample.mean(axis=(0, 2, 3), keepdims=True)
        self._spread = (sample - self._mean).std()

    def _draw(self, step: Step) -> Array:
        return self._rows[step.rows(len(self._rows), self._batch_size)]

    def batch(self, step: Step) -> list[Array | Tensor]:
        rows = self._draw(step)
        half = (len(rows) + 1) // 2
        close, wide = (
            torch.cat([view[:half], view[half:].flip(2)])
            for view in views(torch.from_numpy(rows["pixels"].copy()))
        )
        features = torch.from_numpy(rows["features"][:half].copy()).float()
        targets = np.stack([is_live(rows), rows["close"], rows["context"]], axis=1)
        return [close, wide, targets, (features - torch.from_numpy(self._mean)) / self._spread]

    def forward(self, close: Tensor, wide: Tensor, targets: Tensor, features: Tensor) -> Tensor:
        opinions, own = self.network.opinions(close, wide)
        labels = targets[:, 0] * (1 - 2 * _SMOOTHING) + _SMOOTHING
        errors = functional.huber_loss(opinions / LOGIT_SCALE, targets / LOGIT_SCALE, "none").mean(0)
        return (
            functional.binary_cross_entropy_with_logits(opinions[:, 0], labels)
            + _CLOSE_WEIGHT * errors[1]
            + _CONTEXT_WEIGHT * errors[2]
            + _FEATURE_WEIGHT * functional.mse_loss(self.to_teacher(own[: len(features)]).float(), features)
        )

    def optimizer(self) -> torch.optim.Optimizer:
        return Muon(*weights_and_others(self), self._learning_rate, 0.1)


class FramesRecipe(LivenessRecipe):
    """A short second stage, which dwells on real frames of people and overrules the teachers' doubts of them.

    Such frames are few and show few people, so after the first stage new people at that camera often fail.
    """

    def __init__(self, rows: Array, batch_size: int, learning_rate: float, start: Path) -> None:
        super().__init__(rows, batch_size, learning_rate)
        self.load_state_dict(saved_part(start, "recipe"))
        self._frames = np.flatnonzero(rows["kind"] == Kind.LIVE_FRAME)

    def _draw(self, step: Step) -> Array:
        chosen = step.rows(len(self._rows), self._batch_size)
        swapped = step.random.random(len(chosen)) < _LIVE_FRAMES
        rows = self._rows[np.where(swapped, step.random.choice(self._frames, len(chosen)), chosen)]
        for teacher in ("close", "context"):
            scores = rows[teacher]
            rows[teacher] = np.where(rows["kind"] == Kind.LIVE_FRAME, scores.clip(_SURELY_LIVE), scores)
        return rows
