"""Metrics and probes over plain HTTP, which is all that Kubernetes can probe once gRPC is behind TLS."""

import asyncio
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from prometheus_client import make_asgi_app

from facewire.server.listener import Listener


@contextmanager
def listening(address: str, probes: Mapping[str, Callable[[], bool]]) -> Iterator[str]:
    """Serve `/metrics`, and each of `probes` at its path. Gives the address, with the port that was bound.

    It has a thread and an event loop of its own, so that it answers while the server's loop is stuck.
    """
    metrics, stop = make_asgi_app(), Future[None]()

    async def app(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["path"] == "/metrics":
            await metrics(scope, receive, send)
            return
        status = HTTPStatus.NOT_FOUND
        if probe := probes.get(scope["path"]):
            status = HTTPStatus.OK if await asyncio.to_thread(probe) else HTTPStatus.SERVICE_UNAVAILABLE
        await send({"type": "http.response.start", "status": status})
        await send({"type": "http.response.body"})

    async def serve() -> None:
        listener.start()
        await asyncio.wrap_future(stop)
        await listener.stop(None)

    listener = Listener(address, app, ws="none")
    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="facewire-monitor", daemon=True)
    thread.start()
    try:
        yield listener.address
    finally:
        stop.set_result(None)
        thread.join(1)  # No longer, since a probe may be waiting for this very thread.
