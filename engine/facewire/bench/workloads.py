"""The encoded pictures that both sides are given."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from facewire import testing
from facewire.bench import clips
from facewire.errors import FacewireError
from facewire.imaging import alignment, decoding, folders
from facewire.types import Pixels

_LARGE_PIXELS = 12_000_000


class Workload(NamedTuple):
    name: str
    pictures: list[bytes]
    video: bool = False
    file: Path | None = None
    """A video file that each side decodes by itself, in place of the pictures."""


def portraits(folder: Path | None, random: np.random.Generator | None = None) -> list[bytes]:
    random = random or np.random.default_rng(0)
    return _read(folder, 100) if folder else [_jpeg(_portrait(250, random)) for _ in range(20)]


def photos(singles: Path | None, groups: Path | None, large: Path | None) -> list[Workload]:
    random = np.random.default_rng(0)
    ones = portraits(singles, random)
    many = _read(groups, 20) if groups else [_jpeg(_group(random)) for _ in range(8)]
    big = _read(large, 4) if large else [_jpeg(_enlarged(data, random)) for data in many[:4]]
    return [Workload("portraits", ones), Workload("groups", many), Workload("large", big)]


def videos(files: Sequence[Path], frames: int) -> list[Workload]:
    synthetic = [
        (f"{kind} camera", clips.synthetic(frames, kind == "moving")) for kind in ("still", "moving")
    ]
    given = [(path.name, clips.read(path, frames)) for path in files]
    return [Workload(name, list(map(_jpeg, clip)), video=True) for name, clip in given or synthetic]


def video_files(files: Sequence[Path], frames: int, scratch: Path) -> list[Workload]:
    """The files themselves, or else the synthetic clips in H.264."""
    if files:
        return [Workload(path.name, [], True, path) for path in files]
    made = []
    for kind in ("still", "moving"):
        clips.write_h264(clips.synthetic(frames, kind == "moving"), path := scratch / f"{kind}.mp4")
        made.append(Workload(f"{kind} camera, H.264", [], True, path))
    return made


def _read(folder: Path, most: int) -> list[bytes]:
    paths = folders.pictures([folder])
    return [_checked(path) for path in paths[:: math.ceil(len(paths) / most)]]


def _checked(path: Path) -> bytes:
    try:
        decoding.decode(data := path.read_bytes())
    except FacewireError as error:
        raise FacewireError(error.reason, f"{path}: {error.message}") from error
    return data


def _portrait(size: int, random: np.random.Generator) -> Pixels:
    paths = list(testing.portraits().values())
    pixels = decoding.decode(paths[random.integers(len(paths))].read_bytes()).reduced()
    side, left = random.integers(330, 400), random.integers(50, 100)
    return alignment.resize(pixels[:side, left : left + side], size, size)


def _group(random: np.random.Generator) -> Pixels:
    return np.vstack([np.hstack([_portrait(200, random) for _ in range(3)]) for _ in range(2)])


def _enlarged(data: bytes, random: np.random.Generator) -> Pixels:
    """With a sensor's grain, without which it would decode faster than a real photo."""
    picture = decoding.decode(data)
    scale = math.sqrt(_LARGE_PIXELS / (picture.width * picture.height))
    pixels = alignment.resize(picture.reduced(), round(picture.width * scale), round(picture.height * scale))
    return np.asarray(cv2.add(pixels, random.integers(0, 12, pixels.shape, np.uint8)))


def _jpeg(pixels: Pixels) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
