"""The public methods, written once for `Engine` and `Client`."""

import os
from abc import abstractmethod
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Self

import numpy as np

from facewire.api.visits import VisitsApi, checked_visit_options
from facewire.common import checks
from facewire.errors import FacewireError, about_picture
from facewire.imaging.inputs import to_payload
from facewire.settings import CANDIDATES, LINGER_SECONDS, MAX_CHOSEN_FACES, SEARCH_RATE, VERIFY_RATE
from facewire.types import (
    Box,
    CalibrationInfo,
    Collection,
    EnrolledFace,
    Face,
    Finding,
    Frame,
    FrameResult,
    Image,
    Options,
    Payload,
    Person,
    PluginInfo,
    Portrait,
    Verification,
    VisitOptions,
)

type Frames = Iterator[tuple[Payload, float | None]]
type Results = Generator[FrameResult]


class Api(VisitsApi):
    """An image is encoded bytes, a path, a PIL image, a `RawImage`, or a BGR uint8 array.

    Every method may be called from any thread, and raises `FacewireError` when it fails.
    """

    def analyze(
        self,
        image: Image,
        *,
        collection: str | None = None,
        plugins: Iterable[str] = (),
        embeddings: bool = False,
        aligned: bool = False,
        false_match_rate: float = SEARCH_RATE,
        max_candidates: int = CANDIDATES,
        recognizer: str | None = None,
        min_confidence: float | None = None,
    ) -> list[Face]:
        """The faces in a picture, the most prominent first; an empty list if it has none.

        With `collection`, each is identified there (1:N), and at most `false_match_rate` of strangers get a
        name (the FPIR).
        `plugins` names the analyzers to run; a face that one refuses, as `liveness` may, gets no name and no
        candidates. `aligned` says that the picture is one cropped face.
        A low `min_confidence` finds more faces, and more that are none.
        """
        options = checked_options(
            collection,
            plugins,
            embeddings,
            aligned,
            false_match_rate,
            max_candidates,
            recognizer,
            min_confidence,
        )
        return self._analyze(to_payload(image), options)

    def stream(
        self,
        frames: Iterable[Image | Frame],
        *,
        collection: str | None = None,
        plugins: Iterable[str] = (),
        embeddings: bool = False,
        aligned: bool = False,
        false_match_rate: float = SEARCH_RATE,
        max_candidates: int = CANDIDATES,
        recognizer: str | None = None,
        min_confidence: float | None = None,
        video: bool = False,
        live: bool = False,
        source: str | None = None,
        record: bool = False,
        linger: float = LINGER_SECONDS,
        final_result: bool = False,
    ) -> Results:
        """`analyze` for many pictures, on all cores, with the results in order.

        `frames` is read lazily, on another thread. A bad frame sets its result's `error`, and the stream
        goes on. `video` tracks faces from each frame to the next. `live` skips stale frames when the engine
        is behind.

        A video's results have the `events` of its visits, which end once unseen for `linger` seconds.
        `source` names the camera in them. `record` stores them in the collection, and implies `video`. Those
        who are still there at the end leave in one more result, if `final_result` asks for it.
        """
        options = checked_options(
            collection,
            plugins,
            embeddings,
            aligned,
            false_match_rate,
            max_candidates,
            recognizer,
            min_confidence,
        )
        one_array = isinstance(frames, np.ndarray) and frames.ndim < 4 and frames.shape[-1:] < (5,)
        if one_array or isinstance(frames, bytes | str | os.PathLike) or not isinstance(frames, Iterable):
            raise checks.invalid("stream takes an iterable of images. For one image, call analyze.")
        feed = _Feed(frames)
        visits = checked_visit_options(source, record, linger, final_result)
        video, live = checks.flag(video, "video"), checks.flag(live, "live")
        results = self._stream(iter(feed), options, video, live, visits)
        return feed.with_errors(results)

    def verify(
        self,
        a: Image,
        b: Image,
        *,
        false_match_rate: float = VERIFY_RATE,
        aligned: bool | tuple[bool, bool] = False,
        recognizer: str | None = None,
        plugins: Iterable[str] = (),
        box_a: Sequence[float] | None = None,
        box_b: Sequence[float] | None = None,
    ) -> Verification:
        """Verification (1:1): whether the most prominent faces of two pictures are one person's.

        `false_match_rate` is the share of pairs of different people that may match. A picture that shows two
        people prominently fails with `SEVERAL_FACES`, unless its box (x, y, width, height) chooses one.
        A gatekeeper in `plugins`, such as `liveness`, judges only `b`, which does not match if it is refused.
        """
        rate, recognizer = checks.rate(false_match_rate), checks.optional_name(recognizer, "recognizer")
        flags = aligned if isinstance(aligned, tuple | list) and len(aligned) == 2 else (aligned, aligned)
        portraits = []
        for which, image, flag, box in zip("ab", (a, b), flags, (box_a, box_b), strict=True):
            with about_picture(which):
                portraits.append(_portrait(image, flag, box))
        return self._verify(portraits[0], portraits[1], rate, recognizer, checks.names(plugins, "plugin"))

    def calibration(self, *, recognizer: str | None = None) -> CalibrationInfo:
        """A recognizer's fingerprint, calibration table and cohort, for comparing embeddings yourself."""
        return self._calibration(checks.optional_name(recognizer, "recognizer"))

    def create_collection(
        self, name: str, *, recognizer: str | None = None, exist_ok: bool = False
    ) -> Collection:
        return self._create_collection(
            checks.name(name, "collection"),
            checks.optional_name(recognizer, "recognizer"),
            checks.flag(exist_ok, "exist_ok"),
        )

    def delete_collection(self, name: str) -> None:
        """Erase a collection and everyone in it."""
        self._delete_collection(checks.name(name, "collection"))

    def enroll(
        self,
        collection: str,
        person: str,
        image: Image,
        *,
        aligned: bool = False,
        replace: bool = False,
        plugins: Iterable[str] = (),
        box: Sequence[float] | None = None,
    ) -> str:
        """Add the picture's one clear main face to `person`, and return the face's id.

        The same picture twice is one face. `replace` erases the person's other faces in the same step.
        `box` (x, y, width, height) chooses a face, and the analyzers in `plugins` may refuse it.
        """
        return self._enroll(
            *checks.collection_and_person(collection, person),
            _portrait(image, aligned, box),
            checks.flag(replace, "replace"),
            checks.names(plugins, "plugin"),
        )

    def people(self, collection: str) -> list[Person]:
        """Everyone in a collection, by name."""
        return self._people(checks.name(collection, "collection"))

    def faces(self, collection: str, person: str) -> list[EnrolledFace]:
        """A person's faces, oldest first."""
        return self._faces(*checks.collection_and_person(collection, person))

    def set_labels(
        self, collection: str, person: str, labels: Mapping[str, str | None], *, merge: bool = False
    ) -> None:
        """Replace all of a person's labels. With `merge`, change only these; None then removes one."""
        merge = checks.flag(merge, "merge")
        checked = checks.label_changes(labels) if merge else checks.labels(labels)
        self._set_labels(*checks.collection_and_person(collection, person), checked, merge)

    def forget(self, collection: str, person: str, *, face: str | None = None) -> None:
        """Erase a person, or only the face with the id `face`. Erasing their last face erases them."""
        self._forget(*checks.collection_and_person(collection, person), checks.optional_name(face, "face"))

    def rename(self, collection: str, person: str, new_name: str, *, merge: bool = False) -> None:
        """Give a person another name, and erase the old one.

        A name that is taken fails with `ALREADY_EXISTS`. With `merge`, its owner gains this person's faces
        instead, and the labels that the owner lacks.
        """
        self._rename(
            *checks.collection_and_person(collection, person),
            checks.name(new_name, "person"),
            checks.flag(merge, "merge"),
        )

    def move_face(self, collection: str, face: str, person: str) -> None:
        """Give the face with the id `face` to `person`, who is made if new.

        Whoever is left with no face is erased.
        """
        collection, person = checks.collection_and_person(collection, person)
        self._move_face(collection, checks.name(face, "face"), person)

    def face_image(self, collection: str, face: str) -> bytes:
        """The picture that is kept of the face with the id `face`, as a JPEG or PNG file."""
        return self._face_image(checks.name(collection, "collection"), checks.name(face, "face"))

    def audit(self, collection: str, *, faces: Iterable[str] | None = None) -> list[Finding]:
        """Look for one person under two names, faces that are not their person's, and poor faces.

        With `faces`, only those ids are examined, each against the whole collection. It changes nothing.
        """
        collection = checks.name(collection, "collection")
        chosen = () if faces is None else checks.names(faces, "face", MAX_CHOSEN_FACES)
        return self._audit(collection, chosen) if chosen or faces is None else []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def collections(self) -> list[Collection]:
        """All collections, by name."""

    @abstractmethod
    def plugins(self) -> list[PluginInfo]:
        """The plugins found, with those that failed to load."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _analyze(self, image: Payload, options: Options) -> list[Face]: ...

    @abstractmethod
    def _stream(
        self, frames: Frames, options: Options, video: bool, live: bool, visits: VisitOptions
    ) -> Results: ...

    @abstractmethod
    def _verify(
        self, a: Portrait, b: Portrait, rate: float, recognizer: str | None, plugins: tuple[str, ...]
    ) -> Verification: ...

    @abstractmethod
    def _calibration(self, recognizer: str | None) -> CalibrationInfo: ...

    @abstractmethod
    def _create_collection(self, name: str, recognizer: str | None, exist_ok: bool) -> Collection: ...

    @abstractmethod
    def _delete_collection(self, name: str) -> None: ...

    @abstractmethod
    def _enroll(
        self, collection: str, person: str, portrait: Portrait, replace: bool, plugins: tuple[str, ...]
    ) -> str: ...

    @abstractmethod
    def _people(self, collection: str) -> list[Person]: ...

    @abstractmethod
    def _faces(self, collection: str, person: str) -> list[EnrolledFace]: ...

    @abstractmethod
    def _set_labels(
        self, collection: str, person: str, labels: Mapping[str, str | None], merge: bool
    ) -> None: ...

    @abstractmethod
    def _forget(self, collection: str, person: str, face: str | None) -> None: ...

    @abstractmethod
    def _rename(self, collection: str, person: str, new_name: str, merge: bool) -> None: ...

    @abstractmethod
    def _move_face(self, collection: str, face: str, person: str) -> None: ...

    @abstractmethod
    def _face_image(self, collection: str, face: str) -> bytes: ...

    @abstractmethod
    def _audit(self, collection: str, faces: tuple[str, ...]) -> list[Finding]:
        """No `faces` means all of them."""


def checked_options(
    collection: str | None,
    plugins: Iterable[str],
    embeddings: bool,
    aligned: bool,
    false_match_rate: float,
    max_candidates: int,
    recognizer: str | None,
    min_confidence: float | None,
) -> Options:
    return Options(
        checks.optional_name(collection, "collection"),
        checks.names(plugins, "plugin"),
        checks.flag(embeddings, "embeddings"),
        checks.flag(aligned, "aligned"),
        checks.rate(false_match_rate),
        checks.candidates(max_candidates),
        checks.optional_name(recognizer, "recognizer"),
        checks.confidence(min_confidence),
    )


def _portrait(image: Image, aligned: bool, box: Sequence[float] | None) -> Portrait:
    if checks.flag(aligned, "aligned") and box is not None:
        raise checks.invalid("An aligned picture is one face, so it takes no box.")
    return Portrait(to_payload(image), bool(aligned), None if box is None else Box(*checks.box(box)))


class _Feed:
    """A caller's frames as payloads. An error in reading one is reported with that frame's result."""

    def __init__(self, frames: Iterable[Image | Frame]) -> None:
        self._frames = frames
        self._errors: dict[int, FacewireError] = {}
        self._failure: BaseException | None = None

    def __iter__(self) -> Frames:
        try:
            for index, frame in enumerate(self._frames):
                yield self._convert(index, frame if isinstance(frame, Frame) else Frame(frame))
        except GeneratorExit:
            raise
        except BaseException as failure:  # Even SystemExit, which would end this thread unseen.
            self._failure = failure

    def _convert(self, index: int, frame: Frame) -> tuple[Payload, float | None]:
        timestamp = None
        try:
            timestamp = checks.timestamp(frame.timestamp)
            return to_payload(frame.image), timestamp
        except FacewireError as error:
            self._errors[index] = error
            return b"", timestamp  # Holds the frame's place.

    def with_errors(self, results: Results) -> Results:
        with closing(results):
            for result in results:
                for dropped in range(result.index - result.dropped, result.index) if self._errors else ():
                    self._errors.pop(dropped, None)
                result.error = self._errors.pop(result.index, result.error)
                yield result
        if self._failure:
            raise self._failure
