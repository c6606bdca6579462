"""Sharp faces with the teacher's embeddings of them, split by person for training and validation."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facewire.imaging import alignment
from facewire.imaging.alignment import CROP_SIZE
from facewire.imaging.picture import Picture
from facewire.types import Array, Pixels
from facewire_lowres.restorer import with_sides
from facewire_training.kit import reporting
from facewire_training.kit.crops import Crops
from facewire_training.kit.tutor import QuickTutor
from facewire_training.recipes.lowres import degradation

_HELD_OUT = 25
"""One person in this many is kept from training."""

CHUNK = 16
_INNER = slice((degradation.SOURCE_SIZE - CROP_SIZE) // 2, (degradation.SOURCE_SIZE + CROP_SIZE) // 2)


@dataclass(frozen=True)
class TrainingSet:
    """`sources` have `degradation.MARGIN`; `embeddings` are the teacher's unit vectors. One row each."""

    sources: Pixels
    people: Array
    embeddings: Tensor
    rows: Array
    """Those to train on."""
    held_out: Array

    @property
    def sharp(self) -> Pixels:
        """The crops without their margin."""
        return self.sources[:, _INNER, _INNER]


def training_set(crops: Crops, people: Array, teacher: QuickTutor) -> TrainingSet:
    kept_out = people % _HELD_OUT == _HELD_OUT - 1
    rows, held_out = (np.flatnonzero(part & crops.found) for part in (~kept_out, kept_out))
    embeddings = embed(teacher, crops.pixels[:, _INNER, _INNER])
    return TrainingSet(crops.pixels, people, embeddings, rows, held_out)


def shrunk(faces: Pixels, side: int) -> Pixels:
    small = [alignment.fit(Picture(alignment.resize(face, side, side)), CROP_SIZE) for face in faces]
    return with_sides(np.stack(small), np.full(len(faces), side))


def embed(teacher: QuickTutor, faces: Pixels) -> Tensor:
    starts = range(0, len(faces), CHUNK)
    parts = [
        teacher(torch.tensor(alignment.to_rgb(np.array(faces[start : start + CHUNK]))))[0]
        for start in reporting.progress(starts, len(starts), "Running the teacher")
    ]
    return functional.normalize(torch.cat(parts))
