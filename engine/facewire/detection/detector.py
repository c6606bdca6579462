"""Finds faces of any size in a picture of any size.

A search covers an image pyramid in tiles. A detector places landmarks well only on upright faces of middling
size, so any other proposal is refined: detected again in a window of its own, upright and at that size.
"""

import cmath
import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from facewire.common.timing import timed
from facewire.detection import postprocessing, tiling
from facewire.detection.detections import Detection, in_picture, to_detection
from facewire.detection.postprocessing import RawDetection
from facewire.detection.refinement import Refined, Refiner
from facewire.detection.tiling import GRAIN, Tile
from facewire.imaging import alignment
from facewire.imaging.picture import Picture
from facewire.models.networks import DetectorNetwork
from facewire.runtime import Runtime
from facewire.types import Floats, Pixels

_FILLING = 0.4  # A face's width, as a share of the picture's shorter side.

_TURNED_SEARCH_SIDE = 384  # A picture that shows no face is tried on its other sides, at up to this size.
_QUARTERS = (1, 2, 3)
_UNTURN = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}

_SMALLEST_RECROPPED = 32
_WELL_CROPPED = (0.08, 0.15, 0.1)  # The most that a crop may be off in place, in size and roll, and in shape.


class Proposal(NamedTuple):
    face: RawDetection
    sure: bool
    """Whether it can do without refinement."""


class Judged(NamedTuple):
    faces: list[RawDetection]
    doubtful: list[RawDetection]
    """Those that the manifest's levels reject."""


class Detector:
    def __init__(self, runtime: Runtime, network: DetectorNetwork) -> None:
        self._runtime = runtime
        self._network = network
        self._pose = network.manifest.pose
        self.levels = network.manifest.confidence
        self.refiner = Refiner(self._run, network.manifest)

    @timed("detect")
    def __call__(self, picture: Picture, min_confidence: float | None = None) -> list[Detection]:
        """The picture's faces, the most prominent first. `min_confidence` replaces the manifest's levels."""
        faces, doubtful = self._judge(picture, self.search(picture), min_confidence)
        turned, others = self.sideways(picture, faces, min_confidence)
        if turned:  # What was faint from the wrong side is seldom a face.
            faces = _in_order(turned + [face for face in faces if face.score >= self.levels.confirmed])
        if min_confidence is not None and min_confidence < self.levels.candidate:
            others += itertools.chain(*self._judge(picture, self._search_again(picture), min_confidence))
        return in_picture(_reported(faces, doubtful + others, min_confidence), picture)

    def sideways(
        self, picture: Picture, faces: list[RawDetection], min_confidence: float | None = None
    ) -> Judged:
        """What shows on the picture's other sides, if the `faces` seen so far leave its orientation open."""
        if self._pose.max_turn < 180 and (quarters := self._orientation(picture, faces)):
            return self._find_turned(picture, tiling.finest(picture), quarters, min_confidence)
        return Judged([], [])

    def _orientation(self, picture: Picture, faces: list[RawDetection]) -> int:
        """By how many quarters of a turn the picture seems to be rotated, given the faces seen so far."""
        best = max(faces, key=lambda face: face.score, default=None)
        if best is None or (best.score < self.levels.confirmed and best.width >= postprocessing.SMALL):
            factor = 2 ** ((max(picture.width, picture.height) - 1) // _TURNED_SEARCH_SIDE).bit_length()
            seen = [self._find_turned(picture, factor, quarters)[0] for quarters in _QUARTERS]
        elif quarters := round(best.roll / (math.pi / 2)) % 4:
            return quarters
        elif best.score < self.levels.upright:
            windows = self.refiner.once(picture, [(best, quarters * math.pi / 2) for quarters in _QUARTERS])
            seen = [[face] if face else [] for face in windows]
        else:
            return 0
        scores = [max((face.score for face in found), default=0) for found in seen]
        needed = max(self.levels.confirmed_if_turned, best.score if best else 0)
        return _QUARTERS[scores.index(max(scores))] if max(scores) > needed else 0

    def _find_turned(
        self, picture: Picture, factor: int, quarters: int, min_confidence: float | None = None
    ) -> Judged:
        """The faces that are rolled clockwise by so many quarters of a turn."""
        pixels = picture.reduced(factor)
        turned = Picture(np.asarray(cv2.rotate(pixels, _UNTURN[quarters]), np.uint8))
        step = factor * 1j**quarters
        shift = (factor * complex(*pixels.shape[1::-1]) - step * complex(turned.width, turned.height)) / 2
        judged = self._judge(turned, self.search(turned), min_confidence)
        return Judged(*([face.moved(step, shift) for face in faces] for faces in judged))

    def search(self, picture: Picture) -> list[Proposal]:
        """What shows anywhere, at any scale."""
        return [each for factor in tiling.factors(picture) for each in self._search(picture, factor)]

    def _search_again(self, picture: Picture) -> list[Proposal]:
        """At half the size, and in a mirror: a face that is barely seen may show in only one of the views."""
        factor = tiling.finest(picture)
        mirror = Picture(np.asarray(cv2.flip(picture.reduced(factor), 1), np.uint8))
        mirrored = [
            Proposal(face.mirrored(mirror.width).moved(factor, 0), sure)
            for face, sure in self._search(mirror, 1)
        ]
        return [*self._search(picture, 2 * factor), *mirrored]

    def search_tiles(self, picture: Picture, tiles: Sequence[Tile]) -> list[Proposal]:
        """What shows in a few small squares, which run as one batch."""
        parts = [picture.reduced(factor)[y : y + GRAIN, x : x + GRAIN] for factor, x, y in tiles]
        seen = zip(tiles, self._run(tiling.padded(parts, GRAIN, GRAIN)), strict=True) if tiles else ()
        return [
            Proposal(face.moved(factor, complex(x, y) * factor), False)
            for (factor, x, y), faces in seen
            for face in faces
            if self._worth_refining(face, factor, picture)
        ]

    def _search(self, picture: Picture, factor: int) -> Iterator[Proposal]:
        pixels, scale = picture.reduced(factor), float(factor)
        if factor == 1 and (longest := max(pixels.shape[:2])) <= GRAIN:
            zoom = min(max(GRAIN // longest, 2), 4)  # It costs little, as a tile would be mostly empty.
            pixels, scale = alignment.resize(pixels, picture.width * zoom, picture.height * zoom), 1 / zoom
        alone = max(pixels.shape) <= tiling.LARGEST_TILE
        for top, height, lefts, width in tiling.rows(*pixels.shape[:2]):
            parts = [pixels[top : top + height, left : left + width] for left in lefts]
            for left, faces in zip(lefts, self._run(tiling.padded(parts, height, width)), strict=True):
                for face in filter(partial(self._worth_refining, factor=factor, picture=picture), faces):
                    x, y = face.centre.real, face.centre.imag
                    uncut = alone or min(x, y, width - x, height - y) > 0.6 * face.height
                    moved = face.moved(scale, complex(left, top) * scale)
                    sure = uncut and face.score >= self.levels.sure and self._well_seen(face)
                    yield Proposal(moved, sure and moved.width >= self._pose.min_width)

    def settle(
        self, picture: Picture, found: Sequence[Proposal], min_confidence: float | None = None
    ) -> list[RawDetection]:
        """The faces among what searches found, each once."""
        return _reported(*self._judge(picture, found, min_confidence), min_confidence)

    def _judge(self, picture: Picture, found: Sequence[Proposal], min_confidence: float | None) -> Judged:
        """The answer is the same for every `min_confidence`, so a lower one cannot lose a face."""
        ranks = [face.score + sure for face, sure in found]
        found = [found[i] for i in postprocessing.non_max_suppression([face for face, _ in found], ranks)]
        faces = [face for face, sure in found if sure]
        doubtful: list[RawDetection] = []
        every = min_confidence is not None
        unsure = [face for face, sure in found if not sure and (every or self._candidate(picture, face))]
        for first, refined in zip(unsure, self.refiner.until_upright(picture, unsure), strict=True):
            (faces if self._confirmed(picture, first, refined) else doubtful).append(refined.face)
        return Judged(_distinct(faces), doubtful)

    def recrop(self, picture: Picture) -> Floats | None:
        """For a picture that is one cropped face: its landmarks, if they are far from the embedder's places.

        Crops that are too loose, too tight or stretched make different people look alike.
        """
        width, height = picture.width, picture.height
        if min(width, height) < _SMALLEST_RECROPPED:
            return None
        middle, side = complex(width, height) / 2, math.sqrt(width * height)
        guess = RawDetection(0, middle, 0.75 * side, 1.3 * 0.75 * side, alignment.points(alignment.TEMPLATE))
        ((face, _),) = self.refiner.until_upright(picture, [guess])
        if face.score >= self.levels.confirmed:
            centre, top = alignment.placement(face.landmarks)
            errors = (centre - middle) / side, cmath.log(top / side), math.log(width / height)
            if any(abs(error) > most for error, most in zip(errors, _WELL_CROPPED, strict=True)):
                return to_detection(face, picture).landmarks
        return None

    def _run(self, batch: Pixels) -> list[list[RawDetection]]:
        return postprocessing.read(self._runtime.run(self._network, batch), self.levels)

    def _well_seen(self, face: RawDetection) -> bool:
        """Whether its landmarks are good as they are."""
        return (
            self._pose.min_width <= face.width <= self._pose.max_width
            and abs(face.roll) <= self.refiner.roll.tolerance
        )

    def _worth_refining(self, face: RawDetection, factor: int, picture: Picture) -> bool:
        """What is small and faint at a coarse scale shows better at the next finer one."""
        small = face.width < postprocessing.SMALL
        return not small or face.score >= self.levels.candidate or factor == tiling.finest(picture)

    def _candidate(self, picture: Picture, face: RawDetection) -> bool:
        if face.width < postprocessing.SMALL * tiling.finest(picture):
            return face.score >= self.levels.candidate_if_small
        return face.score >= self.levels.candidate or bool(self.refiner.guesses(picture, face))

    def _confirmed(self, picture: Picture, first: RawDetection, refined: Refined) -> bool:
        levels, width = self.levels, first.width / tiling.finest(picture)
        # Some stand even if refinement loses them, as it may a face that leaves its window half empty.
        filling = first.width >= min(picture.width, picture.height) * _FILLING
        if first.score >= (levels.confirmed if filling else levels.sure):
            return True
        if not self._candidate(picture, first):
            return False
        if width < postprocessing.SMALL:
            enough = levels.confirmed_if_small
        elif first.score >= levels.candidate:
            enough = levels.confirmed
        else:  # It was refined only in case it was rolled.
            enough = levels.upright if abs(refined.face.turn) > math.radians(self._pose.max_turn) else 1
        if refined.score >= enough:
            return True
        widths, means = np.transpose(levels.confirmed_mean)
        return (first.score + refined.score) / 2 >= float(np.interp(width, widths, means))


def _distinct(faces: list[RawDetection]) -> list[RawDetection]:
    return [faces[i] for i in postprocessing.non_max_suppression(faces, [face.score for face in faces])]


def _in_order(faces: list[RawDetection]) -> list[RawDetection]:
    """Of those that overlap, the first."""
    return [faces[i] for i in postprocessing.non_max_suppression(faces, range(len(faces), 0, -1))]


def _reported(
    faces: list[RawDetection], doubtful: list[RawDetection], min_confidence: float | None
) -> list[RawDetection]:
    """A doubtful face never displaces one that the manifest's levels accept."""
    if min_confidence is None:
        return faces
    return [face for face in _in_order(faces + doubtful) if face.score >= min_confidence]
