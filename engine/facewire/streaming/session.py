"""One stream: its order, its backpressure and its dropped frames."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import Any

from facewire.common import waiting
from facewire.errors import FacewireError, Reason, public
from facewire.streaming.window import FrameWindow
from facewire.types import FrameResult, Payload


@dataclass(eq=False)
class _Job:
    """A frame on its way through the stages. `value` is what the next one takes."""

    value: Any
    result: FrameResult
    stage: int = 0
    running: Future[None] | None = None
    arrived: float = field(default_factory=waiting.now)


class Session:
    """One writer `put`s frames while one reader `get`s results.

    Both are handed futures, so a thread can block on them and an event loop can await them. At most
    `window` frames are being worked on or waiting to be read, and one more is held. When yet another
    comes, a live session drops the held one; any other makes its writer wait.

    Each of `stages` takes what the one before made, and the frame's result to write into. The first runs on
    several frames at once; each other takes them one at a time, in order.
    """

    def __init__(
        self,
        stages: Sequence[Callable[[Any, FrameResult], Any]],
        workers: Executor,
        window: int,
        live: bool,
    ) -> None:
        self._stages = stages
        self._workers = workers
        self._window = FrameWindow[_Job](window, live)
        self._lock = threading.RLock()
        self._count = 0
        self._writer: Future[bool] | None = None
        self._reader: Future[FrameResult | None] | None = None
        self._ended = False
        self._error: FacewireError | None = None

    @property
    def capacity(self) -> int:
        """The most frames that it holds at once."""
        return self._window.size + 1

    def put(self, image: Payload, timestamp: float | None) -> Future[bool]:
        """The future is done when there is room for the next frame. False means that none is wanted."""
        with self._lock:
            self._writer = room = _promise()
            if not self._ended:
                dropped = self._window.waiting[-1].result.dropped + 1 if self._window.waiting else 0
                self._window.add(_Job(image, FrameResult(self._count, timestamp, dropped=dropped)))
                self._count += 1
            self._advance()
            return room

    def get(self) -> Future[FrameResult | None]:
        """The next result, or None after the last."""
        with self._lock:
            self._reader = result = _promise()
            self._advance()
            return result

    def end(self, error: FacewireError | None = None) -> None:
        """No more frames will come. The reader gets the results of those that did, and then any `error`."""
        with self._lock:
            self._ended, self._error = True, self._error or error
            self._advance()

    def close(self) -> None:
        """Cancel whatever is not done."""
        with self._lock:
            abandoned = list(self._window.in_flight)
            self._window.clear()
            self.end(FacewireError(Reason.UNAVAILABLE, "The engine was closed."))
            for job in abandoned:
                job.value = None
                if job.running:
                    job.running.cancel()

    def _advance(self) -> None:
        with self._lock:
            window = self._window
            if self._reader and window.in_flight and window.in_flight[0].stage == len(self._stages):
                reader, self._reader = self._reader, None
                reader.set_result(window.finish().result)
            if window.can_start:
                started = window.start()
                started.running = self._workers.submit(self._run, started)
            for stage in range(len(self._stages) - 1, 0, -1):
                if (job := self._next_for(stage)) and not job.running:
                    job.running = self._workers.submit(self._run, job)
            if self._writer and not window.full:
                writer, self._writer = self._writer, None
                writer.set_result(not self._ended)
            if self._reader and self._ended and not window.in_flight:
                reader, self._reader = self._reader, None
                self._conclude(reader)

    def _conclude(self, reader: Future[FrameResult | None]) -> None:
        """Answer a reader who has had every frame's result."""
        if self._error:
            reader.set_exception(self._error)
        else:
            reader.set_result(None)

    def _next_for(self, stage: int) -> _Job | None:
        """The frame that an ordered stage must take next, once it has got that far."""
        oldest = next((job for job in self._window.in_flight if job.stage <= stage), None)
        return oldest if oldest and oldest.stage == stage < len(self._stages) else None

    def _resume(self, job: _Job, awaited: waiting.Outcome) -> None:
        with self._lock:
            if job in self._window.in_flight:
                job.running = self._workers.submit(self._run, job, awaited)

    def _run(self, job: _Job, awaited: waiting.Outcome | None = None) -> None:
        """Take a frame through as many stages as are ready for it, since a change of thread costs time."""
        continuing = True
        while continuing:
            try:
                if awaited:
                    waiting.check(awaited)
                job.value = waiting.attempt(job.arrived, self._stages[job.stage], job.value, job.result)
            except waiting.Deferred as deferred:  # The frame keeps its turn, and the worker goes free.
                deferred.until.add_done_callback(lambda awaited: self._resume(job, awaited))
                return
            except BaseException as error:  # Even SystemExit, which would leave the reader waiting.
                # A new error, since the raised one's traceback would keep the frame's pixels alive.
                reported = public(error)
                job.result.error = FacewireError(reported.reason, reported.message, **reported.metadata)
                job.value, job.result.faces = None, []
            with self._lock:
                job.stage = len(self._stages) if job.result.error else job.stage + 1
                continuing = self._next_for(job.stage) is job
                job.running = job.running if continuing else None
                self._advance()


def _promise() -> Future[Any]:
    """A future that its waiter cannot cancel, so it is always safe to resolve."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future
