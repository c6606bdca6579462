"""The faces that the age network learns from, and their augmentation."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facewire import FacewireError, Reason
from facewire.types import Pixels
from facewire_training import datasets
from facewire_training.kit import augment
from facewire_training.kit.crops import UTKFACE_PADDING
from facewire_training.recipes.age.network import LEFT, SIDE, TOP

_TIGHT = 0.12
"""The share shown as if cropped from forehead to chin, as faces sent with `aligned=True` often are."""


@dataclass(frozen=True)
class Source:
    paths: list[Path]
    ages: list[int]
    padding: int
    credit: str
    terms: str


def load(folder: Path) -> Source:
    if any(folder.glob("*_*_*_*.jpg")):
        portraits = datasets.utkface(folder)[0]
        return Source(
            [portrait.path for portrait in portraits],
            [portrait.age for portrait in portraits],
            UTKFACE_PADDING,
            "UTKFace (Zhang, Song and Qi 2017), aligned and cropped, without repeats or the test part.",
            "UTKFace is for non-commercial research only. For any other use, retrain on your own data.",
        )
    pictures = datasets.labelled(folder)
    if odd := next((picture.label for picture in pictures if not picture.label.isdecimal()), None):
        raise FacewireError(
            Reason.INVALID_ARGUMENT, f"The subfolder {odd!r} is not named by an age in years."
        )
    return Source(
        [picture.path for picture in pictures],
        [int(picture.label) for picture in pictures],
        0,
        f"The folder `{folder.resolve().name}`.",
        "Those of the pictures that it was trained on.",
    )


def augmented_window(crop: Pixels, random: np.random.Generator) -> Pixels:
    centre, side = complex(LEFT + SIDE / 2, TOP + SIDE / 2), float(SIDE)
    if random.random() < _TIGHT:
        shrink = SIDE / len(crop)
        centre, side = complex(LEFT, TOP) + centre * shrink, side * shrink
    return augment.degraded(augment.jittered(crop, centre, side, SIDE, random), random)
