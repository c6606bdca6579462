"""Measures a recognizer's calibration on pictures of known people."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from facewire.api import Api
from facewire.errors import PICTURE_REASONS, FacewireError, Reason
from facewire.imaging import alignment, decoding
from facewire.recognition import calibration
from facewire.recognition.calibration import WIDTHS, Calibration
from facewire.types import Face, FrameResult, Image, Pixels

_MOST_SHRUNK = 3000

type Progress = Callable[[Iterable[FrameResult], int, str], Iterable[FrameResult]]


def calibrate(
    api: Api,
    pictures: Sequence[tuple[str, Path]],
    recognizer: str | None,
    aligned: bool,
    noisy_labels: bool,
    progress: Progress,
    complain: Callable[[FacewireError, Path], None],
) -> Calibration:
    """`pictures` are pairs of a person and a file. Those that show no face are left out.

    So are those that cannot be read, each of which is passed to `complain`.
    """
    paths = [path for _, path in pictures]
    embed = partial(_main_faces, api, recognizer, progress)
    found = list(embed(paths, aligned, "Embedding", lambda error, index: complain(error, paths[index])))
    if not found:
        raise FacewireError(Reason.NO_FACE, "No face was found in any person's subfolder.")
    vectors = np.array([face.embedding for _, face in found])
    people = np.unique([pictures[index][0] for index, _ in found], return_inverse=True)[1]
    kept = (
        np.flatnonzero(calibration.well_labelled(vectors, people)) if noisy_labels else np.arange(len(found))
    )
    table = calibration.measure(vectors[kept], people[kept])

    sample = kept[np.linspace(0, len(kept) - 1, min(len(kept), _MOST_SHRUNK)).astype(int)]
    crops = [_crop(pictures[index][1], face, aligned) for index, face in (found[row] for row in sample)]
    shrunk = []
    for width in WIDTHS[:-1]:
        small = embed([alignment.resize(crop, width, width) for crop in crops], True, f"At {width} pixels")
        shrunk.append(np.array([face.embedding for _, face in small]))
    return replace(table, margins=calibration.margins([*shrunk, vectors[sample]], people[sample]))


def _main_faces(
    api: Api,
    recognizer: str | None,
    progress: Progress,
    frames: Sequence[Image],
    aligned: bool,
    label: str,
    refused: Callable[[FacewireError, int], None] | None = None,
) -> Iterator[tuple[int, Face]]:
    results = api.stream(frames, embeddings=True, aligned=aligned, recognizer=recognizer)
    for result in progress(results, len(frames), label):
        if result.error and result.error.reason not in PICTURE_REASONS:
            raise result.error
        if result.error and refused:
            refused(result.error, result.index)
        if result.faces:
            yield result.index, result.faces[0]


def _crop(path: Path, face: Face, aligned: bool) -> Pixels:
    picture = decoding.decode(path.read_bytes())
    return (
        alignment.fit(picture, alignment.CROP_SIZE)
        if aligned
        else alignment.crop(picture, np.array(face.landmarks))
    )
