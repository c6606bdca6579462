"""What paper or a screen does to the picture on it. `side` is the size of the face's crop, in pixels."""

import cmath

import cv2
import numpy as np

from facewire.types import Array
from facewire_training.kit.augment import between
from facewire_training.recipes.liveness import effects


def printed(pixels: Array, side: float, room: Array, random: np.random.Generator) -> Array:
    """Ink has no deep black and few colours, and paper has grain, bends and may be glossy."""
    pixels = _reproduced(pixels, side, random)
    pixels = effects.mixed(pixels, between(0.45, 1.35, random) * (random.random() > 0.04), 0.06, random)
    black = random.uniform(8, 65) * np.exp(random.normal(0, 0.14, 3))
    white = random.uniform(165, 265) * np.exp(random.normal(0, 0.04, 3))
    gamma = np.exp(random.normal(0, 0.25) + random.normal(0, 0.07, 3))
    pixels = effects.toned(pixels, 1, 0, -random.uniform(0, 45), 255 + random.uniform(0, 50))
    pixels = effects.toned(pixels, gamma, random.uniform(-0.3, 0.9), black, white)
    if random.random() < 0.5:
        pixels = effects.grainy(pixels, between(1.5, 8, random), between(1, 2.5, random), random)
    if random.random() < 0.25:
        pixels = _banded(pixels, random)
    if random.random() < 0.12:  # A halftone screen beats with the sensor too.
        pixels = _with_moire(pixels, between(2.2, 4.5, random), between(0.02, 0.09, random), random)
    if random.random() < 0.2:
        pixels = _creased(pixels, side, random)
    if random.random() < 0.6:
        pixels = effects.shaded(pixels, random.uniform(0.04, 0.2), random)
    if random.random() < 0.12:
        pixels = _reflecting(pixels, room, random)
    return _with_glare(pixels, side, random) if random.random() < 0.45 else pixels


def displayed(pixels: Array, side: float, room: Array, random: np.random.Generator) -> Array:
    """A screen glows, often too bright and too blue for the camera, has a grid, and mirrors the room."""
    pixels = _reproduced(pixels, side, random)
    pixels = effects.mixed(pixels, between(0.6, 1.6, random), 0.06, random)
    cold = random.normal(0.07, 0.08) * np.array([1, random.uniform(-0.2, 0.6), -1])
    black = random.uniform(-20, 55) * np.exp(3 * cold + random.normal(0, 0.12, 3))
    gamma = np.exp(random.normal(-0.05, 0.3) - cold * random.uniform(0, 1.5))
    white = between(200, 350, random) * np.exp(cold)
    pixels = effects.toned(pixels, gamma, random.uniform(-0.1, 1), black, white)
    if random.random() < 0.25:  # Bright parts bloom.
        halo = cv2.resize(cv2.resize(pixels, (24, 24)), pixels.shape[1::-1], interpolation=cv2.INTER_LINEAR)
        pixels = effects.veiled(pixels, cv2.convertScaleAbs(halo, alpha=random.uniform(0.1, 0.45)))
    if random.random() < 0.5:
        pixels = _with_moire(pixels, between(2.2, 18, random), between(0.02, 0.14, random), random)
    if random.random() < 0.25:  # The grid itself.
        pixels = _with_moire(pixels, between(2, 3.6, random), between(0.03, 0.14, random), random)
    if random.random() < 0.12:  # The backlight flickers while the sensor is read.
        pixels = _with_moire(pixels, side * between(0.15, 0.9, random), between(0.03, 0.12, random), random)
    if random.random() < 0.4:
        pixels = effects.shaded(pixels, random.uniform(0.04, 0.15), random)
    if random.random() < 0.4:
        pixels = _reflecting(pixels, room, random)
    return _with_glare(pixels, side, random) if random.random() < 0.4 else pixels


def _reproduced(pixels: Array, side: float, random: np.random.Generator) -> Array:
    if random.random() < 0.6:
        pixels = effects.blurred(pixels, max(side * between(0.004, 0.016, random), 0.4))
    if random.random() < 0.35:
        pixels = effects.sharpened(pixels, side * between(0.01, 0.025, random), random.uniform(0.4, 1.6))
    return pixels


def _scaled(pixels: Array, gains: Array) -> Array:
    """`gains` is uint8, and 128 stands for 1."""
    return cv2.multiply(pixels, gains, scale=1 / 128)


def _with_moire(pixels: Array, period: float, depth: float, random: np.random.Generator) -> Array:
    """Curved fringes, grey or in colours, in one direction or two. `period` is in pixels."""
    height, width = pixels.shape[:2]
    angle = random.integers(2) * np.pi / 2 + random.normal(0, random.choice([0.06, 0.8]))
    for turn in (0, np.pi / 2)[: random.integers(1, 3)]:
        bends = random.normal(0, between(0.02, 0.6, random) * width / period / 8, (3, 3)).astype(np.float32)
        cycles: Array = cv2.resize(bends, (width, height), interpolation=cv2.INTER_CUBIC)
        wave = cmath.rect(1 / period, angle + turn)
        cycles += np.arange(width, dtype=np.float32) * wave.real
        cycles += np.arange(height, dtype=np.float32)[:, None] * wave.imag
        phases = (cycles * 256).astype(np.int32).astype(np.uint8)
        lag = random.choice([0, 0.5, 2.1]) * random.permutation(3)
        table = 128.5 + 128 * depth * np.sin(np.arange(256)[:, None] * np.pi / 128 + lag)
        pixels = _scaled(
            pixels, cv2.LUT(cv2.cvtColor(phases, cv2.COLOR_GRAY2BGR), table.astype(np.uint8)[None])
        )
    return pixels


def _banded(pixels: Array, random: np.random.Generator) -> Array:
    """A printer's streaks."""
    count = int(len(pixels) / between(1, 6, random))
    gains = (
        128.5 + random.normal(0, between(1.5, 6, random), (count, 1, 1)) + random.normal(0, 1, (count, 1, 3))
    )
    streaks = gains.astype(np.uint8).reshape((count, 1, 3) if random.random() < 0.5 else (1, count, 3))
    return _scaled(pixels, cv2.resize(streaks, pixels.shape[1::-1]))


def _across(pixels: Array, side: float, random: np.random.Generator) -> tuple[Array, Array]:
    """Coarse coordinates in sides, across and along a random line that passes near the middle."""
    height, width = pixels.shape[:2]
    places = np.linspace(-0.5, 0.5, 48) * width + 1j * np.linspace(-0.5, 0.5, 48)[:, None] * height
    turned = (places / side + complex(*random.normal(0, 0.4, 2))) * cmath.rect(1, random.uniform(0, np.pi))
    return turned.real[..., None], turned.imag[..., None]


def _creased(pixels: Array, side: float, random: np.random.Generator) -> Array:
    across, _ = _across(pixels, side, random)
    fold = np.sign(across) * np.exp(-abs(across) / random.uniform(0.15, 1))
    return _scaled(pixels, effects.spread(128 + random.uniform(6, 24) * fold, pixels))


def _with_glare(pixels: Array, side: float, random: np.random.Generator) -> Array:
    """A lamp or a window: a spot, a streak or a wide sheen."""
    across, along = _across(pixels, side, random)
    distance = (across / between(0.06, 0.7, random)) ** 2 + (along / between(0.2, 2.5, random)) ** 2
    colour = random.uniform(35, 200) * np.exp(random.normal([0.04, 0, -0.04], 0.06))
    return effects.veiled(
        pixels, effects.spread(colour * np.exp(-(distance ** random.uniform(0.7, 2))), pixels)
    )


def _reflecting(pixels: Array, room: Array, random: np.random.Generator) -> Array:
    side = int(between(12, 120, random))
    seen = cv2.resize(cv2.flip(room, 1), (side, side))
    seen = effects.toned(seen, random.uniform(1, 3), 0, 0, random.uniform(25, 110))
    return effects.veiled(pixels, cv2.resize(seen, pixels.shape[1::-1]))
