"""Changes to uint8 BGR pixels, of which simulated cameras, prints and screens are made."""

from functools import cache

import cv2
import numpy as np

from facewire.types import Array

_LEVELS = np.arange(256)[:, None] / 255
_LUMA = np.array([0.114, 0.587, 0.299])


def toned(
    pixels: Array, gamma: Array | float, curve: float, black: Array | float, white: Array | float
) -> Array:
    """Gamma, an S-curve, and then new black and white levels. Each but the curve may be one a channel."""
    levels = _LEVELS ** (gamma * np.ones(3))
    levels = levels + curve * levels * (1 - levels) * (2 * levels - 1)
    return cv2.LUT(pixels, (black + (white - black) * levels).clip(0, 255).round().astype(np.uint8)[None])


def mixed(pixels: Array, saturation: float, crosstalk: float, random: np.random.Generator) -> Array:
    """Other saturation and hues. Greys stay as they are."""
    leak = random.normal(0, crosstalk, (3, 3))
    leak -= leak.mean(axis=1, keepdims=True)
    return cv2.transform(pixels, saturation * np.eye(3) + (1 - saturation) * _LUMA + leak)


def spread(coarse: Array, like: Array) -> Array:
    """A few values from 0 to 255, with one or three channels, as a smooth picture of the same size."""
    cells = np.broadcast_to(coarse.clip(0, 255), (*coarse.shape[:2], 3)).astype(np.uint8)
    smooth = cv2.resize(np.ascontiguousarray(cells), (48, 48), interpolation=cv2.INTER_CUBIC)
    return cv2.resize(smooth, like.shape[1::-1])


def shaded(pixels: Array, depth: float, random: np.random.Generator) -> Array:
    """In uneven light, whose colour varies a little too."""
    cells = int(random.integers(2, 5))
    gains = 1 + depth * (random.normal(0, 1, (cells, cells, 1)) + random.normal(0, 0.2, (cells, cells, 3)))
    return cv2.multiply(pixels, spread(128 * gains.clip(0.3), pixels), scale=1 / 128)


def veiled(pixels: Array, light: Array) -> Array:
    """With `light` added, as a reflection adds it: most to the shadows."""
    return cv2.bitwise_not(cv2.multiply(cv2.bitwise_not(pixels), cv2.bitwise_not(light), scale=1 / 255))


def blurred(pixels: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(pixels, (2 * int(2 * sigma + 0.8) + 1,) * 2, sigma)


def sharpened(pixels: Array, sigma: float, amount: float) -> Array:
    return cv2.addWeighted(pixels, 1 + amount, blurred(pixels, sigma), -amount, 0)


def grainy(pixels: Array, sigma: float, grain: float, random: np.random.Generator) -> Array:
    """With noise, grey or coloured, whose specks are `grain` pixels wide."""
    height, width = pixels.shape[:2]
    bank = _noise(int(random.integers(3)))
    rows, columns = (min(int(length / grain) + 1, len(bank) - 1) for length in (height, width))
    top, left = random.integers([len(bank) - rows, len(bank) - columns])
    noise = cv2.resize(bank[top : top + rows, left : left + columns], (width, height))
    return cv2.addWeighted(pixels, 1, noise, sigma / 32, -4 * sigma)


@cache
def _noise(colourfulness: int) -> Array:
    """Its mean is 128 and its deviation about 32."""
    random, share = np.random.default_rng(colourfulness), (0, 0.4, 0.8)[colourfulness]
    grey, colour = (random.standard_normal((768, 768, channels), np.float32) for channels in (1, 3))
    return np.asarray((128.5 + 32 * ((1 - share**2) ** 0.5 * grey + share * colour)).clip(0, 255), np.uint8)


def compressed(pixels: Array, quality: int) -> Array:
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
