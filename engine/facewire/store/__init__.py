"""The durable gallery, and the records that pass in and out of it."""

from __future__ import annotations

from dataclasses import dataclass

from facewire.types import Floats


@dataclass(frozen=True, slots=True)
class Head:
    """A collection at one moment. `key` is never reused, and `revision` rises with every change."""

    key: int
    recognizer: str
    revision: int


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
