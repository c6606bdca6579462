"""What shows round an attack that does not fill the frame: margins, bezels, fingers and the room."""

import cmath

import cv2
import numpy as np

from facewire.types import Array
from facewire_training.kit.augment import between
from facewire_training.recipes.liveness import effects
from facewire_training.recipes.liveness.shots import Shot

_SKIN = np.array([[45, 60, 90], [165, 185, 230]])  # Dark and light, in BGR.


def held(photo: Shot, room: Array, screen: bool, random: np.random.Generator) -> Array:
    """The middle of `photo`, as a sheet or a device in front of `room`, which has the same size."""
    reach = random.uniform([0.48, 0.58, 0.48, 0.55], [1.1, 1.15, 1.1, 1.4])  # Left, up, right and down.
    if screen and random.random() < 0.3:
        reach[::2] *= 1.6
    turn = abs(photo.side) * cmath.rect(1, random.normal(0, 0.08))
    skew = random.normal(0, 0.03, 4) + 1j * random.normal(0, 0.03, 4)

    def outline(margins: Array | float, radius: float) -> Array:
        left, up, right, down = reach + margins - radius
        corners = np.array([right, -left, -left, right]) + 1j * np.array([down, down, -up, -up]) + skew
        arcs = corners[:, None] + radius * np.exp(
            0.5j * np.pi * (np.arange(4)[:, None] + np.linspace(0, 1, 5))
        )
        return np.asarray(photo.centre + turn * arcs.ravel())

    canvas, margins = room.copy(), np.zeros(4)
    if screen:
        margins = np.tile([between(0.02, 0.16, random), between(0.04, 0.6, random)], 2)
        margins = np.roll(margins, random.random() < 0.3)
        shade = random.uniform(4, 50) if random.random() < 0.8 else random.uniform(150, 245)
        radius = random.uniform(0.02, 0.2)
        _fill(canvas, outline(margins + 0.015, radius), np.full(3, random.uniform(10, 170)))
        _fill(canvas, outline(margins, radius), shade * np.exp(random.normal(0, 0.06, 3)))
    elif random.random() < 0.5:
        margins = between(0.03, 0.45, random) * random.uniform(0.6, 1.4, 4)
        _fill(canvas, outline(margins, 0), random.uniform(160, 250) * np.exp(random.normal(0, 0.03, 3)))
    canvas = _pasted(photo.pixels, effects.shaded(canvas, 0.08, random), outline(0, 0))
    for edge in random.permutation(outline(margins, 0)[2::5].reshape(4, 1))[: random.integers(3)]:
        _draw_fingers(canvas, complex(edge[0]), photo, random)
    return canvas


def cut_out(photo: Shot, wearer: Array, random: np.random.Generator) -> Array:
    """Only the head, or the head and shoulders, cut from a print and held in front of `wearer`."""
    angles = np.linspace(0, 2 * np.pi, int(random.integers(10, 28)), endpoint=False)
    across, down = random.uniform([0.38, 0.52], [0.58, 0.75])
    head = (across * np.cos(angles) + 1j * down * np.sin(angles)) * random.normal(
        1, 0.02, len(angles)
    ) - 0.06j
    if random.random() < 0.35:
        low = random.uniform(0.9, 1.5)
        shoulders = [-0.3 + 0.5j, -0.95 + 0.75j, -1 + low * 1j, 1 + low * 1j, 0.95 + 0.75j, 0.3 + 0.5j]
        head = np.concatenate([head[angles > 0.8 * np.pi], head[angles < 0.2 * np.pi], shoulders[::-1]])
    canvas, outline = wearer.copy(), photo.centre + photo.side * head
    shade = random.uniform(170, 240) if random.random() < 0.4 else random.uniform(15, 70)
    _fill(canvas, outline + photo.side * complex(*random.normal(0, 0.015, 2)), np.full(3, shade))
    canvas = _pasted(photo.pixels, canvas, outline)
    if random.random() < 0.5:
        _draw_fingers(canvas, complex(random.choice(outline)), photo, random)
    return canvas


def _fill(canvas: Array, outline: Array, colour: Array) -> None:
    points = (np.stack([outline.real, outline.imag], 1) * 16).round().astype(np.int32)
    cv2.fillPoly(canvas, [points], colour.tolist(), cv2.LINE_AA, 4)


def _pasted(front: Array, back: Array, outline: Array) -> Array:
    mask = np.zeros_like(front)
    _fill(mask, outline, np.full(3, 255))
    return cv2.add(
        cv2.multiply(front, mask, scale=1 / 255), cv2.multiply(back, cv2.bitwise_not(mask), scale=1 / 255)
    )


def _draw_fingers(canvas: Array, edge: complex, photo: Shot, random: np.random.Generator) -> None:
    """They reach in from outside, at `edge`."""
    inward = cmath.rect(1, cmath.phase(photo.centre - edge) + random.normal(0, 0.5))
    width = abs(photo.side) * between(0.1, 0.3, random)
    skin = (_SKIN[0] + random.random() * (_SKIN[1] - _SKIN[0])) * np.exp(random.normal(0, 0.04, 3))
    for finger in range(random.integers(1, 5)):
        tip = edge + inward * width * (random.uniform(0, 0.8) + 1.05j * finger)
        ends = [(round(end.real), round(end.imag)) for end in (tip, tip - 5 * width * inward)]
        for share, light in (1, 0.7), (0.8, 0.87), (0.5, 1):
            cv2.line(
                canvas, ends[0], ends[1], (skin * light).tolist(), max(round(width * share), 1), cv2.LINE_AA
            )
