"""Examples of people and of attacks. Any live source serves for both, and all pass through one camera."""

from dataclasses import replace
from enum import IntEnum

import cv2
import numpy as np

from facewire.types import Array
from facewire_training.recipes.liveness import camera, holding, media, shots
from facewire_training.recipes.liveness.shots import Shot
from facewire_training.recipes.liveness.sources import Sources


class Kind(IntEnum):
    PHOTO = 0
    """A person, in an everyday photo."""
    LIVE_FRAME = 1
    ATTACK_FRAME = 2
    HELD = 3
    """A simulated attack whose edges show."""
    FILLING = 4
    """A simulated attack that fills the frame."""


LIVE = (Kind.PHOTO, Kind.LIVE_FRAME)
_SHARES = (0.37, 0.07, 0.11, 0.21, 0.24)
_EXTENDED = (0.55, 0.55, 0.55, 0.85, 0.3)  # Of each kind. It is as common among attacks as among people.
_POOR_CAMERAS = 0.45
_FRAMES_IN_ATTACKS = 0.1  # The share of simulated attacks that show a live frame, and not a photo.


class Simulation:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        shares = np.power([len(faces) for faces in sources.photos], 0.75)
        self._set_shares = shares / shares.sum()
        shares = np.multiply(_SHARES, [True, bool(sources.live), bool(sources.attacks), True, True])
        self._kind_shares = shares / shares.sum()

    def draw(self, random: np.random.Generator) -> tuple[Shot, Kind, bool]:
        """An example, its kind, and whether a poor camera took it."""
        kind = Kind(random.choice(len(Kind), p=self._kind_shares))
        shot = shots.framed(self._source(kind, random), random, extend=random.random() < _EXTENDED[kind])
        if kind in (Kind.HELD, Kind.FILLING):
            shot = self._attack(shot, kind, random)
        elif kind is Kind.ATTACK_FRAME and random.random() < 0.25:  # Real attacks are few, and much alike.
            shot = self._attack(shot, Kind.FILLING, random)
        if random.random() < 0.2:
            shot = shots.slanted(shot, random, 0.5 if kind in LIVE else 1)
        real = kind in (Kind.LIVE_FRAME, Kind.ATTACK_FRAME)  # These have been through a poor one already.
        poor = random.random() < _POOR_CAMERAS * (0.7 if real else 1)
        return replace(shot, pixels=camera.filmed(shot.pixels, poor, random)).misplaced(random), kind, poor

    def _source(self, kind: Kind, random: np.random.Generator) -> Shot:
        sources = self._sources
        if kind is Kind.ATTACK_FRAME:
            faces = sources.attacks
        elif kind is Kind.LIVE_FRAME or (
            kind is not Kind.PHOTO and sources.live and random.random() < _FRAMES_IN_ATTACKS
        ):
            faces = sources.live
        else:
            faces = sources.photos[random.choice(len(sources.photos), p=self._set_shares)]
        return faces[random.integers(len(faces))]

    def _attack(self, shot: Shot, kind: Kind, random: np.random.Generator) -> Shot:
        room, screen = self._room(shot.pixels, random), random.random() < 0.5
        photo = shot
        roomy = min(shot.pixels.shape[:2]) > 2.2 * abs(shot.side)
        if (
            kind is Kind.FILLING or not roomy or random.random() < 0.75
        ):  # A good copy shows only by its edges.
            medium = media.displayed if screen else media.printed
            photo = replace(shot, pixels=medium(shot.pixels, abs(shot.side), room, random))
        if kind is Kind.FILLING:
            return photo
        if not screen and photo is not shot and random.random() < 0.3:
            wearer = shot.pixels if random.random() < 0.4 else room
            return replace(shot, pixels=holding.cut_out(photo, wearer, random))
        return replace(shot, pixels=holding.held(photo, room, screen, random))

    def _room(self, like: Array, random: np.random.Generator) -> Array:
        """Part of another picture: of the largest among a few, which is seldom a mere portrait."""
        pixels = max((self._source(Kind.HELD, random).pixels for _ in range(3)), key=np.size)
        size = (np.array(pixels.shape[:2]) * random.uniform(0.3, 0.8)).astype(int)
        top, left = random.integers(pixels.shape[:2] - size)
        return cv2.resize(pixels[top : top + size[0], left : left + size[1]], like.shape[1::-1])
