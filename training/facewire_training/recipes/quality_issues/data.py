"""Crops of faces and of the detectors' mistakes, degraded at random, with what is known of each."""

import math
from collections.abc import Iterator
from typing import NamedTuple, cast

import cv2
import numpy as np

from facewire import FacewireError, Reason
from facewire.imaging import alignment
from facewire.imaging.alignment import CROP_SIZE
from facewire.imaging.picture import Picture
from facewire.plugin import LEGIBILITY
from facewire.recognition.quality import MIN_WIDTH, Logits
from facewire.runtime.openvino.runtime import OpenVinoRuntime
from facewire.types import Array, Pixels
from facewire_training.kit import augment, drawing
from facewire_training.kit.augment import between
from facewire_training.kit.scenes import Sets

UNKNOWN = math.nan
_MARGIN = 10
_SIDE = CROP_SIZE + 2 * _MARGIN

# Where each label rises from 0 to 1: by the blur's σ in the crop's pixels, by the share of the light that is
# lost, and by the landmarks' yaw.
_BLURRED, _DARK, _PROFILE = (1, 1.85), (0.45, 0.68), (0.35, 0.65)
_SURELY_SHARP = 60  # A crop cut from fewer pixels than this has blur of its own.


class Sample(NamedTuple):
    """A crop with a margin, the pixels across that it was cut from, and its labels before any degradation."""

    pixels: Pixels
    side: float
    labels: Logits


class Examples:
    """`non_faces` and `scenes` have had their hard negatives mined."""

    def __init__(self, clear: Sets, occluded: Sets, scenes: Sets, non_faces: Sets) -> None:
        self._backgrounds = non_faces
        mistake = Logits(0, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN)
        self.kinds = {
            "clear faces": [*_samples(clear, Logits(1, 0, 0, 0, 0), "main")],
            "occluded faces": [*_samples(occluded, Logits(1, UNKNOWN, UNKNOWN, 1, UNKNOWN), "main")],
            "faces in scenes": [*_samples(scenes, Logits(1, UNKNOWN, UNKNOWN, UNKNOWN, 0), "sure")],
            "mistakes in scenes": [*_faceless(_samples(scenes, mistake, "refuted"))],
            "mistakes in non-faces": [*_samples(non_faces, mistake, "all")],
        }
        posed = self.kinds["clear faces"] + self.kinds["faces in scenes"]
        self.kinds["of the faces in profile"] = [each for each in posed if each.labels.profile > 0.5]
        if not all(self.kinds[kind] for kind in ("clear faces", "occluded faces")):
            raise FacewireError(Reason.NO_FACE, "Both --clear and --occluded need pictures of faces.")
        self._lists = [*self.kinds.values(), []]
        shares = np.array([0.42, 0.09, 0.2, 0.03, 0.19, 0.03, 0.06]) * [*map(bool, self.kinds.values()), True]
        self._limits = np.cumsum(shares / shares.sum())[:-1]
        self._background_labels = mistake

    def draw(self, random: np.random.Generator) -> tuple[Pixels, Logits]:
        samples = self._lists[np.searchsorted(self._limits, random.random())]
        if samples:
            pixels, side, labels = samples[random.integers(len(samples))]
        else:
            pixels, side, labels = self._thing(random), CROP_SIZE, self._background_labels
        crop = _framed(pixels, 2 if random.random() < 0.2 else 1, random)
        if labels.face and labels.occluded != 1 and random.random() < 0.25:
            crop = drawing.occluded(crop, self._background(CROP_SIZE, random), random)
            labels = labels._replace(occluded=1)
        if random.random() < 0.35:
            crop = augment.recoloured(crop, random)
        crop, sigma = _blurred(crop, random)
        crop, light = _exposed(crop, random)
        if random.random() < 0.15:
            crop = _cut_off(crop, random)
        sigma = math.hypot(sigma, _blur_of(side) if side < _SURELY_SHARP else 0)
        return crop, labels._replace(
            blurred=_raised(labels.blurred, _ramp(sigma, *_BLURRED)),
            dark=_raised(labels.dark, _ramp(1 - light, *_DARK)),
        )

    def _thing(self, random: np.random.Generator) -> Pixels:
        pixels = self._background(_SIDE, random)
        if random.random() < 0.5:
            inner = pixels[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
            inner[:] = drawing.lantern(inner, self._background(CROP_SIZE, random), random)
        return pixels

    def _background(self, size: int, random: np.random.Generator) -> Pixels:
        picture, _ = self._backgrounds.pick(random)
        pixels = picture.reduced()
        side = math.ceil(min(*pixels.shape[:2], 2 * size) * random.uniform(0.3, 1))
        top, left = (random.integers(whole - side + 1) for whole in pixels.shape[:2])
        return cast(Pixels, cv2.resize(pixels[top : top + side, left : left + side], (size, size)))


def _samples(sets: Sets, labels: Logits, which: str) -> Iterator[Sample]:
    for picture, faces in sets:
        faces = faces[np.isfinite(faces["landmarks"][:, 0]) & (faces["size"][:, 0] >= MIN_WIDTH)]
        chosen = {
            "main": np.argsort(-faces["size"][:, 0])[:1],
            "sure": faces["truth"] > 0.6,
            "refuted": faces["truth"] == 0,
            "all": slice(None),
        }
        for face in faces[chosen[which]]:
            yield _sample(picture, face["landmarks"], labels)


def _faceless(samples: Iterator[Sample]) -> Iterator[Sample]:
    """Many that the teacher refutes are bowed or turned heads, which the `legibility` network knows."""
    runtime = OpenVinoRuntime(1)
    for sample in samples:
        crop = sample.pixels[None, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN].copy()
        if runtime.run(LEGIBILITY, crop)[0][0, 0] < 0:
            yield sample


def _sample(picture: Picture, landmarks: Array, labels: Logits) -> Sample:
    centre, side = alignment.placement(landmarks.tolist())
    if not math.isnan(labels.profile):
        yaw = float(alignment.yaw(np.stack([landmarks.real, landmarks.imag], -1)))
        labels = labels._replace(profile=_ramp(yaw, *_PROFILE))
    if labels.profile == 1:  # Few of the clear faces are profiles, and the far side does not count as hidden.
        labels = labels._replace(occluded=0)
    return Sample(alignment.cut(picture, centre, side * _SIDE / CROP_SIZE, _SIDE), abs(side), labels)


def _framed(pixels: Pixels, jitter: float, random: np.random.Generator) -> Pixels:
    """Half are not resampled, since that blurs a little."""
    if random.random() < 0.5 * jitter:
        return augment.jittered(pixels, (1 + 1j) * _SIDE / 2, CROP_SIZE, CROP_SIZE, random, jitter)
    top, left = _MARGIN + random.integers(-3, 4, 2)
    crop = pixels[top : top + CROP_SIZE, left : left + CROP_SIZE]
    return cast(Pixels, cv2.flip(crop, 1)) if random.random() < 0.5 else crop.copy()


def _blurred(crop: Pixels, random: np.random.Generator) -> tuple[Pixels, float]:
    """Perhaps by defocus, motion or low resolution; and the σ of a Gaussian that does as much harm."""
    chance = random.random()
    if chance < 0.14:
        sigma = between(0.6, 7, random)
        return cast(Pixels, cv2.GaussianBlur(crop, (0, 0), sigma)), sigma
    if chance < 0.22:
        reach, turn = between(2, 11, random), random.choice([0, math.pi / 2, *random.uniform(0, math.pi, 2)])
        middle = math.ceil(reach)
        end = np.rint(reach * np.array([math.cos(turn), math.sin(turn)])).astype(int)
        kernel = np.zeros((2 * middle + 1,) * 2, np.float32)
        cv2.line(kernel, (middle - end).tolist(), (middle + end).tolist(), 1)
        return cast(Pixels, cv2.filter2D(crop, -1, kernel / kernel.sum())), 0.45 * reach
    if chance < 0.34:
        side = round(between(16, 90, random))
        return augment.coarse(crop, side, random), _blur_of(side)
    return crop, 0


def _exposed(crop: Pixels, random: np.random.Generator) -> tuple[Pixels, float]:
    """Perhaps darker, noisy or a JPEG; and the share of the light that is left."""
    light = between(0.05, 0.9, random) if random.random() < 0.25 else 1
    if light < 1:
        gamma = random.uniform(1, 2.2) if random.random() < 0.25 else 1
        curve = light * 150 * (np.arange(256) / 150) ** gamma
        crop = cast(Pixels, cv2.LUT(crop, curve.clip(0, 255).astype(np.uint8)))
    if random.random() < (0.4 if light < 1 else 0.12):
        grain = random.standard_normal((CROP_SIZE, CROP_SIZE, 1), np.float32) * between(1, 7, random)
        crop = (crop + grain).clip(0, 255).astype(np.uint8)
    if random.random() < 0.25:
        jpeg = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(55, 96))])[1]
        crop = cast(Pixels, cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return crop, light


def _cut_off(crop: Pixels, random: np.random.Generator) -> Pixels:
    """As if the picture ended close round the face."""
    for quarters, most in enumerate((30, 20, 8, 20)):
        np.rot90(crop, quarters)[: max(random.integers(-most // 2, most), 0)] = 0
    return crop


def _blur_of(side: float) -> float:
    return 0.55 * CROP_SIZE / side


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0), 1)


def _raised(label: float, added: float) -> float:
    """A degradation makes an unknown label known only if it is enough by itself."""
    return 1 if added == 1 else label + added
