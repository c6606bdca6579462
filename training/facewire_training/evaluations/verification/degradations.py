"""Degradations of a 250×250 portrait: blur, darkness, noise and occlusion."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from facewire import Face
from facewire.imaging import decoding
from facewire.types import Array, Floats, Pixels

type Degradation = Callable[[Pixels, Floats, np.random.Generator], Array]
"""From BGR pixels and the face's landmarks to pixels of any range."""


def _blurred(sigma: float) -> Degradation:
    return lambda pixels, _landmarks, _random: cv2.GaussianBlur(pixels, (0, 0), sigma)


def _noisy(light: float, sigma: float) -> Degradation:
    return lambda pixels, _, random: pixels * light + random.normal(0, sigma, pixels.shape)


def _occluded(part: str, colour: tuple[int, int, int]) -> Degradation:
    def cover(pixels: Pixels, landmarks: Floats, _: np.random.Generator) -> Array:
        eyes, (x, nose) = landmarks[:2, 1].mean(), landmarks[2]
        y, reach = round((eyes + nose) / 2), round(1.1 * float(np.ptp(landmarks[:, 0])))
        left, right = max(round(x) - reach, 0), round(x) + reach
        covered = pixels.copy()
        places = {
            "lower": np.s_[y : y + 2 * reach, left:right],
            "upper": np.s_[max(y - reach, 0) : y, left:right],
            "side": np.s_[:, round(x) :],
        }
        covered[places[part]] = colour
        return covered

    return cover


def _shaken(length: int) -> Degradation:
    return lambda pixels, _landmarks, _random: cv2.blur(pixels, (length, 1))


def _shrunk(share: float) -> Degradation:
    return lambda pixels, *_: cv2.resize(pixels, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)


DEGRADATIONS: dict[str, Degradation] = {
    "blurred, σ = 3": _blurred(3),
    "blurred, σ = 6": _blurred(6),
    "dark": _noisy(0.08, 2),
    "noisy": _noisy(1, 50),
    "masked": _occluded("lower", (230, 200, 160)),
    "eyes covered": _occluded("upper", (20, 20, 20)),
    "one side covered": _occluded("side", (128, 128, 128)),
}

MILD_DEGRADATIONS: dict[str, Degradation] = {
    "blurred, σ = 2": _blurred(2),
    "motion blur, 11 pixels": _shaken(11),
    "a quarter of the light": _noisy(0.25, 0),
    "a third of the size": _shrunk(1 / 3),
}


def degraded(degrade: Degradation, path: Path, face: Face, random: np.random.Generator) -> bytes:
    """The picture at `path`, which shows `face`, as a degraded JPEG."""
    return to_jpeg(degrade(read(path), np.array(face.landmarks), random))


def read(path: Path) -> Pixels:
    return decoding.decode(path.read_bytes()).reduced()


def to_jpeg(pixels: Array) -> bytes:
    return cv2.imencode(".jpg", pixels.clip(0, 255).astype(np.uint8))[1].tobytes()
