"""The durable gallery, and the records that pass in and out of it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import TypeAlias

import numpy as np

from facewire.types import Floats

MAX_CROP_SIDE = 256


@dataclass(frozen=True, slots=True)
class Head:
    """A collection at one moment. `revision` rises with every change.

    A database that is restored from a backup counts keys and revisions again, so each change also draws a
    random `stamp`.
    """

    key: int
    recognizer: str
    revision: int
    stamp: int | None


@dataclass(frozen=True, slots=True)
class Crop:
    """All that is kept of a picture: enough to embed its face again with any model.

    `image` is an encoded, unwarped cut round the face; `landmarks`, shaped (5, 2), are in its pixels.
    `size` is the face's width in the original picture.
    """

    image: bytes
    landmarks: Floats
    size: float
    aligned: bool


@dataclass(frozen=True, slots=True)
class Change:
    """A person's present state. `vectors` is by face id, with None where the fingerprint has none yet.

    A person who was forgotten has no faces. The faces are in the order of their crops' digests, so a fit does
    not depend on the order of enrolment.
    """

    key: int
    name: str
    labels: dict[str, str]
    vectors: dict[str, Floats | None]
    sizes: dict[str, float]


@dataclass(frozen=True, slots=True)
class Changes:
    """Part of a change log, up to `revision`, as it was at `head`."""

    head: Head
    revision: int
    people: list[Change]


@dataclass(frozen=True, slots=True)
class CollectionRecord:
    name: str
    recognizer: str


@dataclass(frozen=True, slots=True)
class PersonRecord:
    name: str
    labels: dict[str, str]


@dataclass(frozen=True, slots=True)
class FaceRecord:
    """`vectors` is by fingerprint."""

    id: str
    enrolled_at: datetime
    crop: Crop
    vectors: dict[str, Floats]


Record: TypeAlias = CollectionRecord | PersonRecord | FaceRecord
"""A whole gallery is a run of these: each collection, then each of its people followed by their faces."""


def to_blob(values: Floats) -> bytes:
    return values.astype("<f4").tobytes()


def from_blob(blob: bytes) -> Floats:
    return np.frombuffer(blob, "<f4")
