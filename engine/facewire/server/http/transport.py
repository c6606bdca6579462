"""The HTTP server: its port, its TLS and its stop."""

import ssl
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from fastapi import FastAPI
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from facewire.server.http import app, disconnects
from facewire.server.http.origins import OriginCheck
from facewire.server.lifecycle import Server
from facewire.server.listener import Listener
from facewire.server.site import Site
from facewire.server.tls import Certificate

_PING_SECONDS = 60
_DISCARD_SECONDS = 5
_HEADERS = [
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
]


class HttpTransport:
    """`hosts` are more names by which it may be reached. Routes may be added to `app` until it starts."""

    disconnects: tuple[type[Exception], ...] = disconnects.ERRORS

    def __init__(self, address: str, hosts: Sequence[str], site: Site, server: Server) -> None:
        self.app: FastAPI = app.create(server, site)
        tls = server.access.tls
        self._listener = Listener(
            address,
            OriginCheck(self.app, server, address, hosts),
            headers=_HEADERS,
            ssl_context_factory=(lambda *_: _renewing(Certificate(*tls))) if tls else None,
            limit_connection_max_age=server.config.max_connection_age,
            ws=_WebSocket,
            ws_max_size=server.config.limits.message_bytes,
            ws_per_message_deflate=False,  # Pictures are compressed already.
            ws_ping_interval=_PING_SECONDS,
            ws_ping_timeout=_PING_SECONDS,
        )
        self.addresses: Mapping[str, str] = {"http": f"http{'s' if tls else ''}://{self._listener.address}"}

    async def start(self) -> None:
        self._listener.start()

    async def stop(self, grace: float | None) -> None:
        await self._listener.stop(grace)


class _WebSocket(WebSocketsSansIOProtocol):
    def shutdown(self) -> None:
        """uvicorn would cut it off. A stream ends by itself, after the results of the frames it has read."""

    def handle_parser_exception(self) -> None:
        """Discard the rest of a refused message. To close at once would reset its sender, with no reason."""
        if self.close_timer or not (close := self.conn.close_sent):
            return
        self.stop_keepalive()
        self.close_sent = self.disconnected = True
        self.queue.put_nowait({"type": "websocket.disconnect", "code": close.code, "reason": close.reason})
        self.transport.write(b"".join(self.conn.data_to_send()))
        if self.transport.can_write_eof():
            self.transport.write_eof()
        self.close_timer = self.loop.call_later(_DISCARD_SECONDS, self.transport.close)


def _renewing(certificate: Certificate) -> ssl.SSLContext:
    """The files are read again for each new connection."""
    first = current = certificate.context()

    def choose(connection: ssl.SSLObject, *_: object) -> None:
        nonlocal current
        if certificate.renewed():
            with suppress(OSError):  # They have changed again, which the next connection will find.
                current = certificate.context()
        connection.context = current

    callback: Callable[..., None] = choose
    first.sni_callback = callback
    # `websockets.sync` can lose its request if a session ticket arrives while it is writing that.
    first.num_tickets = 0
    return first
