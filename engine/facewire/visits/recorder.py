"""The thread that stores visits and expires them, so that no frame and no search waits for the disk."""

import logging
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from itertools import islice, takewhile

from facewire.common import waiting
from facewire.errors import FacewireError, Reason, public
from facewire.store.database import Database
from facewire.store.visits import erasing
from facewire.types import Event, Visit
from facewire.visits.sightings import Shot
from facewire.visits.writer import Step, VisitWriter, with_visitor

log = logging.getLogger(__name__)

_MAX_QUEUED = 4096
_STEPS_PER_COMMIT = 64
_TICK_SECONDS = 1
_BREATH_SECONDS = 0.01  # Between the steps of a long chore, so that other writers get the store.
_PASSING = (Reason.STORE_FAILED, Reason.UNAVAILABLE)


class Recorder:
    """While the store is away, steps wait in a queue of limited length, and are tried again."""

    def __init__(self, database: Database, writer: VisitWriter) -> None:
        self._database = database
        self._writer = writer
        self._queue: deque[Step | waiting.Outcome] = deque()
        self._failing = False
        self._closed = False
        self._tidy_at = 0.0
        self._lock = threading.Lock()
        self._wake = threading.Event()
        work = partial(_repeat, weakref.WeakMethod(self._turn), self._wake)
        self._thread = threading.Thread(target=work, name="facewire-visits", daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        return bool(self._queue)

    def add(self, step: Step) -> bool:
        """False if there is no room. A mere renewal is not worth a place while the store is away."""
        with self._lock:
            if self._closed or len(self._queue) >= _MAX_QUEUED or (self._failing and not step.event):
                return False
            self._queue.append(step)
            self._wake.set()
            return True

    def flush(self) -> waiting.Outcome:
        """Done when all that is queued now is in the store, or has failed to get there."""
        outcome = waiting.pending()
        with self._lock:
            if self._closed:
                outcome.set_result(FacewireError(Reason.UNAVAILABLE, "The engine is closed."))
            else:
                self._queue.append(outcome)
                self._wake.set()
        return outcome

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._wake.set()
        self._thread.join()

    def _turn(self) -> float | None:
        """Returns how long to wait for work before the next. None ends the thread."""
        if time.monotonic() >= self._tidy_at:
            more = self._tidy()
            self._tidy_at = time.monotonic() + (_BREATH_SECONDS if more else _TICK_SECONDS)
        with self._lock:
            front, closed = list(islice(self._queue, _STEPS_PER_COMMIT)), self._closed
        if not front:
            return None if closed else self._tidy_at - time.monotonic()
        if self._store(front):
            return 0
        if closed:
            log.error("%d steps of visits were never stored.", len(self._queue))
        return None if closed else _TICK_SECONDS

    def _store(self, front: list[Step | waiting.Outcome]) -> bool:
        """Deal with the first of the queue. False if that must be tried again."""
        if not isinstance(first := front[0], Step):
            self._attempt(self._writer.follow)
            self._queue.popleft()
            first.set_result(None)
            return True
        run = takewhile(lambda each: isinstance(each, Step) and each.collection == first.collection, front)
        steps = [step for step in run if isinstance(step, Step)]
        visitors: list[str | None] = [None] * len(steps)
        try:
            visitors = self._writer.write(first.collection, steps)
        except Exception as error:
            failure = public(error)
            if failure.reason != Reason.NOT_FOUND:
                self._fail_flushes(failure)
            if failure.reason in _PASSING:
                if not self._failing:
                    log.warning("Visits cannot be stored now, and wait in memory: %s", failure.reason)
                self._failing = True
                return False
            for step in steps if failure.reason != Reason.NOT_FOUND else ():
                step.lost()
        self._failing = False
        for step, visitor in zip(steps, visitors, strict=True):
            if step.event and step.done:
                step.done(with_visitor(step.event, visitor))
            self._queue.popleft()
        return True

    def _fail_flushes(self, failure: FacewireError) -> None:
        with self._lock:
            flushes = [each for each in self._queue if not isinstance(each, Step)]
            self._queue = deque(each for each in self._queue if isinstance(each, Step))
        for outcome in flushes:
            outcome.set_result(FacewireError(failure.reason, f"Visits are not stored. {failure.message}"))

    def _tidy(self) -> bool:
        """Returns whether there is more to do."""
        chores = lambda: erasing.sweep(self._database), self._writer.follow, self._writer.reembed
        return sum(map(self._attempt, chores)) > 0

    def _attempt(self, chore: Callable[[], bool | None]) -> bool:
        try:
            return bool(chore())
        except Exception as error:  # It is tried again at the next tick.
            log.debug("Visits cannot be tidied now: %s", public(error).reason)
            return False


def _repeat(turn: weakref.WeakMethod[Callable[[], float | None]], wake: threading.Event) -> None:
    """The reference is weak, so that an engine that nobody closed can still be collected."""
    while (call := turn()) and (pause := call()) is not None:
        del call
        wake.wait(pause)
        wake.clear()


class StreamRecording:
    """One stream's way into the `Recorder`. It sends each picture once."""

    def __init__(self, recorder: Recorder, collection: str) -> None:
        self._recorder = recorder
        self._collection = collection
        self._sent: dict[str, Shot | None] = {}
        self._incomplete = False

    def report(self, event: Event, shot: Shot | None, stored: Callable[[Event], None]) -> None:
        if not self._add(event.visit, shot, event, stored):
            self._lose()
            stored(event)
        if event.kind == "left":
            self._sent.pop(event.visit.id, None)

    def renew(self, visit: Visit, shot: Shot | None) -> None:
        self._add(visit, shot, None, None)

    def flush(self) -> waiting.Outcome:
        if not self._incomplete:
            return self._recorder.flush()
        outcome: waiting.Outcome = Future()
        message = "Some of this stream's visits were not recorded; the store failed, or was too slow."
        outcome.set_result(FacewireError(Reason.STORE_FAILED, message))
        return outcome

    def _lose(self) -> None:
        if not self._incomplete:
            log.error("Some visits are not recorded, because the store failed or was too slow.")
        self._incomplete = True

    def _add(
        self, visit: Visit, shot: Shot | None, event: Event | None, done: Callable[[Event], None] | None
    ) -> bool:
        new = None if self._sent.get(visit.id) is shot else shot
        if added := self._recorder.add(Step(self._collection, visit, new, event, done, self._lose)):
            self._sent[visit.id] = shot
        return added
