"""Benchmark clips: a user's own, or synthetic ones in which three people move about a textured room."""

import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from facewire import testing
from facewire.errors import FacewireError, Reason
from facewire.imaging import alignment, decoding
from facewire.types import Array, Pixels

WIDTH, HEIGHT = 1280, 720
CAMERA_RATE = 15
"""Frames a second."""

_PAN = 80  # Pixels to each side.
_STRIDE = 60
# Each person's portrait, its size, and where they stand.
_PEOPLE = ((0, 400, 250, 440), (1, 200, 640, 360), (0, 280, 1030, 400))


def read(path: Path, count: int) -> Iterator[Pixels]:
    """The first frames, and then the same backwards, so that it can loop without a cut."""
    import av

    try:
        with av.open(f"file:{path}") as container:
            frames = [
                f.to_ndarray(format="bgr24") for f in itertools.islice(container.decode(video=0), count)
            ]
    except (av.FFmpegError, IndexError) as error:
        raise FacewireError(Reason.BAD_IMAGE, f"{path} cannot be read as a video.") from error
    for frame in frames + frames[-2:0:-1]:
        yield np.asarray(frame, np.uint8)


def write_h264(frames: Iterable[Pixels], path: Path) -> None:
    """As a security camera sends it: BT.709 at 2 Mbit/s, a key frame every two seconds, no B frames."""
    import av

    with av.open(f"file:{path}", "w") as container:
        options = {"preset": "veryfast", "bf": "0", "g": str(2 * CAMERA_RATE), "colorspace": "bt709"}
        stream = container.add_stream("libx264", CAMERA_RATE, options)
        stream.width, stream.height, stream.bit_rate = WIDTH, HEIGHT, 2_000_000
        for pixels in frames:
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24").reformat(
                format="yuv420p", dst_colorspace="itu709"
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def synthetic(count: int, moving: bool) -> Iterator[Pixels]:
    """People walk to and fro, tilting and changing size, and are back at the start after `count` frames."""
    random = np.random.default_rng(0)
    room = _room(random)
    portraits = [decoding.decode(path.read_bytes()).reduced()[:512] for path in testing.portraits().values()]
    people = [(alignment.resize(portraits[which], size, size), x, y) for which, size, x, y in _PEOPLE]
    for phase in np.arange(count) * math.tau / count:
        world = room.copy()
        for number, (portrait, x, y) in enumerate(people):
            sway, middle = math.sin(phase + 2 * number), len(portrait) / 2
            place: Array = cv2.getRotationMatrix2D(
                (middle, middle), 6 * math.sin(2 * phase + number), 1 + sway / 10
            )
            place[:, 2] += _PAN + x - middle + _STRIDE * sway, _PAN + y - middle + 6 * math.sin(3 * phase)
            cv2.warpAffine(portrait, place, world.shape[1::-1], world, borderMode=cv2.BORDER_TRANSPARENT)
        pan, roll = (math.sin(phase), math.cos(phase)) if moving else (0, 0)
        view: Array = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 1.5 * roll, 1)
        view[:, 2] -= _PAN + 0.8 * _PAN * pan, _PAN + 0.3 * _PAN * roll
        frame = cv2.warpAffine(world, view, (WIDTH, HEIGHT))
        yield np.asarray(cv2.add(frame, random.integers(0, 6, frame.shape, np.uint8)))


def _room(random: np.random.Generator) -> Array:
    """Overlapping panels, with edges everywhere for a moving camera to show."""
    size = np.array([WIDTH, HEIGHT]) + 2 * _PAN
    room: Array = np.full((*size[::-1], 3), 128, np.uint8)
    for _ in range(300):
        (x, y), (width, height) = random.integers(size), random.integers(10, 200, 2)
        room[y : y + height, x : x + width] = random.integers(50, 200) + random.integers(-25, 25, 3)
    return cv2.GaussianBlur(room, (0, 0), 1)
