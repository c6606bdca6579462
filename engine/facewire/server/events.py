"""One subscriber's events, from the engine to a transport. It holds no thread while it waits."""

import asyncio
from collections.abc import Awaitable, Callable

from facewire.engine import Engine
from facewire.server.calls import on_worker
from facewire.server.streams import Stream
from facewire.types import Event
from facewire.visits.feed import POLL_SECONDS


async def send(
    engine: Engine,
    collection: str,
    after: str | None,
    stream: Stream,
    write: Callable[[list[Event], str], Awaitable[None]],
) -> None:
    """Until the stream is dismissed. The first page goes at once, so that the subscriber has a cursor."""
    first = True
    while True:
        stream.check_wanted()
        found, after = await on_worker(engine, engine.events_after, collection, after)
        if found or first:
            await write(found, after)
        else:
            await asyncio.sleep(POLL_SECONDS)
        first = False
