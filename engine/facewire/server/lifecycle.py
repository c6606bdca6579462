"""The server's start and graceful stop, with any number of transports in one event loop."""

import asyncio
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from facewire.engine import Engine
from facewire.server import logs, metrics
from facewire.server.access import Access
from facewire.server.calls import Calls
from facewire.server.health import Health
from facewire.server.limits import Limits, Load

log = logging.getLogger(__name__)

_CLOSING_SECONDS = 3  # For the cameras' last events and the store, if the calls have used all the grace.
_SIGNALS = [signal.SIGINT, signal.SIGTERM]
if sys.platform == "win32":
    _SIGNALS.append(signal.SIGBREAK)


@dataclass(frozen=True)
class ServerConfig:
    """`metrics` is the address for metrics and probes. The times are in seconds."""

    limits: Limits
    metrics: str | None
    drain_delay: float
    grace: float
    max_connection_age: float | None


class Server:
    """What the transports share."""

    def __init__(self, engine: Engine, access: Access, config: ServerConfig) -> None:
        self.engine = engine
        self.access = access
        self.config = config
        self.load = Load(config.limits)
        self.calls = Calls(self.load)
        self.health = Health(engine)
        self.addresses: dict[str, str] = {}


class Transport(Protocol):
    """It binds its port when it is made."""

    addresses: Mapping[str, str]
    """Where it listens, by the name of the log's field."""
    disconnects: tuple[type[Exception], ...]
    """What it raises when a caller has gone."""

    async def start(self) -> None: ...

    async def stop(self, grace: float | None) -> None:
        """Give calls in flight `grace` seconds. It may be called again, with None, to end them at once."""


async def serve(
    engine: Engine,
    access: Access,
    config: ServerConfig,
    factories: Sequence[Callable[[Server], Transport]],
    on_ready: Callable[[str], None],
) -> None:
    """Serve until SIGINT or SIGTERM. `on_ready` is given each transport's address, with the port bound.

    The process then has what is left of its grace to end by itself.
    """
    loop = asyncio.get_running_loop()
    server = Server(engine, access, config)
    transports = [make(server) for make in factories]
    disconnects = tuple(kind for transport in transports for kind in transport.disconnects)
    loop.set_exception_handler(partial(logs.on_loop_error, disconnects))
    addresses = server.addresses = {name: at for each in transports for name, at in each.addresses.items()}
    with _signals() as signals, ExitStack() as stack:
        monitoring = {"metrics": _monitor(server, config.metrics, stack)} if config.metrics else {}
        if age := config.max_connection_age:
            stack.callback(asyncio.create_task(server.load.rebalance(age, engine.workers.queued)).cancel)
        await server.health.start()
        for transport in transports:
            await transport.start()
        log.info("Serving", extra={"fields": addresses | monitoring})
        for address in addresses.values():
            on_ready(address)

        await signals.get()
        deadline = loop.time() + config.drain_delay + config.grace
        draining, second_signal = asyncio.create_task(_drain(server, transports)), signals.get()
        await asyncio.wait(
            [draining, asyncio.create_task(second_signal)], return_when=asyncio.FIRST_COMPLETED
        )
        engine.watchdog.closing = True
        _exit_within(max(deadline - loop.time() if draining.done() else 0, _CLOSING_SECONDS))
        await asyncio.gather(*(transport.stop(None) for transport in transports))
        log.info("Stopped")


@contextmanager
def _signals() -> Iterator[asyncio.Queue[None]]:
    """Not through `add_signal_handler`, which Windows lacks."""
    loop, received = asyncio.get_running_loop(), asyncio.Queue[None]()
    with ExitStack() as stack:
        for number in _SIGNALS:
            before = signal.signal(number, lambda *_: loop.call_soon_threadsafe(received.put_nowait, None))
            stack.callback(signal.signal, number, before)
        yield received


def _exit_within(seconds: float) -> None:
    """Whatever is then still running, such as a plugin's own thread. The store survives any sudden end."""

    def leave() -> None:
        log.warning("Exiting at the end of the grace, with threads still running")
        os._exit(0)

    timer = threading.Timer(seconds, leave)
    timer.daemon = True
    timer.start()


def _monitor(server: Server, address: str, stack: ExitStack) -> str:
    """Serve metrics and probes until `stack` closes. Returns the address, with the port bound."""
    from facewire.server import probes  # Only now, since it loads uvicorn.

    metrics.time_stages()
    metrics.QUEUE_DEPTH.set_function(server.engine.workers.queued)
    metrics.OPEN_CALLS.set_function(lambda: server.load.calls)
    metrics.UNREAD_CALLS.set_function(lambda: len(server.load.unread))
    metrics.WAITING_CALLS.set_function(lambda: server.load.waiting_calls)
    metrics.REINDEX_FACES.set_function(server.engine.faces_to_reindex)
    metrics.OPEN_STREAMS.set_function(lambda: len(server.load.streams))
    for name, guard in server.engine.watchdog.guards.items():
        metrics.follow_plugin(name, guard)
    checks = {"/livez": server.health.alive, "/readyz": lambda: server.health.ready}
    return stack.enter_context(probes.listening(address, checks))


async def _drain(server: Server, transports: Sequence[Transport]) -> None:
    log.info("Stopping", extra={"fields": {"calls": server.load.calls, "streams": len(server.load.streams)}})
    await server.health.withdraw()
    await asyncio.sleep(server.config.drain_delay)
    server.load.stop()
    server.engine.stop_indexing()
    await asyncio.gather(*(transport.stop(server.config.grace) for transport in transports))
