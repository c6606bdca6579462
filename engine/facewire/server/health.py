"""Readiness says whether to send the server calls; liveness, whether a restart would help."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable

from facewire.engine import Engine
from facewire.server import metrics

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_STUCK_SECONDS = 5


class Health:
    """`ready` follows the engine's readiness. `listeners` are told its first value, and each change.

    `liveness_listeners` are told each change in the engine's liveness, which starts as True.
    """

    def __init__(self, engine: Engine) -> None:
        self.ready = False
        self.listeners: list[Callable[[bool], Awaitable[None]]] = []
        self.liveness_listeners: list[Callable[[bool], Awaitable[None]]] = []
        self._engine = engine
        self._alive = True
        self._loop = asyncio.get_running_loop()

    async def start(self) -> None:
        await self._set(await asyncio.to_thread(self._engine.ready))
        self._polling = asyncio.create_task(self._poll())

    async def withdraw(self) -> None:
        """Never be ready again."""
        self._polling.cancel()
        await self._set(False)

    def alive(self) -> bool:
        """Whether the event loop responds, and the engine is alive. Call it from another thread."""
        responded = threading.Event()
        self._loop.call_soon_threadsafe(responded.set)
        return responded.wait(_STUCK_SECONDS) and self._engine.alive()

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if (alive := self._engine.alive()) != self._alive:
                self._alive = alive
                log.warning("Alive again" if alive else "Threads are stuck, so the server needs a restart")
                for listener in self.liveness_listeners:
                    await listener(alive)
            # Not on a worker: a full queue must not delay the answer.
            if (ready := await asyncio.to_thread(self._engine.ready)) != self.ready:
                log.log(logging.INFO if ready else logging.WARNING, "Ready" if ready else "Not ready")
                await self._set(ready)

    async def _set(self, ready: bool) -> None:
        self.ready = ready
        metrics.READY.set(ready)
        for listener in self.listeners:
            await listener(ready)
