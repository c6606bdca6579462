"""What a transport does around each call: admit it, run it on a worker, and record how it ended."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial

from facewire.common import waiting
from facewire.engine import Engine
from facewire.errors import Reason
from facewire.rpc.codes import CODES
from facewire.server import metrics
from facewire.server.limits import Load, set_aside
from facewire.server.logs import CallLog
from facewire.server.operations import Operation

_writes = ContextVar("writes", default=False)


@dataclass
class Outcome:
    """How a call ended. If the transport reports neither success nor failure, the caller went away."""

    code: str = "CANCELLED"
    reason: Reason | None = None

    def succeeded(self) -> None:
        self.code = "OK"

    def failed(self, reason: Reason) -> None:
        self.code, self.reason = CODES[reason], reason


class Calls:
    def __init__(self, load: Load) -> None:
        self._load = load
        self._log = CallLog()

    async def unary[R, T](
        self,
        operation: Operation,
        receive: Callable[[], Awaitable[object]],
        parse: Callable[[bytes], R],
        respond: Callable[[R], Awaitable[T]],
        announced: int | None = None,
    ) -> T:
        """The request is received only if there is room. `announced` is the size that its caller gave."""
        data = await self._load.read(receive, announced)
        with self._load.call(len(data)), metrics.CALL_SECONDS.labels(operation.name).time():
            request = parse(data)
            del data
            token = _writes.set(operation.writes)
            try:
                return await respond(request)
            finally:
                _writes.reset(token)

    @contextmanager
    def recorded(self, operation: Operation, peer: Callable[[], str]) -> Iterator[Outcome]:
        """Count and log a call or a stream when it ends."""
        start, outcome = time.monotonic(), Outcome()
        try:
            yield outcome
        finally:
            metrics.CALLS.labels(operation.name, outcome.code).inc()
            self._log.ended(operation.name, outcome.code, outcome.reason, time.monotonic() - start, peer)


async def on_worker[**P, T](engine: Engine, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """A call waits for its collection or its plugin here, where it holds no thread and can be cancelled."""
    attempt = partial(waiting.attempt, waiting.now(), partial(call, *args, **kwargs))
    lane = engine.workers.changes if _writes.get() else engine.workers
    while True:
        try:
            return await asyncio.wrap_future(lane.submit(attempt))
        except waiting.Deferred as deferred:
            until, long = deferred.until, deferred.long
        if long:
            set_aside()
        await asyncio.wrap_future(until)
        waiting.check(until)
