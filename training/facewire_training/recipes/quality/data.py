"""Faces degraded by a known amount, and non-faces."""

import cmath
import math
from typing import cast

import cv2
import numpy as np

from facewire import FacewireError, Reason
from facewire.imaging import alignment
from facewire.imaging.alignment import CROP_SIZE
from facewire.types import Array, Pixels
from facewire_training.kit import augment
from facewire_training.kit.augment import between
from facewire_training.kit.scenes import Sets

_MOST_TRIES = 2000
# The share of a face that counts as lost, by the blur's σ in the crop's pixels, by the noise as a share of
# the face's contrast, and by how much of the features is occluded.
_BLUR = (1.8, 5, 10), (0, 0.5, 1)
_NOISE = (0.2, 1, 3), (0, 0.4, 1)
_OCCLUSION = (0.15, 0.5, 0.75, 1), (0, 0.45, 0.55, 1)

_ACROSS = np.arange(CROP_SIZE) / CROP_SIZE
_FEATURES = sum(
    weight * np.exp(-((_ACROSS - x) ** 2 + (_ACROSS[:, None] - y) ** 2) / (2 * 0.07**2))
    for (x, y), weight in zip(alignment.TEMPLATE, (0.32, 0.32, 0.16, 0.1, 0.1), strict=True)
)


def example(sets: Sets, random: np.random.Generator) -> tuple[Pixels, bool, float]:
    """A crop, whether it is of a face, and how much of that is lost."""
    face = random.random() < 0.7
    crop, sigma = _face(sets, random) if face else (_non_face(sets, random), 0.0)
    if random.random() < 0.4:
        crop = augment.recoloured(crop, random)
    losses = []
    if face and random.random() < 0.25:
        crop, occluded = _occluded(crop, _non_face(sets, random), random)
        losses.append(np.interp(occluded, *_OCCLUSION))
    if (chance := random.random()) < 0.2:
        across = between(1, 9, random)
        down = across * (random.uniform(0.3, 1) if random.random() < 0.3 else 1)
        crop = cast(Pixels, cv2.GaussianBlur(crop, (0, 0), across, sigmaY=down))
        sigma = math.hypot(sigma, (across + down) / 2)
    elif chance < 0.45:
        side = round(between(7.5, 48, random))
        crop = augment.coarse(crop, side, random, int(random.choice([cv2.INTER_CUBIC, cv2.INTER_LINEAR])))
        sigma = math.hypot(sigma, _blur_of(side))
    if random.random() < 0.2:
        crop, noise = _noisy(crop, random)
        losses.append(np.interp(noise, *_NOISE))
    return crop, face, 1 - math.prod(1 - float(loss) for loss in (*losses, np.interp(sigma, *_BLUR)))


def _blur_of(side: float) -> float:
    return 0.45 * CROP_SIZE / side


def _face(sets: Sets, random: np.random.Generator) -> tuple[Pixels, float]:
    """Mostly aligned, and sometimes as loosely or tightly cropped as people do it. With its own blur."""
    for _ in range(_MOST_TRIES):
        picture, faces = sets.pick(random)
        faces = faces[
            (faces["truth"] == 1) & np.isfinite(faces["landmarks"][:, 0]) & (faces["size"][:, 0] > 36)
        ]
        if len(faces):
            break
    else:
        raise FacewireError(Reason.NO_FACE, "Too few of the pictures show a face over 36 pixels wide.")
    centre, side = alignment.placement(random.choice(faces)["landmarks"].tolist())
    blur, loose = _blur_of(abs(side)), random.random() < 0.2
    x, y, turn = random.normal(0, (0.06, 0.06, 0.12) if loose else (0.015, 0.015, 0.03))
    zoom = between(0.75, 2, random) if loose else random.normal(1, 0.04)
    crop = alignment.cut(picture, centre + complex(x, y) * side, side * cmath.rect(zoom, turn), CROP_SIZE)
    return crop, blur


def _non_face(sets: Sets, random: np.random.Generator) -> Pixels:
    """A part of a picture that is clear of its faces, or else anything from a flat colour to noise."""
    for _ in range(4 if random.random() < 0.85 else 0):
        picture, faces = sets.pick(random)
        side = min(picture.width, picture.height) * between(0.1, 1, random)
        centre = complex(
            *(random.uniform(side / 2, whole - side / 2) for whole in (picture.width, picture.height))
        )
        widths = faces["size"][:, 0]
        if ((abs(faces["centre"] - centre) > side / 2 + widths / 4) | (widths < side / 6)).all():
            return alignment.cut(picture, centre, side, CROP_SIZE)
    shape = round(between(1, CROP_SIZE, random)), round(between(1, CROP_SIZE, random)), random.choice([1, 3])
    blotches = random.uniform(0, 255, 3) + random.normal(0, between(2, 120, random), shape)
    return alignment.resize(blotches.clip(0, 255).astype(np.uint8), CROP_SIZE, CROP_SIZE)


def _occluded(crop: Pixels, occluder: Pixels, random: np.random.Generator) -> tuple[Pixels, float]:
    """By a straight edge, a bar or a blob; and the share of the features that it hides."""
    mask = np.zeros(crop.shape[:2], np.uint8)
    turn = 90.0 * int(random.integers(4)) + (random.normal(0, 15) if random.random() < 0.5 else 0)
    if random.random() < 0.55:
        centre = (1 + 1.2j) * CROP_SIZE / 2 + cmath.rect(
            CROP_SIZE * random.uniform(0.85, 1.25), math.radians(turn)
        )
        box = (centre.real, centre.imag), (2 * CROP_SIZE, 2 * CROP_SIZE), turn
    else:
        box = (
            tuple(random.uniform(0.15, 0.9, 2) * CROP_SIZE),
            tuple(random.uniform((25, 50), (65, 130))),
            turn,
        )
    if random.random() < 0.75:
        cv2.fillConvexPoly(mask, cv2.boxPoints(box).astype(np.int32), 1)
    else:
        cv2.ellipse(mask, box, 1, cv2.FILLED)
    if (chance := random.random()) < 0.55:
        grey = random.choice([0, 128, 255, int(random.integers(256))])
        occluder = np.full_like(crop, grey if chance < 0.35 else random.integers(256, size=3))
    return cast(Pixels, cv2.copyTo(occluder, mask, crop.copy())), float(np.average(mask, weights=_FEATURES))


def _noisy(crop: Pixels, random: np.random.Generator) -> tuple[Pixels, float]:
    """Perhaps dark too; and the noise as a share of the contrast."""
    light = between(0.02, 0.6, random) if random.random() < 0.5 else 1
    sigma = between(3, 90, random) * light**0.8 if random.random() < 0.8 else 0
    noise = random.standard_normal((*crop.shape[:2], random.choice([1, 3])), np.float32) * sigma
    contrast = light * crop[24:100:4, 24:88:4, 1].std() + 0.1
    noisy: Array = (crop * np.float32(light) + noise).round().clip(0, 255).astype(np.uint8)
    return augment.coarse(noisy, round(CROP_SIZE * random.uniform(0.8, 1.3)), random), math.hypot(
        sigma, 1
    ) / contrast
