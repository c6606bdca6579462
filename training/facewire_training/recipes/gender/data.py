"""The faces that the gender network learns from, and how often each is drawn."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facewire import FacewireError, Reason
from facewire.imaging import alignment, folders
from facewire.types import Array, Pixels
from facewire_training import datasets
from facewire_training.kit.crops import UTKFACE_PADDING, Aligner, Crops

LABELS = ("male", "female")

_HELD_OUT = 10
"""One person in this many is kept from training, to choose settings and to calibrate on."""

_GROWN_UP = 16


@dataclass(frozen=True)
class Source:
    """One row a picture. `labels` index `LABELS`, and are −1 where there is none; `ages` may be NaN.

    `share` weighs the source against the others in a batch.
    """

    name: str
    credit: str
    crops: Crops
    labels: Array
    people: Array
    ages: Array
    share: float
    validates: bool = True

    @property
    def held_out(self) -> Array:
        return np.flatnonzero(self.crops.found & self._is_held_out)

    @property
    def training(self) -> Array:
        return np.flatnonzero(self.crops.found & ~self._is_held_out)

    @property
    def _is_held_out(self) -> Array:
        return np.asarray((self.people % _HELD_OUT == _HELD_OUT - 1) & self.validates)

    @property
    def youth(self) -> Array:
        """From 1 for a baby to 0 for anyone grown up, or of unknown age."""
        return np.asarray(np.clip(1 - np.nan_to_num(self.ages, nan=_GROWN_UP) / _GROWN_UP, 0, 1) ** 2)

    def faces(self, rows: Array | slice) -> Pixels:
        """The embedder's crops, without any margin."""
        margin = (self.crops.pixels.shape[1] - alignment.CROP_SIZE) // 2
        return self.crops.pixels[
            rows, margin : margin + alignment.CROP_SIZE, margin : margin + alignment.CROP_SIZE
        ]

    def weights(self, rows: Array) -> Array:
        """Sums to 1. Women and men weigh the same, and a person by the root of their number of pictures."""
        labels, people = self.labels[rows], self.people[rows]
        weights = np.bincount(people)[people] ** -0.5
        weights /= np.bincount(labels, weights)[labels]
        return np.asarray(weights / weights.sum())


def main_source(folder: Path, detector: Path | None) -> Source:
    """UTKFace's training part, or a folder with the subfolders `female` and `male`."""
    if any(folder.glob("*_*_*_*.jpg")):
        portraits = datasets.utkface(folder)[0]
        return Source(
            "UTKFace",
            "Zhang, Song and Qi 2017; without repeats or the test part; for non-commercial research only",
            Aligner(padding=UTKFACE_PADDING, detector=detector).cached([each.path for each in portraits]),
            np.array([each.gender for each in portraits]),
            np.arange(len(portraits)),
            np.array([each.age for each in portraits], float),
            share=0.5,
        )
    pictures = datasets.labelled(folder)
    if (names := {picture.label for picture in pictures}) != set(LABELS):
        message = f"{folder} must have the subfolders female and male, not {', '.join(sorted(names))}."
        raise FacewireError(Reason.INVALID_ARGUMENT, message)
    return _labelled(folder.resolve().name, "a folder", pictures, np.arange(len(pictures)), 0.5, detector)


def lfw_source(folder: Path, lists: Path, detector: Path | None) -> Source:
    pictures = datasets.lfw_genders(folder, lists)[0]
    credit = "Huang et al. 2007, labelled by Afifi and Abdelhamed 2017; names A to H; for research"
    people = _numbered([picture.path.parent.name for picture in pictures])
    return _labelled("LFW", credit, pictures, people, 0.1, detector)


def unlabelled_source(folder: Path, detector: Path | None) -> Source:
    """Any pictures. Those named `PERSON_N`, with numbers for both, are taken to show one person."""
    paths = folders.pictures([folder])
    people = [
        str(path.with_name(numbers[1]) if (numbers := re.fullmatch(r"(\d+)_\d+", path.stem)) else path)
        for path in paths
    ]
    # The margin keeps moved and shrunken faces from showing a black edge.
    crops = Aligner(alignment.CROP_SIZE * 3 // 2, 0.25, detector=detector).cached(paths)
    none = np.full(len(paths), -1)
    name = folder.resolve().name
    return Source(name, "model-labelled", crops, none, _numbered(people), none * np.nan, 0.4, validates=False)


def _labelled(
    name: str,
    credit: str,
    pictures: Sequence[datasets.Labelled],
    people: Array,
    share: float,
    detector: Path | None,
) -> Source:
    crops = Aligner(detector=detector).cached([picture.path for picture in pictures])
    labels = np.array([LABELS.index(picture.label) for picture in pictures])
    return Source(name, credit, crops, labels, people, np.full(len(pictures), np.nan), share)


def _numbered(names: Sequence[str]) -> Array:
    return np.unique(names, return_inverse=True)[1]
