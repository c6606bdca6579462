"""The faces that the embedder learns from, and the people who are kept from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facewire.imaging import alignment
from facewire.imaging.alignment import CROP_SIZE
from facewire.types import Array, Pixels
from facewire_training import datasets
from facewire_training.kit import checkpoint, sunglasses
from facewire_training.kit.crops import UTKFACE_PADDING, Aligner, Crops
from facewire_training.kit.scenes import Sets

SOURCE_SIZE = 128
MARGIN = (SOURCE_SIZE / CROP_SIZE - 1) / 2
UNLABELLED = -1

FACE = np.dtype([("part", "i4"), ("place", "i4"), ("person", "i4"), ("yaw", "f4"), ("weight", "f4")])
"""`weight` is how often the face is drawn, against a frontal portrait's 1."""

_HELD_OUT = 10
"""One person in this many is kept from training, to validate and to calibrate on."""

_INNER = slice((SOURCE_SIZE - CROP_SIZE) // 2, (SOURCE_SIZE + CROP_SIZE) // 2)
_NARROWEST = 28  # Of a scene's faces, in pixels.
_OLDEST_CHILD = 12
_CHILD, _NOT_WHITE, _SUNGLASSES = 1.5, 1.6, 2.5
_BY_YAW = (0.25, 0.9), (1, 4)


@dataclass(frozen=True)
class TrainingSet:
    """`parts` hold aligned BGR faces of `SOURCE_SIZE`, and `table` has a `FACE` for each to train on.

    The first part is labelled. `rows` and `held_out` are its faces for training and for validation.
    """

    parts: Sequence[Crops]
    table: Array
    rows: Array
    held_out: Array

    def faces(self, rows: Array) -> Pixels:
        """The first part's crops as the engine makes them, without the margin."""
        return self.parts[0].pixels[rows, _INNER, _INNER]

    def source(self, row: int) -> Pixels:
        """The face in a row of `table`."""
        return np.asarray(self.parts[self.table["part"][row]].pixels[self.table["place"][row]])


def is_held_out(people: Array) -> Array:
    return np.asarray(people % _HELD_OUT == _HELD_OUT - 1)


def load(
    pictures: Sequence[datasets.Labelled],
    people: Array,
    utkface: Path | None,
    scenes: Sets | None,
    detector: Path | None,
) -> TrainingSet:
    """`people` numbers the person in each picture. The other faces have no labels, and serve distillation."""
    parts = [Aligner(SOURCE_SIZE, MARGIN, detector=detector).cached([picture.path for picture in pictures])]
    kept_out = is_held_out(people)
    rows, held_out = (np.flatnonzero(part & parts[0].found) for part in (~kept_out, kept_out))
    table = [_listed(parts, people, 1)[rows]]
    if utkface:
        portraits = datasets.utkface(utkface)[0]
        aligner = Aligner(SOURCE_SIZE, MARGIN, UTKFACE_PADDING, detector)
        parts.append(aligner.cached([portrait.path for portrait in portraits]))
        weights = [_CHILD ** (p.age <= _OLDEST_CHILD) * _NOT_WHITE ** (p.group > 0) for p in portraits]
        table.append(_listed(parts, UNLABELLED, np.array(weights))[parts[-1].found])
    if scenes and (part := _cut_out(scenes)):
        parts.append(part)
        table.append(_listed(parts, UNLABELLED, 1))
    return TrainingSet(parts, np.concatenate(table), rows, held_out)


def _listed(parts: Sequence[Crops], people: Array | int, weights: Array | float) -> Array:
    """A `FACE` for each crop of the last part."""
    crops = parts[-1]
    faces = np.zeros(len(crops.yaws), FACE)
    faces["part"], faces["place"] = len(parts) - 1, np.arange(len(faces))
    faces["person"], faces["yaw"] = people, crops.yaws
    covered = np.array([sunglasses.worn(crop[_INNER, _INNER]) for crop in crops.pixels])
    faces["weight"] = weights * np.interp(abs(crops.yaws), *_BY_YAW) * _SUNGLASSES**covered
    return faces


def _cut_out(scenes: Sets) -> Crops | None:
    """Every face that is certain, has landmarks and is large enough."""
    crops, yaws = [], []
    for picture, faces in scenes:
        usable = (faces["truth"] == 1) & (faces["size"][:, 0] >= _NARROWEST)
        for marks in faces["landmarks"][usable & np.isfinite(faces["landmarks"]).all(1)]:
            landmarks = np.stack([marks.real, marks.imag], 1)
            crops.append(alignment.crop(picture, landmarks, SOURCE_SIZE, MARGIN))
            yaws.append(alignment.signed_yaw(landmarks))
    return Crops(np.array(crops), np.array(yaws), checkpoint.digest(np.array(yaws))) if crops else None
