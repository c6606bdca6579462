"""Keeps each collection's index in step with the store, through the store's change log."""

import json
import logging
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache, partial

from facewire.common import waiting
from facewire.common.timing import timed
from facewire.detection.detections import whole_picture
from facewire.errors import FacewireError, Reason, public
from facewire.gallery import enrolment
from facewire.gallery.fitted.index import FittedIndex
from facewire.gallery.index.exact import Index, Nearest
from facewire.gallery.reindexing import Reindexed, Reindexer, vector_length
from facewire.imaging import alignment
from facewire.imaging.picture import Picture
from facewire.recognition import thresholds
from facewire.recognition.encoder import Encoder
from facewire.recognition.faces import FrameFaces
from facewire.recognition.naming import Ranking
from facewire.recognition.pipeline import Pipeline
from facewire.recognition.thresholds import Comparison, Search
from facewire.settings import DEFAULT_RECOGNIZER
from facewire.store.queries import Store
from facewire.store.records import ChangeBatch, CollectionVersion, Cursor, from_blob
from facewire.types import Floats

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 0.5


@dataclass
class _Loaded:
    """`index` holds the store up to `cursor`. Whoever moves them on has the `lock`."""

    encoder: Encoder
    index: Index | FittedIndex
    cursor: Cursor
    checked: tuple[float, CollectionVersion] | None = None
    """When the index was last found to have all that the store has. Until then it is not searched."""
    build: waiting.Outcome | None = None
    """While there is one, only its thread moves the index on."""
    lock: threading.Lock = field(default_factory=threading.Lock)


class _Dropped(Exception):
    """Ends a build whose index is no longer wanted."""


class Gallery:
    """Every search first catches up, so it sees whatever any process had acknowledged when it arrived.

    A caller applies one batch of changes itself. Anything longer is a build, on a thread of its own.
    A `recognizer` is used in place of each collection's own.
    """

    def __init__(
        self,
        store: Store,
        pipeline: Pipeline,
        blocking: waiting.Blocking,
        reindexer: Reindexer,
        recognizer: str | None = None,
    ) -> None:
        self._recognizer = recognizer
        self.reindexer = reindexer
        self._store = store
        self._pipeline = pipeline
        self._blocking = blocking
        self._loaded: dict[str, _Loaded] = {}
        self._stopped = threading.Event()
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._start("sweep", partial(_repeat, weakref.WeakMethod(self._sweep), self._stopped))

    def version(self, collection: str) -> CollectionVersion:
        """Waits until the collection can be searched, which may defer the caller's attempt."""
        loaded, version = self._current(collection, waiting.wait)
        if isinstance(loaded.index, FittedIndex):
            loaded.index.wait_for_fit()
        return version

    @timed("search")
    def search(
        self, collection: str, version: CollectionVersion, vectors: Floats, widths: Floats, count: int
    ) -> list[Ranking]:
        """For each probe, given its vector and its width, the `count` best people."""
        loaded = self._loaded.get(collection)
        if not (loaded and loaded.checked and loaded.checked[1] == version):
            loaded, latest = self._current(collection, self._block)
            if latest.recognizer != version.recognizer:
                message = f"The collection {collection!r} was deleted during the call."
                raise FacewireError(Reason.NOT_FOUND, message, collection=collection)
        if isinstance(loaded.index, FittedIndex):
            return loaded.index.search(vectors, widths, count)
        rank = partial(ranking, loaded.encoder, loaded.index)
        rankings = map(rank, vectors, widths.tolist(), loaded.index.nearest(vectors, count), strict=False)
        return [*rankings] or [Ranking()] * len(vectors)

    def comparable(self, collection: str) -> tuple[Encoder, Index]:
        """The collection's faces as vectors that can be compared in pairs. It may defer the caller's attempt.

        A fitted recognizer's cannot, so its collection, which is small, is indexed with the default one.
        """
        if not self._pipeline.encoder(self._store.version(collection).recognizer).fitted:
            loaded = self._current(collection, waiting.wait)[0]
        else:
            parts = self._store, self._pipeline, self._blocking, self.reindexer
            with closing(Gallery(*parts, recognizer=DEFAULT_RECOGNIZER)) as other:
                loaded = other._current(collection, self._block)[0]
        if not isinstance(loaded.index, Index):  # It was deleted and made again meanwhile.
            return self.comparable(collection)
        return loaded.encoder, loaded.index

    def preload(self, names: Sequence[str]) -> threading.Thread:
        """Index these in the background, in turn. A search of a later one starts that one at once."""

        def load() -> None:
            for name in names:
                if self._stopped.is_set():
                    return
                try:
                    if build := self._follow(name):
                        build.result()
                except FacewireError as error:
                    self._log_failure(name, error)

        return self._start("preload", load)

    def reindex(self, name: str, prune: bool) -> Reindexed:
        encoder = self._pipeline.encoder(self._store.version(name).recognizer)
        embedded = self.reindexer.complete(name, encoder, self._check_running)
        pruned = self._store.prune_vectors(name, encoder.fingerprint) if prune else 0
        return Reindexed(name, encoder.fingerprint, embedded, pruned)

    def refresh(self, name: str) -> None:
        """Drop from memory what was erased from the store: now, or as part of a build."""
        if name in self._loaded:
            try:
                self._follow(name)
            except Exception:  # The next search loads it anew, and reports whatever is still wrong.
                self.drop(name)

    def drop(self, name: str, only: _Loaded | None = None) -> None:
        with self._lock:
            if only is None or self._loaded.get(name) is only:
                self._loaded.pop(name, None)

    def stop(self) -> None:
        """End the builds, and fail whatever waits for one. Collections that are indexed go on serving."""
        self._stopped.set()

    def close(self) -> None:
        self.stop()
        with self._lock:
            threads = list(self._threads)
        for thread in threads:
            thread.join()

    def _current(
        self, name: str, wait: Callable[[waiting.Outcome], None]
    ) -> tuple[_Loaded, CollectionVersion]:
        """One look at the store serves every request that had arrived when it began."""
        arrived = waiting.arrived()
        while True:
            loaded = self._loaded.get(name)
            if loaded and (checked := loaded.checked) and checked[0] > arrived:
                return loaded, checked[1]
            if build := self._follow(name):
                wait(build)

    def _block(self, build: waiting.Outcome) -> None:
        """For a frame that is too far on to be deferred, and whose index has just been dropped."""
        with self._blocking():
            waiting.check(build)

    def _follow(self, name: str) -> waiting.Outcome | None:
        """Catch up with the store if that is quick. Otherwise, returns the build that will."""
        began, version = waiting.now(), self._store.version(name)
        loaded = self._loaded.get(name) or self._loaded.setdefault(
            name, self._empty(self._pipeline.encoder(self._recognizer or version.recognizer))
        )
        if loaded.cursor.is_at(version):
            loaded.checked = began, version
            return None
        if build := loaded.build:
            return build
        with loaded.lock:
            if loaded.checked and not loaded.build:
                if loaded.checked[0] < began:
                    try:
                        self._advance(name, loaded)
                    except _Dropped:
                        return None
                if loaded.checked[0] > began or loaded.cursor.is_at(version):
                    return None
            if not loaded.build:
                self._check_running()
                loaded.build = build = waiting.pending()
                self._start("index", partial(self._build, name, loaded, build))
            return loaded.build

    def _advance(self, name: str, loaded: _Loaded) -> list[str]:
        """Apply the next batch, unless some of its faces lack vectors. Returns those."""
        began, encoder = waiting.now(), loaded.encoder
        changes = self._store.changes(name, loaded.cursor, encoder.fingerprint)
        version = changes.cursor.version if changes else None
        if not (changes and version and (self._recognizer or version.recognizer) == encoder.name):
            # The collection was deleted and made again, or the database was put back to an earlier state.
            self.drop(name, loaded)
            raise _Dropped
        self.reindexer.find_dimensions(encoder, (face for _, face, _, _ in changes.faces))
        length = vector_length(encoder)
        missing = [face for _, face, _, vector in changes.faces if not vector or len(vector) != length]
        if not missing:
            _apply(changes, loaded.index)
            loaded.cursor = changes.cursor
            if loaded.cursor.is_at(version):
                loaded.checked = began, version
        return missing

    def _build(self, name: str, loaded: _Loaded, build: waiting.Outcome) -> None:
        failure = None
        try:
            self._catch_up(name, loaded)
        except _Dropped:  # Those who wait look again.
            pass
        except BaseException as error:
            self.drop(name, loaded)
            self._log_failure(name, failure := public(error))
        with loaded.lock:
            loaded.build = None
        build.set_result(failure)

    def _catch_up(self, name: str, loaded: _Loaded) -> None:
        def check() -> None:
            self._check_running()
            if self._loaded.get(name) is not loaded:
                raise _Dropped

        began, first = waiting.now(), True
        while not (loaded.checked and loaded.checked[0] > began):
            check()
            with loaded.lock:
                missing = self._advance(name, loaded)
            if missing and first and not loaded.checked:
                # This may take hours, and meanwhile memory must keep nobody who is forgotten.
                empty, first = self._empty(loaded.encoder), False
                loaded.index, loaded.cursor = empty.index, empty.cursor
                self.reindexer.complete(name, loaded.encoder, check)
            else:
                self.reindexer.embed(name, missing, loaded.encoder, check)

    def _log_failure(self, name: str, error: FacewireError) -> None:
        """Not the message, which may name a person."""
        if not self._stopped.is_set() and error.reason != Reason.NOT_FOUND:
            fields = {key: error.metadata[key] for key in ("face", "plugin") if key in error.metadata}
            log.warning(
                "The collection %r cannot be searched: %s", name, error.reason, extra={"fields": fields}
            )

    def _check_running(self) -> None:
        if self._stopped.is_set():
            raise FacewireError(Reason.UNAVAILABLE, "The engine stopped before the collection was indexed.")

    def _start(self, name: str, work: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=work, name=f"facewire-{name}", daemon=True)
        with self._lock:
            thread.start()
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        return thread

    def _sweep(self) -> None:
        """Follow the store without a search, so that what another process erases soon leaves this one too."""
        if self._loaded:
            with suppress(FacewireError):  # While the store is away, every search fails and says so.
                versions = self._store.versions()
                for name, loaded in self._loaded.copy().items():
                    if name not in versions or not (loaded.build or loaded.cursor.is_at(versions[name])):
                        self.refresh(name)

    def _empty(self, encoder: Encoder) -> _Loaded:
        if encoder.fitted:
            index = FittedIndex(encoder.fitted, partial(self._shrunk, encoder), self._blocking)
            return _Loaded(encoder, index, Cursor())  # It takes whole people, as the log has them.
        return _Loaded(encoder, Index(), Cursor(person=0, face=0))

    def _shrunk(self, encoder: Encoder, face: str, size: int) -> Floats | None:
        """The vector that a stored face would have as a probe of `size` pixels a side."""
        crop, embedder = self._store.crop(face), self._pipeline.embedder
        if crop is None:
            return None
        small = Picture(alignment.resize(enrolment.from_crop(crop, embedder).crops()[0], size, size))
        vector: Floats = encoder(FrameFaces(embedder, small, [whole_picture(small)], aligned=True))[0]
        return vector


def ranking(encoder: Encoder, index: Index, vector: Floats, width: float, found: Nearest) -> Ranking:
    """What the index has `found` for a probe, with the threshold that follows from it."""
    search = Search(found.faces, found.neighbours, cache(partial(index.neighbours, found.vector, found.key)))
    pair = Comparison((vector, found.vector), (width, found.width), search=search)
    return Ranking(found.candidates, found.revisions, partial(thresholds.threshold, encoder, pair))


def _apply(changes: ChangeBatch, index: Index | FittedIndex) -> None:
    faces = changes.faces
    owners, ids, sizes, blobs = zip(*faces, strict=True) if faces else [()] * 4
    vectors = from_blob(b"".join(blobs)).reshape(len(faces), -1 if faces else 0)
    if isinstance(index, Index):
        index.change(changes.changed, changes.people, owners, sizes, vectors)
        return
    people = {key: (name, labels) for key, name, labels in changes.people}
    own: dict[int, dict[str, Floats]] = {key: {} for key in changes.changed}
    for key, face, vector in zip(owners, ids, vectors, strict=True):
        own[key][face] = vector.copy()  # A view would keep the others' vectors after they were forgotten.
    for key, kept in own.items():
        name, text = people.get(key, ("", "{}"))
        index.put(key, name, json.loads(text), kept)


def _repeat(method: weakref.WeakMethod[Callable[[], None]], stop: threading.Event) -> None:
    """The reference is weak, so that an engine that nobody closed can still be collected."""
    while not stop.wait(_SWEEP_SECONDS) and (call := method()):
        call()
        del call
