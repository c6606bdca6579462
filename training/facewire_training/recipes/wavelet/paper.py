"""Trains ResNet-14 as the paper does: on the training photos of the very people that it will tell apart."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from facewire.common import checks
from facewire.imaging import alignment, decoding
from facewire.types import Array, Pixels
from facewire_training.datasets import Labelled
from facewire_training.kit import augment
from facewire_training.kit.checkpoint import digest
from facewire_training.kit.loop import Recipe, Run, Step, fit
from facewire_training.kit.metrics import percent
from facewire_training.kit.splits import split
from facewire_training.recipes.wavelet import export
from facewire_training.recipes.wavelet.network import DIMENSIONS, ResNet14, Shape
from facewire_training.recipes.wavelet.runs import Hyperparameters, Trained
from facewire_wavelet.fusion import Fusion

SHAPE = Shape(trim=0, height=112, width=92, stride=1, channels=16)

_OWN_TERMS = "Those of the pictures that it was trained on, and of any teacher."


class PaperRecipe(Recipe):
    def __init__(self, crops: Pixels, people: Array, batch_size: int, rate: float) -> None:
        super().__init__()
        self.network = ResNet14(SHAPE).to(memory_format=torch.channels_last)
        self.classes = nn.Linear(DIMENSIONS, int(people.max()) + 1)
        self._crops, self._people, self._batch_size, self._rate = crops, people, batch_size, rate

    def batch(self, step: Step) -> tuple[Array, Array]:
        rows, side = step.rows(len(self._crops), self._batch_size), alignment.CROP_SIZE
        centre = complex(side, side) / 2
        faces = [augment.jittered(self._crops[row], centre, side, side, step.random) for row in rows]
        return np.stack(faces), self._people[rows]

    def forward(self, faces: Tensor, people: Tensor) -> Tensor:
        return functional.cross_entropy(self.classes(self.network.features(faces)).float(), people)

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), self._rate)


def train(data: Path, enrolled: int, chosen: Hyperparameters, start: Run) -> Trained | None:
    drawn = split(data, start.seed, enrolled)
    names, people = np.unique([photo.label for photo in drawn.enrolled], return_inverse=True)
    if len(names) < 2:
        raise checks.invalid("Training needs pictures of two people or more.")
    crops = whole(drawn.enrolled)
    recipe = fit(
        lambda: PaperRecipe(crops, people, chosen.batch_size, chosen.learning_rate),
        chosen.run(start, len(crops), pictures=digest(crops), people=digest(people)),
    )
    if recipe is None:
        return None

    path = export.write(recipe.network, crops[:16], start.out)
    fusion = Fusion(export.encode(path, crops), people, start.seed)
    probes = export.encode(path, whole(drawn.probes))
    truth = [photo.label for photo in drawn.probes]
    answers = zip(("wavelet", "resnet", "fused"), (*fusion.apart(probes), fusion(probes)), strict=True)
    results = {f"{name}_%": percent(np.mean(names[each.argmax(axis=1)] == truth)) for name, each in answers}
    account = (
        f"{enrolled} random photos each of the {len(names)} people in the folder `{data.resolve().name}`, "
        f"taken whole. The results are rank-1 on their other {len(truth)} photos."
    )
    return Trained(path, account, _OWN_TERMS, results)


def whole(photos: Sequence[Labelled]) -> Pixels:
    """The crops that the engine makes of pictures sent with `aligned=True`."""
    return np.stack(
        [alignment.fit(decoding.decode(photo.path.read_bytes()), alignment.CROP_SIZE) for photo in photos]
    )
