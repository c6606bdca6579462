"""The cohort: shipped faces of many kinds of people, as a recognizer encodes them."""

import hashlib
from collections.abc import Callable

import numpy as np

from facewire.common import files
from facewire.common.environment import Environment
from facewire.detection.detections import whole_picture
from facewire.imaging.picture import Picture
from facewire.models import reference
from facewire.recognition.embedder import Embedder
from facewire.recognition.faces import FrameFaces, read_only
from facewire.runtime import cache
from facewire.types import Floats


def vectors(encode: Callable[[FrameFaces], Floats], embedder: Embedder, fingerprint: str) -> Floats:
    """From the cache, if they are there."""
    sheet = files.sha256(reference.DATA / reference.COHORT_SHEET)
    key = hashlib.sha256((fingerprint + sheet).encode()).hexdigest()[:32]
    path = Environment.read().cache / "cohort" / f"{key}.npz"
    if (saved := cache.load(path).get("vectors")) is not None:
        return saved
    rows = []
    embeddings = read_only(embedder.of_sheet(reference.COHORT_SHEET))
    for crop, embedding in zip(reference.crops(reference.COHORT_SHEET), embeddings, strict=True):
        picture = Picture(np.ascontiguousarray(crop[..., ::-1]))
        rows.append(encode(FrameFaces(embedder, picture, [whole_picture(picture)], True, embedding[None]))[0])
    made = np.array(rows)
    cache.save(path, lambda _: {"vectors": made})
    return made
