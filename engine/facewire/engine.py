"""The engine in this process: the parts, wired together."""

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from facewire import settings
from facewire.api import Api, Frames, Results
from facewire.api.visits import checked_visit_options
from facewire.common import checks
from facewire.common.environment import Environment
from facewire.errors import FacewireError, Reason
from facewire.gallery import audit, duplicates, enrolment, reindexing
from facewire.gallery.fallback import objection
from facewire.gallery.fitted import limits
from facewire.gallery.sync import Gallery
from facewire.models.sources import locate
from facewire.models.weights import Weights
from facewire.plugin import FittedRecognizer
from facewire.plugin_host.origins import origin
from facewire.plugin_host.registry import Registry, pick
from facewire.plugin_host.selection import PluginSettings, Selection
from facewire.plugin_host.watchdog import Allowance, Watchdog
from facewire.recognition import thresholds, verification
from facewire.recognition.gatekeeping import Gatekeepers
from facewire.recognition.identify import Identifier
from facewire.recognition.pipeline import Pipeline
from facewire.runtime import Runtime
from facewire.runtime.openvino.runtime import OpenVinoRuntime
from facewire.store.location import Location
from facewire.store.queries import Store
from facewire.streaming.session import Session
from facewire.streaming.workers import Lane, Workers
from facewire.tracking.video import VideoPipeline
from facewire.types import (
    CalibrationInfo,
    Collection,
    EnrolledFace,
    Event,
    Face,
    Finding,
    FrameResult,
    Options,
    Payload,
    Person,
    PluginInfo,
    Portrait,
    Verification,
    Visit,
    VisitFilter,
    VisitOptions,
)
from facewire.visits.feed import Feed
from facewire.visits.history import History
from facewire.visits.recorder import StreamRecording
from facewire.visits.session import VideoSession
from facewire.visits.stream import StreamVisits

_UNRECORDED = checked_visit_options(None, False, settings.LINGER_SECONDS, False)


def _runtime(triton: str | None, cores: int, int8: bool) -> Runtime:
    if not triton:
        return OpenVinoRuntime(cores, int8=int8)
    from facewire.runtime.triton.runtime import TritonRuntime

    return TritonRuntime(triton, cores)


class Engine(Api):
    """Runs facewire in this process.

    `store` is the gallery's SQLite file, `":memory:"` or a `postgresql://` URL, and is opened when first
    needed. `models` is a folder of model files, or `"builtin"`; by default, the recorded choice. `weights`
    is a folder that `facewire train` wrote. `restorers` names outside restorers to apply, and `cores` limits
    the cores used. `only_plugins` and `skip_plugins` choose the plugins to load, and `plugin_settings` is
    `{"PLUGIN": {"SETTING": VALUE}}`. `triton` is the `HOST:PORT` of a Triton server to run the networks.
    Each of these defaults to its `FACEWIRE_*` variable.

    `int8=False` runs every network in float. With `preload=False` the models load when first needed.
    `create_store=False` is for reading: a named store that is missing is then `NOT_FOUND`.
    `fallback=False` fails where the built-in models would stand in for the standard ones.

    `record=False` refuses streams that ask to be recorded. Visits expire `keep_days` after they are stored.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | None = None,
        models: str | os.PathLike[str] | None = None,
        *,
        weights: str | os.PathLike[str] | None = None,
        restorers: Sequence[str] | None = None,
        only_plugins: Sequence[str] | None = None,
        skip_plugins: Sequence[str] | None = None,
        plugin_settings: PluginSettings | None = None,
        triton: str | None = None,
        cores: int | None = None,
        int8: bool = True,
        preload: bool = True,
        create_store: bool = True,
        record: bool = True,
        keep_days: float = settings.KEEP_DAYS,
        fallback: bool = True,
    ) -> None:
        self._record, self._keep_days = checks.flag(record, "record"), checks.keep_days(keep_days)
        self._feed = Feed()
        location = Location(store)
        self._open_store = location.open if create_store else location.open_existing
        if cores is not None and cores < 1:
            raise checks.invalid("cores must be at least 1.")
        environment = Environment.read()
        self._restorers = checks.names(environment.restorers if restorers is None else restorers, "restorer")
        self.cores = cores or environment.cores or settings.cores()
        triton = environment.triton if triton is None else triton
        self._runtime = _runtime(triton, self.cores, int8)
        self._breadth = self.cores * (4 if triton else 1)  # With Triton, frames mostly wait.
        # Two a core, so that none idles while a worker waits for the disk or for Python.
        self.workers = Workers(2 * self._breadth)
        self.watchdog = Watchdog(environment.plugin_timeout, self.workers.count, self.workers.blocking)
        self._registry = Registry(Selection(only_plugins, skip_plugins, plugin_settings), self.watchdog)
        self._weights = Weights(weights, self._registry.networks)
        case = partial(objection, fallback, location, self._registry, self._weights, self._restorers)
        self._locate = partial(locate, models, self._weights.folder, case)
        # More threads than cores slow one stream by a tenth, unless its frames wait for a database server.
        self._lane = partial(
            Lane, self.workers, self.workers.count if location.is_postgres else self._breadth
        )
        self.show_progress: reindexing.Progress = reindexing.logged
        self._sessions: weakref.WeakSet[Session] = weakref.WeakSet()
        self._parts: dict[str, Any] = {}
        self._lock = threading.RLock()
        self._closed = False
        if preload and (encoder := self.pipeline.encoder(None)).calibrated:
            _ = encoder.cohort  # Made now, so that no request waits for it.

    @property
    def store(self) -> Store:
        return self._part("store", self._new_store)

    @property
    def pipeline(self) -> Pipeline:
        return self._part(
            "pipeline",
            lambda: Pipeline(
                self._runtime,
                self._locate(),
                self._weights,
                self._registry,
                self._restorers,
            ),
        )

    @property
    def _gallery(self) -> Gallery:
        return self._part("gallery", self._new_gallery)

    @property
    def _history(self) -> History:
        return self._part(
            "history",
            lambda: History(self.store, lambda: self.pipeline, self._feed, self._keep_days, self._refresh),
        )

    def _new_store(self) -> Store:
        database = self._open_store()
        database.blocking = self.workers.blocking
        return Store(database)

    def _new_gallery(self) -> Gallery:
        reindexer = reindexing.Reindexer(
            self.store, self.pipeline.embedder, self._lane(), self.workers.count, self.show_progress
        )
        return Gallery(self.store, self.pipeline, self.workers.blocking, reindexer)

    def _part[T](self, name: str, make: Callable[[], T]) -> T:
        part: T | None = self._parts.get(name)
        if part is None:
            with self._lock:
                if self._closed:
                    raise FacewireError(Reason.UNAVAILABLE, "The engine is closed.")
                part = self._parts[name] = self._parts.get(name) or make()
        return part

    def ready(self) -> bool:
        """Whether calls can be served now: not while PostgreSQL or Triton is down, or Triton lacks models.

        Nor while a restorer is set aside, since every embedding needs it.
        """
        guards = (
            origin(part).guard for name, part in self._registry.restorers.items() if name in self._restorers
        )
        if any(guard and guard.set_aside for guard in guards):
            return False
        try:
            return not self._closed and self._runtime.ready() and self.store.ready()
        except FacewireError:
            return False

    def alive(self) -> bool:
        """False if threads are stuck, so that only a new process would do all that this one did at first."""
        return self.watchdog.harmless() and self.workers.stalled() < Allowance.FIT * self.watchdog.timeout

    def load_collections(self, *, wait: bool = True) -> None:
        """Index every collection now, the smallest first, so that no later search has to wait for it."""
        _ = self._history  # From now on, visits expire.
        usable = (each for each in self.collections() if each.recognizer in self._registry.recognizers)
        loading = self._gallery.preload([each.name for each in sorted(usable, key=lambda each: each.faces)])
        if wait:
            loading.join()

    def reindex(self, collection: str, *, prune: bool = False) -> reindexing.Reindexed:
        """Store the vectors that the collection lacks for these models. `prune` then erases all others."""
        done = self._gallery.reindex(checks.name(collection, "collection"), checks.flag(prune, "prune"))
        self._history.reindex(collection, prune)
        return done

    def faces_to_reindex(self) -> int:
        """How many faces the re-embedding that is under way has left."""
        return self._gallery.reindexer.remaining() if "gallery" in self._parts else 0

    def stop_indexing(self) -> None:
        """For good. A search that would wait for a collection then fails with `UNAVAILABLE`."""
        if gallery := self._parts.get("gallery"):
            gallery.stop()

    def session(
        self, options: Options, video: bool, live: bool, visits: VisitOptions = _UNRECORDED
    ) -> Session:
        """Open a stream. What is wrong with its options is raised here, not once a frame."""
        self._identifier(options).check_calibrated()
        lane = self._lane()
        if video or visits.record:
            stream = self._stream_visits(options, visits)
            stages = VideoPipeline(
                self.pipeline, self._searched(options), options, stream.update, stream.pause
            ).stages
            # A video's frames differ much in cost, so more of them must be under way to keep the cores busy.
            window = self.cores + len(stages) - 1 if live else 7 * self._breadth
            session: Session = VideoSession(stages, lane, window, live, stream, visits.final_result)
        else:
            window = self.cores if live else 4 * self._breadth
            session = Session([partial(self._answer, options)], lane, window, live)
        with self._lock:
            self._sessions.add(session)
        return session

    def _stream_visits(self, options: Options, visits: VisitOptions) -> StreamVisits:
        collection, encoder = options.collection, self.pipeline.encoder(None)
        if not visits.record:
            publish = partial(self._feed.publish, collection) if collection else None
            return StreamVisits(visits, encoder, publish, None)
        if not self._record:
            message = "This server records no visits. Its operator can allow that with `serve --record`."
            raise FacewireError(Reason.PERMISSION_DENIED, message)
        if collection is None:
            raise checks.invalid("Visits are recorded in a collection, so name one.")
        encoder.load_calibration()
        return StreamVisits(visits, encoder, None, StreamRecording(self._history.recorder, collection))

    def collections(self) -> list[Collection]:
        return self.store.collections()

    def collections_after(self, after: str, limit: int) -> list[Collection]:
        """Like the next two, a part of a listing, from which a server makes a page."""
        return self.store.collections(after, limit)

    def people_after(self, collection: str, after: str, limit: int) -> list[Person]:
        return self.store.people(checks.name(collection, "collection"), after, limit)

    def faces_after(self, collection: str, person: str, after: str, limit: int) -> list[EnrolledFace]:
        return self.store.faces(*checks.collection_and_person(collection, person), after, limit)

    def audit_after(
        self, collection: str, faces: Iterable[str], after: str, limit: int
    ) -> tuple[list[Finding], str]:
        """The findings among the next `limit` faces, and the `after` for the rest, if any follow."""
        chosen = checks.names(faces, "face", settings.MAX_CHOSEN_FACES)
        collection = checks.name(collection, "collection")
        return audit.page(self.store, self._gallery, self.pipeline.embedder, collection, chosen, after, limit)

    def visits_after(self, collection: str, wanted: VisitFilter, after: str, limit: int) -> list[Visit]:
        return self._history.visits(checks.name(collection, "collection"), wanted, after, limit)

    def events_after(self, collection: str, after: str | None) -> tuple[list[Event], str]:
        """The next events, without waiting for any, and the cursor after them."""
        return self._feed.page(self.store.database, checks.name(collection, "collection"), after)

    def plugins(self) -> list[PluginInfo]:
        aside = [name for name, guard in self.watchdog.guards.items() if guard.set_aside]
        why = "It is set aside for now, because its calls hang."
        return [replace(p, error=p.error or why) if p.name in aside else p for p in self._registry.plugins]

    def close(self) -> None:
        self.watchdog.closing = True
        with self._lock:
            self._closed = True
            for session in self._sessions:
                session.close()
        self.stop_indexing()
        self.workers.shutdown()
        for name in ("history", "gallery", "store"):
            if part := self._parts.get(name):
                part.close()
        self._parts.clear()
        self._runtime.close()
        self.watchdog.closing = False  # A plugin may have given another engine the same parts.

    def _searched(self, options: Options) -> Gallery | None:
        """The store is opened only for a request that needs it."""
        return self._gallery if options.collection else None

    def _identifier(self, options: Options) -> Identifier:
        gallery = self._searched(options)
        return Identifier(self.pipeline, gallery, options)

    def _answer(self, options: Options, image: Payload, result: FrameResult) -> None:
        result.faces = self._analyze(image, options)

    def _analyze(self, image: Payload, options: Options) -> list[Face]:
        identifier = self._identifier(options)
        return identifier.identify(
            identifier.observe(self.pipeline.find(image, options.aligned, options.min_confidence))
        )

    def _stream(
        self, frames: Frames, options: Options, video: bool, live: bool, visits: VisitOptions
    ) -> Results:
        def feed() -> None:
            try:
                all(session.put(*frame).result() for frame in frames)
            finally:
                session.end()

        with closing(self.session(options, video, live, visits)) as session:
            threading.Thread(target=feed, name="facewire-feed", daemon=True).start()
            while result := session.get().result():
                yield result

    def _verify(
        self, a: Portrait, b: Portrait, rate: float, recognizer: str | None, plugins: tuple[str, ...]
    ) -> Verification:
        return verification.verify(self.pipeline, a, b, rate, recognizer, plugins)

    def _calibration(self, recognizer: str | None) -> CalibrationInfo:
        return thresholds.describe(self.pipeline.encoder(recognizer))

    def _create_collection(self, name: str, recognizer: str | None, exist_ok: bool) -> Collection:
        chosen = pick(self._registry.recognizers, recognizer or settings.DEFAULT_RECOGNIZER, "recognizer")
        collection, new = self.store.create_collection(name, chosen.name)
        if not new and not (exist_ok and recognizer in (None, collection.recognizer)):
            message = (
                f"The collection {name!r} exists already, with the recognizer {collection.recognizer!r}."
            )
            raise FacewireError(Reason.ALREADY_EXISTS, message, collection=name)
        return collection

    def _delete_collection(self, name: str) -> None:
        self.store.delete_collection(name)
        if gallery := self._parts.get("gallery"):
            gallery.drop(name)
        self._feed.drop(name, lambda _: True)

    def _enroll(
        self, collection: str, person: str, portrait: Portrait, replace: bool, plugins: tuple[str, ...]
    ) -> str:
        recognizer, analyzers = self.store.version(collection).recognizer, self.pipeline.analyzers(plugins)
        self.pipeline.wait_for_plugins(analyzers, recognizer, embeds=True)
        encoder = self.pipeline.encoder(recognizer)
        found = self.pipeline.find(portrait.image, portrait.aligned)
        face = enrolment.main_face(found, portrait.box, Gatekeepers(analyzers).admit)
        vector = encoder.fingerprint, encoder(face)[0]
        room = partial(limits.check_room, encoder.fitted) if encoder.fitted else None
        crop = duplicates.crop_to_store(self.store, collection, person, face, vector)
        return self.store.add_face(collection, person, crop, vector, replace, room)

    def _people(self, collection: str) -> list[Person]:
        return self.store.people(collection)

    def _faces(self, collection: str, person: str) -> list[EnrolledFace]:
        return self.store.faces(collection, person)

    def _set_labels(
        self, collection: str, person: str, labels: Mapping[str, str | None], merge: bool
    ) -> None:
        self.store.set_labels(collection, person, labels, merge)

    def _forget(self, collection: str, person: str, face: str | None) -> None:
        if face is None or [each.id for each in self.store.faces(collection, person, "", 2)] == [face]:
            self._history.forget_unnamed(collection, person)
        self.store.forget(collection, person, face)
        self._refresh(collection)

    def _rename(self, collection: str, person: str, new_name: str, merge: bool) -> None:
        self.store.rename(collection, person, new_name, merge)
        self._feed.rename(collection, person, new_name)
        self._refresh(collection)

    def _move_face(self, collection: str, face: str, person: str) -> None:
        recognizer = self._registry.recognizers.get(self.store.version(collection).recognizer)
        room = partial(limits.check_room, recognizer) if isinstance(recognizer, FittedRecognizer) else None
        self.store.move_face(collection, face, person, room)
        self._refresh(collection)

    def _face_image(self, collection: str, face: str) -> bytes:
        return self.store.face_image(collection, face)

    def _audit(self, collection: str, faces: tuple[str, ...]) -> list[Finding]:
        findings, last = self.audit_after(collection, faces, "", settings.MAX_PAGE_SIZE)
        while last:
            more, last = self.audit_after(collection, faces, last, settings.MAX_PAGE_SIZE)
            findings += more
        return findings

    def _refresh(self, collection: str) -> None:
        """What has been erased from the store leaves memory too."""
        if gallery := self._parts.get("gallery"):
            gallery.refresh(collection)
