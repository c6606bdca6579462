"""`stream` and `events`, each over a WebSocket. The arguments are in the query."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from starlette.websockets import WebSocket

from facewire.api import Api, checked_options
from facewire.api.visits import checked_visit_options
from facewire.common import checks
from facewire.engine import Engine
from facewire.errors import Reason, public
from facewire.server import access, events
from facewire.server.calls import on_worker
from facewire.server.http import bodies, disconnects, replies
from facewire.server.http.arguments import Arguments
from facewire.server.http.sessions import Sessions
from facewire.server.lifecycle import Server
from facewire.server.operations import OPERATIONS, Key, Operation
from facewire.server.streams import Stream
from facewire.types import Event, FrameResult, Options, Payload, PixelFormat, RawImage, VisitOptions

_SUBPROTOCOL = "facewire"
_CLOSE_CODES = {Reason.INTERNAL: 1011, Reason.UNAVAILABLE: 1012, Reason.RESOURCE_EXHAUSTED: 1013}
_REFUSED = 1008


@dataclass(frozen=True)
class EventPage:
    """To resume after these `events`, give `cursor` as `after`."""

    events: list[Event]
    cursor: str


class Channel:
    """An open WebSocket. `gone` is set once reading has found it closed."""

    def __init__(self, socket: WebSocket, stream: Stream, key: Key) -> None:
        self.stream, self.key = stream, key
        self.gone = asyncio.Event()
        self._socket = socket

    async def send(self, value: object) -> None:
        await self._socket.send_text(replies.encode(value).decode())

    async def receive(self) -> bytes | str:
        message = await self._socket.receive()
        if message["type"] == "websocket.disconnect":
            self.gone.set()
            await asyncio.Future()  # Until it is cancelled.
        data: bytes | None = message.get("bytes")
        return message["text"] if data is None else data

    async def ignore_messages(self) -> None:
        while True:
            await self.receive()


@dataclass(frozen=True)
class SocketRoute:
    """`message` is the type of what the server sends."""

    operation: Operation
    method: Callable[..., Any]
    arguments: Arguments
    message: type
    run: Callable[[Engine, Channel, dict[str, Any]], Awaitable[None]]

    @property
    def path(self) -> str:
        return f"/v1/{self.method.__name__}"


def endpoint(
    server: Server, sessions: Sessions, route: SocketRoute
) -> Callable[[WebSocket], Awaitable[None]]:
    """Only a wrong key fails the handshake, since a browser shows a page nothing of why one failed."""

    async def call(socket: WebSocket) -> None:
        with (
            suppress(*disconnects.ERRORS),
            server.calls.recorded(route.operation, partial(replies.peer, socket)) as outcome,
        ):
            key = sessions.key(socket)
            if refusal := access.refusal(route.operation, key):
                outcome.failed(refusal.reason)
                await socket.send_denial_response(replies.failure(refusal))
                return
            await socket.accept(_SUBPROTOCOL if _SUBPROTOCOL in socket.scope["subprotocols"] else None)
            try:
                arguments = route.arguments.parse(bodies.query(socket.scope["query_string"]))
                with server.load.stream() as stream:
                    channel = Channel(socket, stream, key)
                    await disconnects.unless(
                        channel.gone.wait(), route.run(server.engine, channel, arguments)
                    )
            except disconnects.ERRORS:
                raise
            except Exception as error:
                reported = access.withheld(public(error), key)
                outcome.failed(reported.reason)
                await socket.send_text(replies.encode({"error": reported}).decode())
                await socket.close(_CLOSE_CODES.get(reported.reason, _REFUSED), reported.reason)
            else:
                outcome.succeeded()
                await socket.close()

    return call


async def _stream(engine: Engine, channel: Channel, given: dict[str, Any]) -> None:
    def send(result: FrameResult) -> Awaitable[None]:
        access.withhold_frame(result, channel.key)
        return channel.send(result)

    channel.stream.live = given["live"]
    options = checked_options(**_those_of(Options, given))
    visits = checked_visit_options(**_those_of(VisitOptions, given))
    session = await on_worker(engine, engine.session, options, given["video"], given["live"], visits)
    await channel.stream.run(session, partial(_next_frame, channel), send)


def _those_of(kind: type[Options | VisitOptions], given: Mapping[str, Any]) -> dict[str, Any]:
    return {each.name: given[each.name] for each in fields(kind)}


def _note(
    timestamp: float | None = None,
    width: int | None = None,
    height: int | None = None,
    format: PixelFormat = "bgr",
    end: bool = False,
) -> None:
    """A text message describes the next frame, which with a size is raw pixels, or says that none follows."""


_NOTE = Arguments(_note)


async def _next_frame(channel: Channel) -> tuple[Payload, float | None] | None:
    if isinstance(message := await channel.receive(), bytes):
        return message, None
    note = _NOTE.parse(bodies.json_object(message))
    if note["end"]:
        return None
    if not isinstance(data := await channel.receive(), bytes):
        raise checks.invalid("A text message must be followed by its frame, as a binary message.")
    if note["width"] is None and note["height"] is None:
        return data, note["timestamp"]
    return RawImage(data, note["width"] or 0, note["height"] or 0, note["format"]), note["timestamp"]


async def _events(engine: Engine, channel: Channel, given: dict[str, Any]) -> None:
    def send(found: list[Event], cursor: str) -> Awaitable[None]:
        return channel.send(EventPage(found, cursor))

    reading = asyncio.create_task(channel.ignore_messages())
    try:
        await events.send(engine, given["collection"], given["after"], channel.stream, send)
    finally:
        reading.cancel()


ROUTES = (
    SocketRoute(
        OPERATIONS["StreamAnalyze"], Api.stream, Arguments(Api.stream, ("frames",)), FrameResult, _stream
    ),
    SocketRoute(OPERATIONS["StreamEvents"], Api.events, Arguments(Api.events), EventPage, _events),
)
