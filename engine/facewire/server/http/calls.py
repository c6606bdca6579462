"""Maps each HTTP request onto an operation, and so onto the server's keys, limits, logs and metrics."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Protocol

from starlette.requests import Request
from starlette.responses import Response

from facewire import settings
from facewire.engine import Engine
from facewire.errors import public
from facewire.server import access
from facewire.server.calls import on_worker
from facewire.server.http import bodies, disconnects, replies
from facewire.server.http.arguments import Arguments
from facewire.server.http.sessions import Sessions
from facewire.server.lifecycle import Server
from facewire.server.operations import Key, Operation


class Route(Protocol):
    """One that `gives_image` also takes the cookie for a key. `answer` runs on a worker."""

    operation: Operation
    arguments: Arguments
    gives_image: bool

    def answer(self, engine: Engine, arguments: dict[str, Any], key: Key) -> Response: ...


def endpoint(server: Server, sessions: Sessions, route: Route) -> Callable[[Request], Awaitable[Response]]:
    async def call(request: Request) -> Response:
        with server.calls.recorded(route.operation, partial(replies.peer, request)) as outcome:
            key = sessions.key(request, cookie=route.gives_image)
            try:
                if refusal := access.refusal(route.operation, key):
                    raise refusal
                response = await _answer(server, route, request, key)
                outcome.succeeded()
                return response
            except disconnects.ERRORS:
                return Response(status_code=400)  # Nobody is there to read it.
            except Exception as error:
                reported = access.withheld(public(error), key)
                outcome.failed(reported.reason)
                # A caller who waits for leave to send its body must not be expected to send it still.
                closing = {"connection": "close"} if "expect" in request.headers else None
                return replies.failure(reported, headers=closing)

    return call


async def _answer(server: Server, route: Route, request: Request, key: Key) -> Response:
    arguments, engine = route.arguments, server.engine
    room = len(arguments.pictures) * settings.MAX_IMAGE_BYTES + bodies.TEXT_BYTES
    most = min(room, server.config.limits.message_bytes)
    length = bodies.checked_length(request, most)
    whole = arguments.required_pictures[0] if len(arguments.required_pictures) == 1 else None

    def parse(body: bytes) -> dict[str, object]:
        sent = bodies.fields(body, request.headers.get("content-type", ""), arguments.pictures, whole)
        return arguments.parse(bodies.query(request.scope["query_string"]) + sent)

    def respond(given: dict[str, object]) -> Awaitable[Response]:
        return disconnects.unless(request.receive(), on_worker(engine, route.answer, engine, given, key))

    receive = partial(bodies.read, request, most)
    return await server.calls.unary(route.operation, receive, parse, respond, length)
