"""Keeps each collection's index in step with the store, through the store's change log."""

from __future__ import annotations

import logging
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from facewire import align, decide, detect, enrolment
from facewire.embed import Encoder, FrameFaces
from facewire.errors import FacewireError, Reason
from facewire.fits import Aside, FittedIndex
from facewire.images import Picture
from facewire.index import Index
from facewire.pipeline import Pipeline
from facewire.store import Change, Head
from facewire.store.queries import Store
from facewire.types import Candidate, Floats

log = logging.getLogger(__name__)

_PEOPLE_AT_ONCE = 1000
_SWEEP_SECONDS = 0.5


@dataclass
class _Loaded:
    """`index` holds the log up to `revision`, and last read it at `seen`."""

    recognizer: str
    index: Index | FittedIndex
    revision: int = 0
    seen: Head | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class Gallery:
    """Every search first catches up, so it sees whatever any process has acknowledged."""

    def __init__(self, store: Store, pipeline: Pipeline, aside: Aside) -> None:
        self._store = store
        self._pipeline = pipeline
        self._aside = aside
        self._loaded: dict[str, _Loaded] = {}
        self._closed = threading.Event()
        sweep = partial(_repeat, weakref.WeakMethod(self._sweep), self._closed)
        self._sweeper = threading.Thread(target=sweep, name="facewire-sweep", daemon=True)
        self._sweeper.start()

    def search(
        self,
        name: str,
        head: Head,
        vectors: Floats,
        sizes: Floats,
        count: int,
        rate: float,
        looks: int | None = None,
    ) -> tuple[list[list[Candidate]], list[float]]:
        """For each face, given its vector and width: the `count` nearest people, and the score to reach."""
        loaded = self.load(name, head)
        if isinstance(loaded.index, FittedIndex):
            return loaded.index.search(vectors, sizes, count, decide.rate_a_look(rate, looks))
        with loaded.lock:
            found, enrolled = [loaded.index.nearest(vector, count) for vector in vectors], len(loaded.index)
        calibration = self._pipeline.encoder(head.recognizer).calibration
        pairs = zip(sizes.tolist(), (width for _, width in found), strict=True)
        thresholds = [decide.threshold(calibration, rate, enrolled, widths, looks) for widths in pairs]
        return [people for people, _ in found], thresholds

    def load(self, name: str, head: Head) -> _Loaded:
        """Bring the collection's index up to `head`, or to a later state."""
        encoder = self._pipeline.encoder(head.recognizer)
        while True:
            loaded = self._loaded.get(name) or self._loaded.setdefault(name, self._empty(head, encoder))
            with loaded.lock:
                if loaded.recognizer == head.recognizer and self._catch_up(name, loaded, head, encoder):
                    return loaded
                # The collection was deleted and made again, or the database was put back to an earlier state.
                if self._loaded.get(name) is loaded:
                    self.drop(name)

    def refresh(self, name: str, head: Head | None = None) -> None:
        """Drop from memory, now, what was erased from the store."""
        if name in self._loaded:
            try:
                self.load(name, head or self._store.head(name))
            except Exception:  # The next search loads it anew, and reports whatever is still wrong.
                self.drop(name)

    def drop(self, name: str) -> None:
        self._loaded.pop(name, None)

    def close(self) -> None:
        self._closed.set()
        self._sweeper.join()

    def _catch_up(self, name: str, loaded: _Loaded, head: Head, encoder: Encoder) -> bool:
        """False if the store's log does not continue the one that the index was made from."""
        behind = (loaded.seen, loaded.revision) != (head, head.revision)
        while behind:
            if self._closed.is_set():
                raise FacewireError(Reason.UNAVAILABLE, "The engine is closed.")
            changes = self._store.changes(
                name, loaded.seen, loaded.revision, encoder.fingerprint, _PEOPLE_AT_ONCE
            )
            if changes is None:
                return False
            if changes.head.recognizer != head.recognizer:
                message = f"The collection {name!r} was deleted during the call."
                raise FacewireError(Reason.NOT_FOUND, message, collection=name)
            self._apply(name, changes.people, loaded.index, encoder)
            loaded.seen, loaded.revision = changes.head, changes.revision
            behind = changes.revision < changes.head.revision
        return True

    def _sweep(self) -> None:
        """Follow the store without a search, so that what another process erases soon leaves this one too."""
        if names := list(self._loaded):
            with suppress(FacewireError):  # While the store is away, every search fails and says so.
                heads = self._store.heads()
                for name in names:
                    self.refresh(name, heads.get(name))

    def _empty(self, head: Head, encoder: Encoder) -> _Loaded:
        if encoder.fitted:
            index = FittedIndex(encoder.fitted, partial(self._shrunk, encoder), self._aside)
            return _Loaded(head.recognizer, index)
        return _Loaded(head.recognizer, Index())

    def _shrunk(self, encoder: Encoder, face: str, size: int) -> Floats | None:
        """The vector that a stored face would have as a probe of `size` pixels a side."""
        crop, embedder = self._store.crop(face), self._pipeline.embedder
        if crop is None:
            return None
        small = Picture(align.resize(enrolment.from_crop(crop, embedder).crops()[0], size, size))
        vector: Floats = encoder(FrameFaces(embedder, small, [detect.whole(small)], aligned=True))[0]
        return vector

    def _apply(self, name: str, changes: list[Change], index: Index | FittedIndex, encoder: Encoder) -> None:
        stored = {face: vector for change in changes for face, vector in change.vectors.items()}
        for face in stored:  # Until it has encoded one, the length of its vectors is unknown.
            if encoder.dimensions is None:
                self._embed(face, encoder)
        # An import has no models, so it cannot refuse a vector of the wrong length.
        usable = {face: v for face, v in stored.items() if v is not None and len(v) == encoder.dimensions}
        if missing := [face for face in stored if face not in usable]:
            usable |= self._embed_again(name, missing, encoder)
        for change in changes:
            vectors = {face: usable[face] for face in change.vectors if face in usable}
            if isinstance(index, Index):
                index.put(change.key, change.name, change.labels, vectors, change.sizes)
            else:
                index.put(change.key, change.name, change.labels, vectors)

    def _embed_again(self, name: str, faces: list[str], encoder: Encoder) -> dict[str, Floats]:
        """Vectors for faces that were enrolled with other models, from their stored crops."""
        log.info("Embedding %d stored faces for the model %s", len(faces), encoder.fingerprint)
        made = {face: vector for face in faces if (vector := self._embed(face, encoder)) is not None}
        self._store.add_vectors(name, encoder.fingerprint, made)
        return made

    def _embed(self, face: str, encoder: Encoder) -> Floats | None:
        crop = self._store.crop(face)
        return encoder(enrolment.from_crop(crop, self._pipeline.embedder))[0] if crop else None


def _repeat(method: weakref.WeakMethod[Callable[[], None]], stop: threading.Event) -> None:
    """The reference is weak, so that an engine that nobody closed can still be collected."""
    while not stop.wait(_SWEEP_SECONDS) and (call := method()):
        call()
        del call
