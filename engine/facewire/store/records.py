"""The records that pass in and out of the store."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from facewire.types import Floats, Visit

MAX_CROP_SIDE = 256


@dataclass(frozen=True, slots=True)
class CollectionVersion:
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

    `image` is an encoded, unwarped crop around the face; `landmarks`, shaped (5, 2), are in its pixels.
    `size` is the face's width in the original picture.
    """

    image: bytes
    landmarks: Floats
    size: float
    aligned: bool


@dataclass(frozen=True, slots=True)
class Cursor:
    """A reader's position. It last read at `version`, and has the change log up to `revision`.

    With a `person` or a `face`, it is still reading the people or the faces, and has those up to that key.
    """

    version: CollectionVersion | None = None
    revision: int = 0
    person: int | None = None
    face: int | None = None

    def is_at(self, version: CollectionVersion) -> bool:
        return (
            self.person is None
            and self.face is None
            and (self.version, self.revision) == (version, version.revision)
        )


type PersonRow = tuple[int, str, str]
"""A key, a name, and labels as JSON."""

type FaceRow = tuple[int, str, float, bytes | None]
"""The person's key; then the face's id, its width, and its vector if it has one."""


@dataclass(frozen=True, slots=True)
class ChangeBatch:
    """To reach `cursor`, a reader drops all that it has of the people who `changed`, and adds the rest."""

    cursor: Cursor
    changed: list[int]
    people: list[PersonRow]
    faces: list[FaceRow]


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


@dataclass(frozen=True, slots=True)
class VisitRecord:
    """`face` is the id of the face that was enrolled from it."""

    visit: Visit
    expires: datetime
    crop: Crop
    face: str | None = None


@dataclass(frozen=True, slots=True)
class VisitVector:
    """The embedding of a visit's best face, with what it takes to compare it when no model is loaded.

    Another face matches it from `threshold` up, which rises by `decade` for a tenth of the false-match rate.
    """

    fingerprint: str
    width: float
    threshold: float
    decade: float
    vector: Floats


type Record = CollectionRecord | PersonRecord | FaceRecord | VisitRecord
"""A gallery is a sequence of these: each collection, its people each before their faces, and its visits."""


def to_blob(values: Floats) -> bytes:
    return values.astype("<f4").tobytes()


def from_blob(blob: bytes) -> Floats:
    return np.frombuffer(blob, "<f4")
