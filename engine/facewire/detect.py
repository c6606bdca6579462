"""Finds faces of any size in a picture of any size.

A search covers the picture at a few scales, in tiles. YuNet places landmarks well only on upright faces
of middling size, so any other face that the search turns up gets a second look, upright and at that size.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from facewire import align, tiling, yunet
from facewire.images import Picture
from facewire.plugin import Network
from facewire.runtime import Runtime
from facewire.stages import timed
from facewire.tiling import GRAIN, Tile
from facewire.types import Box, Floats, Pixels, Point
from facewire.yunet import Sighting

PROMISING = 0.75  # Worth a third look.
_CONFIRMED = 0.83  # A face.
_CONFIRMED_IF_SMALL = 0.73  # For the mean of the search's score and the look's.
_SURE = 0.88  # Needs no second look to be believed.
_GOOD_WIDTHS = (32, 160)
_FILLING = 0.4  # A face's width, as a share of the picture's shorter side.

_SMALLEST_RECROPPED = 32
_WELL_CROPPED = (0.08, 0.15, 0.1)  # The most that a crop may be off in place, in size and tilt, and in shape.

_WINDOW = 96
_WINDOW_FACE = 52
_LOOKS = 3
# YuNet's landmarks show little more than a third of a head's tilt.
_GOOD_TILT = math.radians(4)
_TILT_NOISE_IF_SMALL = math.radians(4)
_TILT_GAIN = 2.5
_MAX_TURN = math.radians(30)


@dataclass(frozen=True, slots=True)
class Detection:
    """A face's place. `width` is that of the whole face, where the picture's edge cuts `box`."""

    box: Box
    confidence: float
    landmarks: Floats
    width: float
    prominence: float

    @property
    def points(self) -> tuple[Point, ...]:
        return tuple(map(Point._make, self.landmarks.tolist()))


def whole(picture: Picture) -> Detection:
    """A picture that is already a cropped face."""
    landmarks = align.TEMPLATE * np.array([picture.width, picture.height], np.float32)
    return Detection(Box(0, 0, picture.width, picture.height), 1.0, landmarks, picture.width, 1.0)


class Hit(NamedTuple):
    face: Sighting
    sure: bool
    """Whether it can do without a second look."""


class Detector:
    def __init__(self, runtime: Runtime, network: Network) -> None:
        self._runtime = runtime
        self._network = network

    @timed("detect")
    def __call__(self, picture: Picture) -> list[Detection]:
        """The picture's faces, the most prominent first."""
        return placed(self.settle(picture, self.search(picture)), picture)

    def search(self, picture: Picture) -> list[Hit]:
        """What shows anywhere, at any scale."""
        return [hit for factor in tiling.factors(picture) for hit in self._search(picture, factor)]

    def search_tiles(self, picture: Picture, tiles: Sequence[Tile]) -> list[Hit]:
        """What shows in a few small squares, which run as one batch."""
        parts = [picture.reduced(factor)[y : y + GRAIN, x : x + GRAIN] for factor, x, y in tiles]
        seen = zip(tiles, self._run(tiling.padded(parts, GRAIN, GRAIN)), strict=True) if tiles else ()
        return [
            Hit(face.moved(factor, complex(x, y) * factor), False)
            for (factor, x, y), faces in seen
            for face in faces
            if _worth_a_look(face, factor)
        ]

    def _search(self, picture: Picture, factor: int) -> Iterator[Hit]:
        pixels, scale = picture.reduced(factor), float(factor)
        if factor == 1 and (longest := max(pixels.shape[:2])) <= GRAIN:
            zoom = min(max(GRAIN // longest, 2), 4)  # It costs little, as a tile would be mostly empty.
            pixels, scale = align.resize(pixels, picture.width * zoom, picture.height * zoom), 1 / zoom
        alone = max(pixels.shape) <= tiling.LARGEST_TILE
        for top, height, lefts, width in tiling.rows(*pixels.shape[:2]):
            parts = [pixels[top : top + height, left : left + width] for left in lefts]
            for left, faces in zip(lefts, self._run(tiling.padded(parts, height, width)), strict=True):
                for face in filter(partial(_worth_a_look, factor=factor), faces):
                    x, y = face.centre.real, face.centre.imag
                    uncut = alone or min(x, y, width - x, height - y) > 0.6 * face.height
                    moved = face.moved(scale, complex(left, top) * scale)
                    yield Hit(moved, uncut and _well_seen(face) and moved.width >= _GOOD_WIDTHS[0])

    def settle(self, picture: Picture, found: Sequence[Hit]) -> list[Sighting]:
        """The faces among what searches found, each once."""
        ranks = [face.score + sure for face, sure in found]
        found = [found[i] for i in yunet.distinct([face for face, _ in found], ranks)]
        faces = [face for face, sure in found if sure]
        if doubtful := [face for face, sure in found if not sure]:
            faces += self._confirm(picture, doubtful)
            faces = [faces[i] for i in yunet.distinct(faces, [face.score for face in faces])]
        return faces

    def look(self, picture: Picture, places: Sequence[tuple[Sighting, float]]) -> list[Sighting | None]:
        """Look at where each face should be, at a good size and turned by so many radians."""
        middle, finest = complex(_WINDOW, _WINDOW) / 2, next(tiling.factors(picture))
        squares = [_window(*place) for place in places]
        windows = np.stack([align.cut(picture, *square, _WINDOW, finest) for square in squares])
        answers = []
        for (centre, side), seen in zip(squares, self._run(windows), strict=True):
            face = next((face for face in seen if abs(face.centre - middle) < _WINDOW_FACE / 2), None)
            answers.append(face and face.moved(side / _WINDOW, centre - middle * side / _WINDOW))
        return answers

    def recrop(self, picture: Picture) -> Floats | None:
        """For a picture that is one cropped face: its landmarks, if they are far from the embedder's places.

        Crops that are too loose, too tight or stretched make different people look alike.
        """
        width, height = picture.width, picture.height
        if min(width, height) < _SMALLEST_RECROPPED:
            return None
        middle, side = complex(width, height) / 2, math.sqrt(width * height)
        guess = Sighting(0, middle, 0.75 * side, 1.3 * 0.75 * side, align.points(align.TEMPLATE))
        for face in self._confirm(picture, [guess]):
            centre, top = align.placement(face.landmarks)
            errors = (centre - middle) / side, cmath.log(top / side), math.log(width / height)
            if any(abs(error) > most for error, most in zip(errors, _WELL_CROPPED, strict=True)):
                return _detection(face, picture).landmarks
        return None

    def _confirm(self, picture: Picture, faces: list[Sighting]) -> list[Sighting]:
        """Look at each face by itself, turning it until it seems upright. Returns those that are faces."""
        # Some stand even if the look loses them, as it may a face that leaves its window half empty.
        filling = min(picture.width, picture.height) * _FILLING
        confirmed = {
            key: face
            for key, face in enumerate(faces)
            if face.score >= (_CONFIRMED if face.width >= filling else _SURE)
        }
        pending = {key: (face, _next_turn(face, 0)) for key, face in enumerate(faces)}
        for _ in range(_LOOKS):
            looks, pending = pending, {}
            for (key, (_, turn)), face in zip(
                looks.items(), self.look(picture, [*looks.values()]), strict=True
            ):
                if face and face.score >= _needed(faces[key]):
                    confirmed[key] = face
                if face and face.score >= PROMISING and (better := _next_turn(face, turn)) != turn:
                    pending[key] = face, better
            if not pending:
                break
        return list(confirmed.values())

    def _run(self, batch: Pixels) -> list[list[Sighting]]:
        return yunet.read(self._runtime.run(self._network, batch))


def _worth_a_look(face: Sighting, factor: int) -> bool:
    """Faint sightings in a reduced picture are too many to follow up."""
    return factor == 1 or face.score >= yunet.LIKELY


def _well_seen(face: Sighting) -> bool:
    sized = _GOOD_WIDTHS[0] <= face.width <= _GOOD_WIDTHS[1]
    return sized and face.score >= _SURE and abs(face.tilt) <= _GOOD_TILT


def _window(face: Sighting, turn: float) -> tuple[complex, complex]:
    """The square that shows a face at a good size, going by its area, which a turned head keeps best."""
    return face.centre, cmath.rect(math.sqrt(face.width * face.height / 1.3) * _WINDOW / _WINDOW_FACE, turn)


def _needed(first: Sighting) -> float:
    """The score that a second look must give."""
    return min(2 * _CONFIRMED_IF_SMALL - first.score, _CONFIRMED) if first.width < yunet.SMALL else _CONFIRMED


def _next_turn(face: Sighting, turn: float) -> float:
    """How to turn the next look at a face that a look turned by `turn` has shown."""
    tilt = math.remainder(face.tilt - turn, math.tau)
    if face.width < yunet.SMALL:
        tilt = math.copysign(max(abs(tilt) - _TILT_NOISE_IF_SMALL, 0), tilt)
    return turn + (min(max(tilt * _TILT_GAIN, -_MAX_TURN), _MAX_TURN) if abs(tilt) > _GOOD_TILT else 0)


def upright(face: Sighting) -> float:
    """How to turn a look at a face whose tilt earlier looks have settled."""
    return tilt if abs(tilt := face.tilt) > _GOOD_TILT + _TILT_NOISE_IF_SMALL else 0


def placed(faces: Iterable[Sighting], picture: Picture) -> list[Detection]:
    """Those that lie in the picture, the most prominent first."""
    found = (_detection(face, picture) for face in faces)
    return sorted((face for face in found if face.prominence > 0), key=lambda face: -face.prominence)


def _detection(face: Sighting, picture: Picture) -> Detection:
    x, y = face.centre.real, face.centre.imag
    left, right = (min(max(round(x + way * face.width), 0), picture.width) for way in (-0.5, 0.5))
    top, bottom = (min(max(round(y + way * face.height), 0), picture.height) for way in (-0.5, 0.5))
    box = Box(left, top, right - left, bottom - top)
    off_centre = math.hypot(x / picture.width - 0.5, y / picture.height - 0.5)
    prominence = math.sqrt(box.width * box.height) * math.exp(-4 * off_centre**2)
    landmarks = np.array(face.landmarks, np.complex64).view(np.float32).reshape(5, 2)
    return Detection(box, face.score, landmarks, face.width, prominence)
