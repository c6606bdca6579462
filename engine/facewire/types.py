"""Requests and results, the same in-process and over the wire."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from facewire.errors import FacewireError

if TYPE_CHECKING:
    import PIL.Image

type Pixels = NDArray[np.uint8]
type Floats = NDArray[np.float32]
type Array = NDArray[Any]
PixelFormat = Literal["bgr", "rgb", "grey", "i420"]
EventKind = Literal["arrived", "named", "left"]
Cause = Literal["gone", "ended", "lost", "stopped"]


@dataclass(frozen=True, slots=True)
class RawImage:
    """Uncompressed 8-bit pixels, row after row with no padding."""

    data: bytes = field(repr=False)
    width: int
    height: int
    format: PixelFormat = "bgr"


@runtime_checkable
class BinaryFile(Protocol):
    """A file that is open for reading bytes, or anything that reads as one does."""

    def read(self, size: int, /) -> bytes: ...


Payload = bytes | RawImage
"""A picture as it travels: an encoded file's bytes, or raw pixels."""

type Image = Payload | bytearray | memoryview | str | os.PathLike[str] | BinaryFile | PIL.Image.Image | Array
"""A picture as callers give it. An array is uint8, shaped (height, width, 3), in BGR order."""


@dataclass(frozen=True, slots=True)
class Frame:
    """A picture in a stream, with a time in seconds that its result echoes, and that times tracks."""

    image: Image
    timestamp: float | None = None


@dataclass(frozen=True, slots=True)
class Options:
    """What to do with each picture: the keyword arguments of `analyze`."""

    collection: str | None
    plugins: tuple[str, ...]
    embeddings: bool
    aligned: bool
    false_match_rate: float
    max_candidates: int
    recognizer: str | None
    min_confidence: float | None = None


@dataclass(frozen=True, slots=True)
class VisitOptions:
    """What to do with a video's visits: keyword arguments of `stream`."""

    source: str
    record: bool
    linger: float
    final_result: bool


@dataclass(frozen=True, slots=True)
class VisitFilter:
    """Which visits to list: the keyword arguments of `visits`."""

    person: str | None = None
    unknown: bool = False
    source: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    like: Payload | None = None
    visit: str | None = None
    visitor: str | None = None
    newest_first: bool = False


class Point(NamedTuple):
    x: float
    y: float


class Box(NamedTuple):
    """Whole pixels of the picture as its EXIF tag shows it, from its top left corner; never outside it."""

    x: int
    y: int
    width: int
    height: int

    @property
    def area(self) -> int:
        return self.width * self.height

    def shared_area(self, other: Box) -> int:
        width = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        height = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return max(width, 0) * max(height, 0)

    def overlap(self, other: Box) -> float:
        """Intersection over union."""
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared)


@dataclass(frozen=True, slots=True)
class Portrait:
    """For `verify` or `enroll`: an aligned face, or a photo of one person, whom `box` may choose."""

    image: Payload
    aligned: bool = False
    box: Box | None = None


class Result:
    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """The fields by name, as `json.dumps` takes them."""
        return dict(jsonable(self))


@dataclass(frozen=True, slots=True)
class Candidate(Result):
    """An enrolled person, with the score of their face that is most like the one seen."""

    person: str
    labels: dict[str, str]
    score: float


@dataclass(frozen=True, slots=True)
class Attribute(Result):
    """What an analyzer says of a face: a label with a confidence, a number, or a vector."""

    label: str | None = None
    confidence: float | None = None
    value: float | None = None
    vector: tuple[float, ...] = ()


@dataclass(slots=True, eq=False)
class Face(Result):
    """One face in a picture.

    `landmarks` are the eyes, the tip of the nose and the corners of the mouth, each pair from the
    picture's left to its right. `person` is None for a stranger; `candidates` are the nearest people,
    best first, whether or not they match. `embedding` is float32, shaped (dimensions,), and may be
    compared, by dot product, only with embeddings that have the same `model`. `quality` runs from 0 to 1, and
    `quality_issues` holds any of "small", "blurred", "dark", "occluded" and "profile". `threshold` is the
    score that the best candidate needed. In a video, `visit` is the `number` in the events of the
    face's visit.
    """

    box: Box
    confidence: float
    landmarks: tuple[Point, ...]
    person: str | None = None
    candidates: list[Candidate] = field(default_factory=list)
    track_id: int | None = None
    attributes: dict[str, Attribute] = field(default_factory=dict)
    embedding: Floats | None = field(default=None, repr=False)
    model: str | None = None
    quality: float | None = None
    quality_issues: tuple[str, ...] = ()
    threshold: float | None = None
    visit: int | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Face) and self._values() == other._values()

    def _values(self) -> list[object]:
        values = (getattr(self, name) for name in self.__dataclass_fields__)
        return [value.tolist() if isinstance(value, np.ndarray) else value for value in values]


@dataclass(frozen=True, slots=True)
class Visit(Result):
    """One person's stay in front of one source. While it is `ongoing`, `left` is when they were last seen.

    `person` is None for a stranger. A recorded stranger has a `visitor`, which is the same when they return.
    `score` is the best that the face had with the person's, and None if a user gave the name.
    """

    id: str
    source: str
    person: str | None
    visitor: str | None
    arrived: datetime
    left: datetime
    score: float | None
    attributes: dict[str, Attribute]
    ongoing: bool = False


@dataclass(frozen=True, slots=True)
class Event(Result):
    """Someone has "arrived", been "named" since, or "left" for a `cause`.

    `time` and `box` are those of the frame, and `labels` the person's. `number` counts one stream's visits
    from 1. One that comes from `events` has an `id`, after which that can resume.
    """

    kind: EventKind
    time: datetime
    visit: Visit
    number: int
    labels: dict[str, str]
    box: Box
    cause: Cause | None = None
    id: str | None = None


@dataclass(slots=True)
class FrameResult(Result):
    """The answer to one frame.

    `index` counts the frames sent, from 0. `dropped` is how many frames just before this one a live
    stream skipped. A frame that failed has an `error` and no faces. `events` are the steps that a video's
    visits have taken since the last result. A `final` result answers no frame, and has only events.
    """

    index: int
    timestamp: float | None = None
    faces: list[Face] = field(default_factory=list)
    dropped: int = 0
    ended_tracks: list[int] = field(default_factory=list)
    error: FacewireError | None = None
    events: list[Event] = field(default_factory=list)
    final: bool = False


@dataclass(frozen=True, slots=True)
class Verification(Result):
    """Whether two pictures show one person: `match` is `score >= threshold`, unless `b` is refused."""

    match: bool
    score: float
    threshold: float
    face_a: Face
    face_b: Face

    def __bool__(self) -> bool:
        """`if verify(a, b):` must not let everyone in."""
        return self.match


@dataclass(frozen=True, slots=True, eq=False)
class CalibrationInfo(Result):
    """What the thresholds are made from, for embeddings with the fingerprint `model`.

    `scores[i]` is reached by the share `rates[i]` of pairs of different people. The rates fall. `cohort` is
    the embeddings of the shipped faces that show look-alikes: float32, shaped (faces, dimensions).
    """

    model: str
    rates: list[float]
    scores: list[float]
    cohort: Floats = field(repr=False)


@dataclass(frozen=True, slots=True)
class Collection(Result):
    """A set of people to search, with how many `people` and `faces` it holds."""

    name: str
    recognizer: str
    people: int
    faces: int


@dataclass(frozen=True, slots=True)
class Person(Result):
    """An enrolled person, with the number of their `faces`."""

    name: str
    labels: dict[str, str]
    faces: int


@dataclass(frozen=True, slots=True)
class EnrolledFace(Result):
    """A stored face. `size` is the width in pixels that it had in its picture."""

    id: str
    size: int
    enrolled_at: datetime


@dataclass(frozen=True, slots=True)
class Finding(Result):
    """What `audit` takes to be wrong with the face whose id is `face`. Its person is the first of `people`.

    "duplicate": the two `people` are one, and `score` is the face's with the second.
    "outlier": the face is not its person's, and `score` is its score with them. A second of `people` is the
    one whom it matches.
    "low_quality": the face is too poor to match, and `score` is its quality.
    """

    kind: str
    people: tuple[str, ...]
    face: str
    score: float


@dataclass(frozen=True, slots=True)
class PluginInfo(Result):
    """A plugin and the names that it registered, or the `error` that keeps it from being used."""

    name: str
    version: str
    recognizers: tuple[str, ...] = ()
    analyzers: tuple[str, ...] = ()
    restorers: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    error: str | None = None


def _plain(value: Any) -> Any:
    if isinstance(value, FacewireError):
        return {"reason": value.reason, "message": value.message}
    return str(value)


def jsonable(value: Any, other: Callable[[Any], Any] = _plain) -> Any:
    """Results, and what holds them, as dictionaries, lists, strings and numbers. `other` does the rest."""
    if is_dataclass(value):
        return {each.name: jsonable(getattr(value, each.name), other) for each in fields(value)}
    if hasattr(value, "_asdict"):
        return value._asdict()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, dict):
        return {key: jsonable(each, other) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(each, other) for each in value]
    return value if isinstance(value, str | int | float | None) else other(value)
