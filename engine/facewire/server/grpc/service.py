"""What the services share."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from facewire.engine import Engine
from facewire.server.calls import on_worker
from facewire.server.operations import Key
from facewire.server.streams import Stream


class StreamContext(NamedTuple):
    """What a streaming method is given in place of gRPC's context."""

    stream: Stream
    write: Callable[[object], Awaitable[None]]
    key: Key


class Service:
    """A method converts its request, calls the engine and converts the answer. It decides nothing.

    A unary method is given the caller's `Key` in place of gRPC's context.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def _work[**P, T](self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await on_worker(self._engine, call, *args, **kwargs)
