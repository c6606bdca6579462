"""Sends a collection's events to one receiver, in order, from a thread of its own.

The queue is only a cursor into the engine's events. So no frame waits for it, it takes no memory, and what
is erased from the engine is gone from the queue too.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from facewire.errors import FacewireError
from facewire.types import Event
from facewire.visits.feed import POLL_SECONDS
from facewire.visits.receivers import Receiver, Refused, Unreachable

log = logging.getLogger(__name__)

type Outcome = Literal["sent", "refused", "failed"]
type Read = Callable[[str | None], tuple[list[Event], str]]
"""The events after a cursor, and the cursor after them. None gives the present cursor."""

PATIENCE_SECONDS = 600

_MIN_BACKOFF, _MAX_BACKOFF = 0.5, 30.0
_CLOSE_SECONDS = 3


@dataclass
class _Outage:
    """Once it has lasted the patience, the events up to the cursor `horizon` have waited as long."""

    since: float
    horizon: str


class Delivery:
    """It begins with the events that come after it is made. `count` is told how each attempt went."""

    def __init__(
        self,
        read: Read,
        receiver: Receiver,
        count: Callable[[Outcome], object],
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        self._read, self._receiver, self._count, self._patience = read, receiver, count, patience
        self._cursor = read(None)[1]
        self._outage: _Outage | None = None
        self._trouble: str | None = None
        self._closing, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"facewire-{receiver.name}", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """What is waiting gets a few seconds to be sent."""
        self._closing.set()
        self._thread.join(_CLOSE_SECONDS)
        self._closed.set()

    def _run(self) -> None:
        backoff = _MIN_BACKOFF
        with closing(self._receiver):
            while not self._closed.is_set():
                last_round = self._closing.is_set()
                try:
                    if self._step():
                        backoff = _MIN_BACKOFF
                        continue
                    pause = POLL_SECONDS
                except Exception as error:
                    self._failed(error)
                    pause, backoff = backoff, min(2 * backoff, _MAX_BACKOFF)
                if last_round:
                    return
                self._closing.wait(pause)

    def _step(self) -> bool:
        """Whether there was an event."""
        if self._outage and time.monotonic() - self._outage.since >= self._patience:
            self._cursor, self._outage = self._outage.horizon, None
            self._log(logging.WARNING, "Dropped the events that had waited too long")
        if not (upcoming := self._next()):
            self._outage = None
            self._receiver.idle()
            return False
        try:
            self._receiver.prepare(upcoming.visit.source)
            # Its person may have been forgotten while the receiver was slow.
            if (event := self._next()) and event.visit.source == upcoming.visit.source:
                self._send(event)
        except Exception:
            self._outage = self._outage or _Outage(time.monotonic(), self._read(None)[1])
            raise
        return True

    def _next(self) -> Event | None:
        while True:
            events, end = self._read(self._cursor)
            if events or end == self._cursor:
                return events[0] if events else None
            self._cursor, self._outage = end, None

    def _send(self, event: Event) -> None:
        assert event.id
        try:
            self._receiver.send(event)
        except Refused as refusal:
            self._count("refused")
            self._report("The receiver refused an event, which is dropped", str(refusal))
        else:
            self._count("sent")
            if self._trouble:
                self._trouble = None
                self._log(logging.INFO, "Events are being delivered again")
        self._cursor, self._outage = event.id, None

    def _failed(self, error: Exception) -> None:
        self._receiver.close()
        self._count("failed")
        if isinstance(error, Unreachable):
            self._report("The receiver cannot be reached; trying again", str(error))
        elif isinstance(error, FacewireError):
            self._report("The events cannot be read; trying again", error.reason)
        else:
            self._report("Unexpected error", type(error).__name__, error)

    def _report(self, message: str, cause: str, error: Exception | None = None) -> None:
        """Once for as long as the cause stays the same."""
        if cause != self._trouble:
            self._trouble = cause
            self._log(logging.WARNING, message, error, cause=cause)

    def _log(self, level: int, message: str, error: Exception | None = None, **fields: str) -> None:
        log.log(level, message, exc_info=error, extra={"fields": {"receiver": self._receiver.name, **fields}})
