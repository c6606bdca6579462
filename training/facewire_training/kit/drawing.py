"""What is drawn on an aligned crop: masks, sunglasses, hands and face-like things. Places are in pixels."""

import cmath
from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from facewire.imaging import alignment
from facewire.imaging.alignment import CROP_SIZE
from facewire.types import Array, Pixels
from facewire_training.kit.augment import between

_MARKS = alignment.points(alignment.TEMPLATE * CROP_SIZE)
_EYES, _NOSE, _MOUTH = _MARKS[:2], _MARKS[2], (_MARKS[3] + _MARKS[4]) / 2
_WITH_CHIN = 128
_MASK_COLOURS = (245, 245, 245), (235, 205, 150), (200, 210, 150), (30, 30, 30)


def occluded(crop: Pixels, texture: Pixels, random: np.random.Generator) -> Pixels:
    """With an eye, the mouth or more of it hidden. `texture` is a crop that shows no face."""
    shape = np.zeros(crop.shape[:2], np.uint8)
    kind = (_mask, _sunglasses, _hand, _block, _half)[random.choice(5, p=(0.15, 0.12, 0.3, 0.28, 0.15))]
    kind(shape, random)
    if kind is _hand or (kind in (_block, _half) and random.random() < 0.25):
        paint = _shaded(_skin(crop, random), random)
    elif kind is _sunglasses:
        paint = _shaded(random.uniform(0, 45) + random.uniform(0, 20, 3), random)
    elif random.random() < 0.25:
        paint = texture
    else:
        grey = np.full(3, random.choice([10, 128, 240, random.uniform(0, 255)]))
        paint = _shaded(grey if random.random() < 0.5 else random.uniform(0, 255, 3), random)
    # Darker values of the shape are creases and the gaps between fingers.
    paint = cast(Pixels, cv2.multiply(paint, cv2.merge([shape] * 3), scale=1 / 255))
    cover = cv2.GaussianBlur((shape > 0).astype(np.float32), (3, 3), random.uniform(0.2, 1))
    cover = cover * (random.uniform(0.85, 1) if kind is _sunglasses else 1)
    covered = cast(Pixels, cv2.blendLinear(paint, crop, cover, 1 - cover))
    if kind is not _half:
        return covered
    # A detector centres on the half that it sees.
    shift = np.array([[1, 0, random.uniform(0, 20)], [0, 1, 0]])
    covered = cast(Pixels, cv2.warpAffine(covered, shift, shape.shape, borderMode=cv2.BORDER_REFLECT))
    return cast(Pixels, cv2.flip(covered, 1)) if random.random() < 0.5 else covered


def masked(pixels: Pixels, landmarks: Sequence[complex], random: np.random.Generator) -> Pixels:
    """A whole picture, with a mask on the face that has these landmarks."""
    shape = np.zeros((_WITH_CHIN, CROP_SIZE), np.uint8)
    _mask(shape, random)
    for side in (-1, 1) if random.random() < 0.6 else ():
        _line(shape, _MOUTH + 28 * side - 12j, _MOUTH + 44 * side - 36j, 255, 2)
    colour = np.array(_MASK_COLOURS[random.integers(len(_MASK_COLOURS))]) * random.uniform(0.6, 1.05)
    paint = _shaded(colour if random.random() < 0.8 else random.uniform(0, 255, 3), random)
    paint = cast(
        Pixels, cv2.multiply(cv2.resize(paint, shape.shape[::-1]), cv2.merge([shape] * 3), scale=1 / 255)
    )
    centre, top = alignment.placement(landmarks)
    step, corner = top / CROP_SIZE, centre - top * (0.5 + 0.5j)
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    size = pixels.shape[1::-1]
    cover = cv2.warpAffine((shape > 0).astype(np.float32), matrix, size)[..., None]
    drawn = pixels * (1 - cover) + cv2.warpAffine(paint, matrix, size)
    return cast(Pixels, drawn.clip(0, 255).astype(np.uint8))


def lantern(background: Pixels, texture: Pixels, random: np.random.Generator) -> Pixels:
    """Something round with marks for eyes and a mouth, such as a carved pumpkin or a smiley."""
    body, holes = np.zeros((2, CROP_SIZE, CROP_SIZE), np.uint8)
    middle, (width, height) = _NOSE - 8j + complex(*random.normal(0, 3, 2)), random.uniform(80, 135, 2)
    _blob(body, middle, (width, height), 0, True)
    for share in (0.25, 0.55, 0.8) if random.random() < 0.5 else ():
        cv2.ellipse(body, (_xy(middle), (share * width, height), 0), random.uniform(170, 235), 2)
    corners = np.exp(2j * np.pi * np.linspace(0, 1, random.choice([3, 4, 16]), endpoint=False)) * -1j
    size, tall, wide = random.uniform(4, 14), random.uniform(2, 14), random.uniform(14, 36)
    across = np.linspace(-1, 1, 9)
    lip = _MOUTH + wide * across - 1j * random.uniform(-4, 14) * across**2
    teeth = 1j * random.choice([0, 5]) * (np.arange(9) % 2)
    mouth = np.concatenate([lip - 4j + teeth, (lip + 1j * tall * (1 - across**2))[::-1]])
    nose = _NOSE + corners * size * random.choice([0, 0.7])
    for outline in (*(eye + corners * size for eye in _EYES), nose, mouth):
        cv2.fillPoly(holes, [np.array([*map(_xy, outline)])], 1)
    orange = np.array([0.1, random.uniform(0.3, 0.85), 1]) * random.uniform(90, 255)
    paint = _shaded(orange if random.random() < 0.6 else random.uniform(0, 255, 3), random)
    paint = texture if random.random() < 0.2 else paint
    drawn = cv2.copyTo(cv2.multiply(paint, cv2.merge([body] * 3), scale=1 / 255), body, background.copy())
    drawn[holes > 0] = (
        (random.uniform(0, 160), 220, 255) if random.random() < 0.3 else random.uniform(0, 50, 3)
    )
    return cast(Pixels, cv2.GaussianBlur(drawn, (0, 0), random.uniform(0.4, 1.5)))


def _skin(crop: Pixels, random: np.random.Generator) -> Array:
    if random.random() < 0.6:
        return np.multiply(cv2.mean(crop[60:82, 34:78])[:3], random.uniform(0.8, 1.25))
    return np.multiply([random.uniform(0.5, 0.75), random.uniform(0.7, 0.82), 1], random.uniform(110, 245))


def _shaded(colour: Array, random: np.random.Generator) -> Pixels:
    cells = int(random.integers(2, 12))
    light = random.normal(1, random.choice([0, 0.04, 0.12]), (cells, cells, 1))
    return alignment.resize((light * colour).clip(0, 255).astype(np.uint8), CROP_SIZE, CROP_SIZE)


def _mask(shape: Pixels, random: np.random.Generator) -> None:
    top, half, droop = random.uniform(56, 76), random.uniform(30, 48), random.uniform(0, 12)
    chin, bottom = half * random.uniform(0.4, 1), random.uniform(106, 125)
    side = [complex(half, top + droop), complex(half, 95), complex(chin, bottom)]
    outline = [top * 1j, *side, *(-point.conjugate() for point in reversed(side))]
    middle = _NOSE.real + random.normal(0, 3)
    cv2.fillPoly(shape, [np.array([_xy(middle + point) for point in outline])], 255)
    for y in range(round(top + droop) + 8, 108, 10) if random.random() < 0.4 else ():
        _line(shape, complex(middle - chin, y), complex(middle + chin, y), 205, 1)


def _sunglasses(shape: Pixels, random: np.random.Generator) -> None:
    size, shift = (random.uniform(25, 38), random.uniform(17, 30)), complex(*random.normal((0, 1), 1.5))
    for eye in _EYES:
        _blob(shape, eye + shift, size, 0, random.random() < 0.8)
    _line(shape, 16 + 48j + shift, 96 + 48j + shift, 255, random.uniform(1, 4))


def _hand(shape: Pixels, random: np.random.Generator) -> None:
    """Its knuckles lie over the mouth or over an eye."""
    place = _MOUTH - 4j if random.random() < 0.6 else _EYES[random.integers(2)] + 3j
    place += complex(*random.normal(0, 4, 2))
    along = cmath.rect(random.uniform(0.8, 1.25), random.normal(-cmath.pi / 2, 1.1))
    thickness, gap = 12 * abs(along), random.uniform(120, 254)
    _line(shape, place - 30 * along, place - 100 * along, 255, 3 * thickness)
    _blob(shape, place - 18 * along, (4.8 * thickness, 4.2 * thickness), np.angle(along, True), True)
    spread = random.uniform(0, 5)
    for offset, length in zip((-1.5, -0.5, 0.5, 1.5), (26, 35, 38, 33), strict=True):
        base = place + (offset * 11j - 8) * along
        tip = base + (length * random.uniform(0.9, 1.2) + offset * spread * 1j) * along
        _line(shape, base + 6 * along, tip, gap, thickness + 1)
        _line(shape, base, tip, 255, thickness - 2)
    _line(shape, place + (16j - 32) * along, place + (36j - 8) * along, 255, thickness)


def _block(shape: Pixels, random: np.random.Generator) -> None:
    """Over both eyes, the mouth, one eye or the middle."""
    places: Sequence[tuple[complex, float, float]] = (
        (sum(_EYES) / 2 - 1j, 70, 20),
        (_MOUTH - 3j, 50, 32),
        (_EYES[random.integers(2)], 34, 34),
        (_NOSE, 48, 48),
    )
    place, width, height = places[int(random.integers(len(places)))]
    size = width * between(1, 1.8, random), height * between(1, 2.6, random)
    turn = random.normal(0, 12) * random.integers(2)
    _blob(shape, place + complex(*random.normal(0, 3, 2)), size, turn, random.random() < 0.4)


def _half(shape: Pixels, random: np.random.Generator) -> None:
    _blob(shape, _NOSE + 50 + random.normal(0, 4), (100, 200), random.normal(0, 6), False)


def _blob(shape: Pixels, centre: complex, size: tuple[float, float], degrees: float, oval: bool) -> None:
    box = (centre.real, centre.imag), size, float(degrees)
    if oval:
        cv2.ellipse(shape, box, 255, cv2.FILLED)
    else:
        cv2.fillConvexPoly(shape, cv2.boxPoints(box).astype(np.int32), 255)


def _line(shape: Pixels, start: complex, end: complex, value: float, thickness: float) -> None:
    cv2.line(shape, _xy(start), _xy(end), value, round(thickness))


def _xy(point: complex) -> tuple[int, int]:
    return round(point.real), round(point.imag)
