"""OpenCV's own YuNet + SFace. These functions run in worker processes, one a core, with no transport."""

import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from facewire.types import Array

DETECTOR, EMBEDDER = "detector.onnx", "embedder.onnx"
_CONFIDENCE = 0.85  # At its default of 0.9 it would find fewer faces than facewire.


def run(folder: Path, pictures: list[bytes] | Path, passes: int, threads: int) -> tuple[list[float], int]:
    """The seconds that each picture, or each frame of a video file, took; and the faces found in all."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    cv2.setNumThreads(threads)
    times, count, embedder = [], 0, _embedder(folder)
    start = time.perf_counter()
    for pixels in (each for _ in range(passes) for each in _decoded(pictures)):
        faces = _detector(folder, pixels.shape[1], pixels.shape[0]).detect(pixels)[1]
        for face in () if faces is None else faces:
            embedder.feature(embedder.alignCrop(pixels, face))
            count += 1
        times.append(-start + (start := time.perf_counter()))
    return times, count


def _decoded(pictures: list[bytes] | Path) -> Iterator[Array]:
    if isinstance(pictures, list):
        yield from (
            np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)) for data in pictures
        )
        return
    capture = cv2.VideoCapture(str(pictures), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while (frame := capture.read())[0]:
        yield frame[1]


@cache
def _detector(folder: Path, width: int, height: int) -> cv2.FaceDetectorYN:
    """One for each size, which spares it setting up again."""
    return cv2.FaceDetectorYN.create(str(folder / DETECTOR), "", (width, height), _CONFIDENCE)


@cache
def _embedder(folder: Path) -> cv2.FaceRecognizerSF:
    return cv2.FaceRecognizerSF.create(str(folder / EMBEDDER), "")
