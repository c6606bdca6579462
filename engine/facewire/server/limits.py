"""Admission control. What is beyond the limits is refused at once, and is not queued."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from facewire import settings
from facewire.common import checks
from facewire.errors import FacewireError, Reason
from facewire.server.streams import Stream
from facewire.server.unread import Unread

log = logging.getLogger(__name__)

_ANNOUNCED_SHARE = 16  # Requests of a known size that are being read take this part of `queued_bytes`.
_SAMPLES = 20  # Of the queue, in one period of `rebalance`.
_WAITING_CALL_BYTES = 2**16  # Charged besides the request, so that their number has a limit too.

_set_aside: ContextVar[Callable[[], None]] = ContextVar("set_aside", default=lambda: None)


def set_aside() -> None:
    """Move this task's unary call, which must wait long, to a budget where it takes no other call's room."""
    _set_aside.get()()


@dataclass(frozen=True)
class Limits:
    """`queued_bytes` applies to calls, to calls that are set aside and to streams separately.

    `calls` applies to those that are read and to those that are not yet, which have `request_seconds`.
    """

    calls: int
    streams: int
    queued_bytes: int
    message_bytes: int
    request_seconds: float = settings.REQUEST_TIMEOUT_SECONDS


class Load:
    """What is in flight. Only the event loop changes it."""

    def __init__(self, limits: Limits) -> None:
        self.calls = 0
        self.waiting_calls = 0
        self.streams: list[Stream] = []  # The oldest first.
        self.unread = Unread(limits.calls, limits.request_seconds, limits.queued_bytes // _ANNOUNCED_SHARE)
        self._limits = limits
        self._bytes = 0
        self._waiting_bytes = 0
        self._stopping = False

    async def read(self, receive: Callable[[], Awaitable[object]], announced: int | None = None) -> bytes:
        """A unary call's request, unless there is no room for it. `announced` is its size, if known."""

        def checked() -> Awaitable[object]:
            self._check_room(1)
            return receive()

        self._check_room(1)
        if not isinstance(data := await self.unread.read(checked, announced), bytes):
            raise checks.invalid("The call sent no request.")
        return data

    @contextmanager
    def call(self, size: int) -> Iterator[None]:
        """Admit a unary call whose request has been read."""
        self._check_room(size)
        aside = False

        def move() -> None:
            nonlocal aside
            if aside:
                return
            if self._waiting_bytes and self._waiting_bytes + size > self._limits.queued_bytes:
                raise _exhausted("searches of collections that are being indexed", "--max-queued-mib")
            aside = True
            count(-1, waiting=False)
            count(1, waiting=True)

        def count(step: int, waiting: bool) -> None:
            if waiting:
                self.waiting_calls += step
                self._waiting_bytes += step * (size + _WAITING_CALL_BYTES)
            else:
                self.calls += step
                self._bytes += step * size

        count(1, waiting=False)
        token = _set_aside.set(move)
        try:
            yield
        finally:
            count(-1, waiting=aside)
            _set_aside.reset(token)

    @contextmanager
    def stream(self) -> Iterator[Stream]:
        """Admit a stream. At the limit, it takes the place of the oldest silent one."""
        if self._stopping:
            raise FacewireError(Reason.UNAVAILABLE, "The server is stopping.")
        if len(self.streams) >= self._limits.streams:
            refusal, silent = _exhausted("streams", "--max-streams"), [s for s in self.streams if s.silent]
            if not silent:
                raise refusal
            silent[0].end(refusal)
            self.streams.remove(silent[0])
        stream = Stream(lambda: self._limits.queued_bytes // max(len(self.streams), 1))
        self.streams.append(stream)
        try:
            yield stream
        finally:
            if stream in self.streams:
                self.streams.remove(stream)

    def stop(self) -> None:
        self._stopping = True
        for stream in self.streams:
            stream.dismiss("The server is stopping.")

    async def rebalance(self, period: float, queued: Callable[[], int]) -> None:
        """Send one live stream elsewhere for each `period` in which work was nearly always waiting.

        A camera's stream never ends by itself, so a new replica would otherwise relieve nobody. The newest
        goes, so that in a cluster that is full everywhere the same few streams move and the rest stay put.
        """
        while True:
            behind = 0
            for _ in range(_SAMPLES):
                await asyncio.sleep(period / _SAMPLES)
                behind += queued() > 0
            live = [stream for stream in self.streams if stream.live and not stream.dismissed]
            if behind >= 0.9 * _SAMPLES and len(live) > 1:
                log.warning("Behind with %d live streams, so one is ended for another replica", len(live))
                live[-1].dismiss("This replica is behind, and another may have room.")

    def _check_room(self, size: int) -> None:
        if self.calls >= self._limits.calls:
            raise _exhausted("calls", "--max-calls")
        if self._bytes and self._bytes + size > self._limits.queued_bytes:  # A lone call is always served.
            raise _exhausted("bytes of pictures", "--max-queued-mib")


def _exhausted(what: str, option: str) -> FacewireError:
    message = f"The server holds as many {what} as its {option} allows. Try again after a pause."
    return FacewireError(Reason.RESOURCE_EXHAUSTED, message)
