"""What a run of either preset is given, and what it hands back for the model card."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from facewire_training.kit.loop import Run


@dataclass(frozen=True)
class Hyperparameters:
    epochs: int
    batch_size: int
    learning_rate: float

    def run(self, start: Run, examples: int, **config: object) -> Run:
        steps = math.ceil(self.epochs * examples / self.batch_size)
        return replace(start, steps=steps, config={**asdict(self), **config})


@dataclass(frozen=True)
class Trained:
    path: Path
    data: str
    terms: str
    results: Mapping[str, float]
