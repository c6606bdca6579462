"""Trains ResNet-14 on people who will never be enrolled, so that it suits anybody who is."""

import io
import math
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facewire import FacewireError, Reason
from facewire.common import checks, files
from facewire.imaging import alignment
from facewire.plugin import Network
from facewire.runtime.openvino.runtime import OpenVinoRuntime
from facewire.types import Array, Floats, Pixels
from facewire_training import datasets
from facewire_training.kit import augment, losses, reporting
from facewire_training.kit.checkpoint import digest
from facewire_training.kit.crops import Aligner, Crops
from facewire_training.kit.loop import Recipe, Run, Step, fit
from facewire_training.kit.metrics import percent, rank_1
from facewire_training.kit.muon import Muon
from facewire_training.kit.tutor import IMAGENET
from facewire_training.recipes.wavelet import export
from facewire_training.recipes.wavelet.network import DIMENSIONS, ResNet14, Shape
from facewire_training.recipes.wavelet.runs import Hyperparameters, Trained
from facewire_wavelet import features

SHAPE = Shape(trim=8, height=48, width=48, stride=2, channels=48)

MARGIN, SIZE = 0.25, 168
_BORDER = (SIZE - alignment.CROP_SIZE) // 2

_PORTRAITS = 0.35
"""The share shown as upright portraits sent with `aligned=True` arrive: stretched, and loosely placed."""

_DEGRADED = 0.3

_HELD_OUT = 30
"""One person in this many is kept from training, to choose settings on."""

_MOST_VALIDATED = 4000


class GeneralRecipe(Recipe):
    """With `embeddings`, a teacher's vector for each crop, it distils those and keeps their class centres."""

    def __init__(
        self,
        crops: Pixels,
        people: Array,
        rows: Array,
        embeddings: Floats | None,
        batch_size: int,
        rate: float,
    ) -> None:
        super().__init__()
        self.network = ResNet14(SHAPE).to(memory_format=torch.channels_last)
        self._crops, self._rows, self._batch_size, self._rate = crops, rows, batch_size, rate
        known, self._people = np.unique(people[rows], return_inverse=True)
        self.margin = losses.CosFace(DIMENSIONS, len(known), scale=24, margin=0.15)
        self._targets = None
        if embeddings is not None:
            vectors = functional.normalize(torch.tensor(embeddings[rows] - embeddings[rows].mean(axis=0)))
            sums = torch.zeros(len(known), DIMENSIONS).index_add(0, torch.tensor(self._people), vectors)
            centres = self.margin.centres.requires_grad_(False).copy_(functional.normalize(sums))
            self._targets = (vectors + centres[self._people]).numpy()

    def batch(self, step: Step) -> list[Array]:
        chosen = step.rows(len(self._rows), self._batch_size)
        faces = np.stack([_face(self._crops[row], step.random) for row in self._rows[chosen]])
        return [faces, self._people[chosen], *([] if self._targets is None else [self._targets[chosen]])]

    def forward(self, faces: Tensor, people: Tensor, targets: Tensor | None = None) -> Tensor:
        features = self.network.features(faces)
        loss: Tensor = self.margin(features, people)
        return loss if targets is None else losses.distillation(features, targets) + 0.1 * loss

    def optimizer(self) -> torch.optim.Optimizer:
        return Muon([each for each in self.parameters() if each.requires_grad], [], self._rate, 0.1)

    def schedule(self, done: float) -> float:
        return min(0.05 + done / 0.02, 1) * (1 - done)


def train(
    data: Path, teacher: Path | None, detector: Path | None, chosen: Hyperparameters, start: Run
) -> Trained | None:
    pictures, credit, terms = datasets.people(data)
    people = np.unique([picture.label for picture in pictures], return_inverse=True)[1]
    if not people.any():
        raise checks.invalid("Training needs pictures of two people or more.")
    aligner = Aligner(SIZE, MARGIN, detector=detector)
    crops = aligner.cached([picture.path for picture in pictures])
    kept_out = people % _HELD_OUT == _HELD_OUT - 1
    rows, held_out = np.flatnonzero(crops.found & ~kept_out), np.flatnonzero(crops.found & kept_out)
    targets = teacher_embeddings(teacher, crops, start.out) if teacher else None
    teacher_digest = teacher and files.sha256(teacher)
    recipe = fit(
        lambda: GeneralRecipe(crops.pixels, people, rows, targets, chosen.batch_size, chosen.learning_rate),
        chosen.run(start, len(rows), pictures=crops.digest, people=digest(people), teacher=teacher_digest),
    )
    if recipe is None:
        return None

    faces = without_margin(crops.pixels)
    path = export.write(recipe.network, faces[rows[:: math.ceil(len(rows) / 16)]], start.out)
    tried, results = held_out[:_MOST_VALIDATED], {}
    if len(tried):
        deep = features.parts(export.encode(path, faces[tried]))[1]
        results["validation_rank_1_%"] = percent(rank_1(deep @ deep.T, people[tried]))
    account = (
        f"{credit} Of {len(people):,} pictures, {len(rows):,} were trained on, {len(held_out):,} of other "
        f"people were kept for validation, and {np.sum(~crops.found):,} showed no face to the detector. "
        "Validation compares each of its pictures with all its others."
    )
    return Trained(path, account, terms, results)


def without_margin(crops: Pixels) -> Pixels:
    return crops[..., _BORDER:-_BORDER, _BORDER:-_BORDER, :]


def teacher_embeddings(teacher: Path, crops: Crops, out: Path) -> Floats:
    """What a MobileFaceNet makes of each crop. They are kept in `out`, for a run that resumes."""
    path = out / f"teacher-{files.sha256(teacher)[:16]}-{crops.digest}.npy"
    if not path.exists():
        runtime, network, vectors = OpenVinoRuntime(1), Network("teacher", teacher), []
        mean, deviation = np.array(IMAGENET, np.float32)[..., None, None]
        for crop in reporting.progress(crops.pixels, len(crops.pixels), "Running the teacher"):
            rgb = without_margin(crop).transpose(2, 0, 1)[None, ::-1] / np.float32(255)
            vectors.append(runtime.run(network, np.ascontiguousarray((rgb - mean) / deviation))[0].ravel())
            if len(vectors[0]) != DIMENSIONS:
                raise FacewireError(Reason.BAD_MODEL, f"The teacher must give {DIMENSIONS} numbers a face.")
        buffer = io.BytesIO()
        np.save(buffer, vectors)
        files.write_atomic(path, buffer.getvalue())
    return cast(Floats, np.load(path))


def _face(crop: Pixels, random: np.random.Generator) -> Pixels:
    side = alignment.CROP_SIZE - 2 * SHAPE.trim
    centre, zoom = complex(SIZE / 2, SIZE / 2 + SHAPE.trim), 1.0
    if random.random() < _PORTRAITS:
        cut = round(SIZE * random.uniform(0.05, 0.12))
        crop = cast(Pixels, cv2.resize(crop[:, cut:-cut], (SIZE, SIZE)))
        centre, zoom = centre + complex(*random.normal(0, (5, 4))), random.uniform(0.92, 1.15)
    face = augment.jittered(crop, centre, side * zoom, side, random)
    if random.random() < _DEGRADED:
        face = augment.degraded(face, random)
    return alignment.resize(face, SHAPE.width, SHAPE.height)
