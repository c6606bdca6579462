"""One port of HTTP, served by uvicorn. The API and the metrics each have one."""

import asyncio
import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote_from_bytes

import h11
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from facewire.errors import FacewireError, Reason
from facewire.server.access import split_address

_FIRST_REQUEST_SECONDS = 10
_IDLE_SECONDS = 75  # Longer than proxies keep an idle connection, so that they close it first.


class Listener:
    """It binds its port when it is made. `options` are those of `uvicorn.Config`."""

    def __init__(self, address: str, app: Callable[..., Any], **options: Any) -> None:
        self._socket = _bind(address)
        self.address = f"{split_address(address)[0]}:{self._socket.getsockname()[1]}"
        logging.getLogger("uvicorn.error").setLevel(logging.ERROR)  # It warns of each malformed request.
        config = uvicorn.Config(
            app,
            http=_Connection,
            interface="asgi3",
            lifespan="off",
            log_config=None,
            access_log=False,  # A URL may name a person.
            proxy_headers=False,
            server_header=False,
            workers=1,
            timeout_keep_alive=_IDLE_SECONDS,
            **options,
        )
        config.load()
        self._server = _Server(config)

    def start(self) -> None:
        self._serving = asyncio.create_task(self._server.serve([self._socket]))

    async def stop(self, grace: float | None) -> None:
        """Give requests in flight `grace` seconds, and then cut their connections."""
        self._server.should_exit = True
        await asyncio.wait([self._serving], timeout=grace or 0)
        self._server.force_exit = True
        for connection in list(self._server.server_state.connections):
            connection.transport.abort()
        await asyncio.wait([self._serving, *self._server.server_state.tasks], timeout=1)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The signals are the lifecycle's."""
        yield


class _Connection(H11Protocol):
    """uvicorn waits for ever for a request's headers, and for the rest of a body that was refused."""

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_request(_FIRST_REQUEST_SECONDS)

    def data_received(self, data: bytes) -> None:
        """curl sends a query as it was typed, in any script, where HTTP allows only ASCII."""
        if self.conn.their_state is h11.IDLE and b"\n" not in self.conn.trailing_data[0]:
            line, end, rest = data.partition(b"\n")
            if not line.isascii():
                data = quote_from_bytes(line, bytes(range(128))).encode() + end + rest
        super().data_received(data)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._expect_request(_IDLE_SECONDS)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._expect_request(None)

    def _expect_request(self, seconds: float | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = None if seconds is None else self.loop.call_later(seconds, self._close_if_idle)

    def _close_if_idle(self) -> None:
        # One that has become a WebSocket is no longer among the connections.
        if self in self.connections and (self.cycle is None or self.cycle.response_complete):
            self.transport.abort()


def _bind(address: str) -> socket.socket:
    host, port = split_address(address)
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        bound = socket.create_server((host.strip("[]"), port), family=family, dualstack_ipv6=host == "[::]")
    except (OSError, ValueError) as error:
        causes = "the port is in use or the address is not this machine's"
        raise FacewireError(Reason.UNAVAILABLE, f"Cannot listen on {address}: {causes}.") from error
    # Connections inherit it. Without it, a reply's body waits 40 ms behind its headers.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound
