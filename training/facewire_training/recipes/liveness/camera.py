"""A simulated camera. People and attacks pass through the same one, so its faults say nothing of which."""

import cv2
import numpy as np
from PIL import Image

from facewire.types import Array
from facewire_training.kit.augment import between
from facewire_training.recipes.liveness import effects


def filmed(pixels: Array, poor: bool, random: np.random.Generator) -> Array:
    """By a good camera, or by a `poor` one such as a webcam whose video is compressed."""
    pixels = _exposed(pixels, 1 if poor else 0.4, random)
    if not poor:
        if random.random() < 0.3:
            pixels = effects.sharpened(pixels, random.uniform(0.6, 1.5), random.uniform(0.2, 0.9))
        if random.random() < 0.2:
            pixels = effects.grainy(pixels, between(1, 4, random), between(1, 2, random), random)
        return effects.compressed(pixels, int(random.integers(70, 98))) if random.random() < 0.3 else pixels
    pixels = _softened(pixels, random)
    if random.random() < 0.5:
        pixels = effects.grainy(pixels, between(1.5, 9, random), between(1, 2.5, random), random)
    if random.random() < 0.25:  # Noise reduction, which leaves skin flat.
        pixels = cv2.medianBlur(pixels, 3)
    if random.random() < 0.35:
        pixels = effects.sharpened(pixels, random.uniform(0.7, 2), random.uniform(0.3, 1.3))
    return _encoded(pixels, random)


def _exposed(pixels: Array, error: float, random: np.random.Generator) -> Array:
    if random.random() < 0.3 * error:
        pixels = effects.shaded(pixels, random.uniform(0.05, 0.2), random)
    grey = random.random() < 0.03
    pixels = effects.mixed(pixels, np.exp(random.normal(-0.1, 0.22) * error), 0.02 * error, random)
    warmth, tint, gain, gamma, curve, black = random.normal(0, (0.06, 0.025, 0.2, 0.17, 0.3, 9)) * error
    white = 255 * np.exp(gain - 0.08 * error + np.array([-warmth, tint, warmth]))
    pixels = effects.toned(pixels, np.exp(gamma), curve, black + 2 * error, white)
    return effects.mixed(pixels, 0, 0, random) if grey else pixels


def _softened(pixels: Array, random: np.random.Generator) -> Array:
    draw = random.random()
    if draw < 0.35:
        return effects.blurred(pixels, between(0.4, 1.4, random))
    if draw < 0.47:  # Motion.
        path = np.zeros((7, 7), np.float32)
        x, y = random.integers(-3, 4, 2).tolist()
        cv2.line(path, (3 - x, 3 - y), (3 + x, 3 + y), (1,))
        return cv2.filter2D(pixels, -1, path / path.sum())
    return pixels


def _encoded(pixels: Array, random: np.random.Generator) -> Array:
    draw = random.random()
    if draw < 0.8:
        pixels = effects.compressed(pixels, int(random.integers(25, 92)))
    if draw < 0.25:  # Video codecs smooth the edges of their blocks.
        return effects.blurred(pixels, random.uniform(0.5, 0.8))
    if 0.72 < draw < 0.86:
        return _in_few_colours(pixels, random)
    return pixels


def _in_few_colours(pixels: Array, random: np.random.Generator) -> Array:
    """As in a GIF: banded, or dithered."""
    picture = Image.fromarray(pixels)
    palette = picture.resize((32, 32), Image.Resampling.NEAREST).quantize(int(between(32, 200, random)))
    dither = Image.Dither.FLOYDSTEINBERG if random.random() < 0.5 else Image.Dither.NONE
    return np.array(picture.quantize(palette=palette, dither=dither).convert("RGB"))
