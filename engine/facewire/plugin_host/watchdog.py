"""Time limits on outside plugins: a call that overruns fails, and a plugin that repeats is set aside."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from enum import IntEnum
from typing import Any

from facewire import settings
from facewire.common import waiting
from facewire.errors import FacewireError, Reason
from facewire.plugin_host.runners import Call

log = logging.getLogger(__name__)


# These three are multiples of the timeout.
_SLOW = 0.05  # From then on, a call leaves its worker to others.
_ASIDE = 6
_REMEMBERED = 30  # `_STRIKES` overruns within this time set a plugin aside.
_STRIKES = 3
_STUCK_PER_WORKER = 4
_POLL_SECONDS = 0.25
_CLOSING_SECONDS = 1


class Allowance(IntEnum):
    """How many times the timeout each kind of work may take."""

    CALL = 1
    SETUP = 6
    FIT = 60


class Overrun(FacewireError):
    """The watchdog ended a call, or did not let it start."""


class Watchdog:
    """One engine's guards. Inside `blocking()`, a thread gives up its place among the `workers`."""

    def __init__(
        self,
        timeout: float = settings.PLUGIN_TIMEOUT_SECONDS,
        workers: int = 2,
        blocking: waiting.Blocking = nullcontext,
    ) -> None:
        self.timeout, self.workers, self.blocking = timeout, workers, blocking
        self.guards: dict[str, Guard] = {}
        self.closing = False
        """Once set, a call that is under way gets only a moment more."""

    def harmless(self) -> bool:
        """False once calls that could not be ended cost what only a new process gets back."""
        return all(guard.harmless() for guard in self.guards.values())


class Guard:
    """Every call into one plugin's code goes through `run`."""

    def __init__(self, plugin: str, watchdog: Watchdog) -> None:
        self._plugin, self._watchdog = plugin, watchdog
        self._lock = threading.Lock()
        self._strikes: deque[float] = deque(maxlen=_STRIKES)
        self._retry_at: float | None = None  # While it is set aside.
        self._stuck: dict[Call[Any], float] = {}  # With the CPU time of each when it was abandoned.
        self._slow = 0
        self._room: waiting.Outcome | None = None

    @property
    def set_aside(self) -> bool:
        return self._retry_at is not None and (time.monotonic() < self._retry_at or self._saturated())

    def stuck(self) -> dict[Call[Any], float]:
        with self._lock:
            self._stuck = {call: cpu for call, cpu in self._stuck.items() if call.stuck}
            return self._stuck.copy()

    def harmless(self) -> bool:
        used = (call.cpu_seconds() - before for call, before in self.stuck().items())
        return not self._saturated() and max(used, default=0) < self._watchdog.timeout

    def wait_for_room(self) -> None:
        """Defer the caller's attempt while the plugin's slow calls are as many as there are workers."""
        if room := self._room:
            waiting.wait(room, long=False)

    def run[T](self, function: Callable[[], T], part: str, allowance: Allowance = Allowance.CALL) -> T:
        on_trial = self._retry_at is not None and self._admit(part)
        call = Call(function)
        try:
            returned = self._wait(call, allowance)
        except BaseException:
            call.abandon()
            raise
        if not returned:
            raise self._give_up(call, part, allowance)
        if on_trial:
            log.info("The plugin %r answers again", self._plugin)
            self._retry_at = None
        return call.result()

    def _admit(self, part: str) -> bool:
        """When its time aside is over, one call tries it while the rest are still refused."""
        saturated = self._saturated()
        with self._lock:
            if self._retry_at is None:
                return False
            if saturated or time.monotonic() < self._retry_at:
                message = f"The plugin {self._plugin!r} is set aside for now, because its calls hang."
                raise Overrun(Reason.PLUGIN_FAILED, message, plugin=self._plugin, part=part)
            self._put_aside()
            return True

    def _wait(self, call: Call[Any], allowance: Allowance) -> bool:
        """It counts polls and reads no clock, so a process that was suspended blames no plugin."""
        watchdog, waited, charged, slow = self._watchdog, 0.0, 0.0, False
        poll = min(_POLL_SECONDS, _SLOW * watchdog.timeout)
        if call.wait(poll):
            return True
        with ExitStack() as stack:
            while True:
                waited, charged = waited + poll, charged + (0 if call.excused else poll)
                if watchdog.closing and waited >= _CLOSING_SECONDS:
                    self._put_aside()
                    message = f"The engine was closed while the plugin {self._plugin!r} was at work."
                    raise Overrun(Reason.UNAVAILABLE, message, plugin=self._plugin)
                if charged >= allowance * watchdog.timeout:
                    # The calls that wait for room must find it set aside, so the room is freed afterwards.
                    self._strike(allowance)
                    return False
                if not slow and waited >= _SLOW * watchdog.timeout and allowance != Allowance.FIT:
                    slow = True
                    stack.enter_context(self._slowly(allowance))
                if call.wait(poll):
                    return True

    @contextmanager
    def _slowly(self, allowance: Allowance) -> Iterator[None]:
        """Set-up takes all the room, since other calls would only queue behind it."""
        workers = self._watchdog.workers
        weight = workers if allowance == Allowance.SETUP else 1
        with self._lock:
            lend, self._slow = self._slow < 2 * workers, self._slow + weight
            if self._slow >= workers and not self._room:
                self._room = waiting.pending()
        try:
            with self._watchdog.blocking() if lend else nullcontext():
                yield
        finally:
            with self._lock:
                self._slow, room = self._slow - weight, self._room
                self._room = room if self._slow >= workers else None
                freed = None if self._room else room
            if freed:
                freed.set_result(None)

    def _strike(self, allowance: Allowance) -> None:
        with self._lock:
            self._strikes.append(now := time.monotonic())
            recent = sum(now - at < _REMEMBERED * self._watchdog.timeout for at in self._strikes)
            if recent == _STRIKES or allowance == Allowance.SETUP or self._retry_at is not None:
                self._put_aside()

    def _give_up(self, call: Call[Any], part: str, allowance: Allowance) -> Overrun:
        who = f"The plugin {self._plugin!r}" + (f", in {part!r}," if part != self._plugin else "")
        message = f"{who} did not return within {allowance * self._watchdog.timeout:g} s."
        place, cpu = call.place(), call.cpu_seconds()
        call.abandon()
        with self._lock:
            self._stuck[call] = cpu
        if self._saturated():
            self._put_aside()
        log.error("%s%s It was at %s", message, " It is set aside." if self.set_aside else "", place)
        return Overrun(Reason.PLUGIN_FAILED, message, plugin=self._plugin, part=part)

    def _put_aside(self) -> None:
        self._retry_at = time.monotonic() + _ASIDE * self._watchdog.timeout

    def _saturated(self) -> bool:
        """Each thread that is stuck keeps its picture in memory."""
        return len(self.stuck()) >= _STUCK_PER_WORKER * self._watchdog.workers
