"""The console's own routes, behind the API's key, limits and logs. They may change in any release."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import FastAPI
from starlette.responses import Response

from facewire.engine import Engine
from facewire.server.http import calls, replies, websockets
from facewire.server.http.arguments import Arguments
from facewire.server.http.console import files, gallery, live, visits
from facewire.server.http.console.system import System
from facewire.server.http.sessions import Sessions
from facewire.server.lifecycle import Server
from facewire.server.operations import Key, Operation
from facewire.server.site import Site


class _Route:
    """`function` takes the engine, and then the route's arguments."""

    def __init__(self, function: Callable[..., object]) -> None:
        self.operation, self.gives_image = _operation(function), False
        self.arguments = Arguments(function, ("engine",))
        self._function = function

    def answer(self, engine: Engine, arguments: dict[str, Any], key: Key) -> Response:
        result = self._function(engine, **arguments)
        return result if isinstance(result, Response) else replies.json(result)


def add(app: FastAPI, server: Server, sessions: Sessions, site: Site) -> None:
    functions: list[Callable[..., object]] = [
        *(gallery.search_people, gallery.person, gallery.thumbnails, gallery.preview),
        *(visits.attendees, visits.sources, visits.visits_csv),
        System(server, site).system,
    ]
    for function in functions:
        # Only POST, which a link on another site cannot send.
        app.add_route(
            f"/console/{function.__name__}", calls.endpoint(server, sessions, _Route(function)), ["POST"]
        )
    camera = websockets.SocketRoute(
        _operation(live.camera), live.camera, Arguments(live.camera), live.View, partial(live.show, site)
    )
    app.router.add_websocket_route("/console/camera", websockets.endpoint(server, sessions, camera))
    app.add_route("/", files.answer, ["GET"])
    app.add_route("/static/{name:path}", files.answer, ["GET"])


def _operation(function: Callable[..., object]) -> Operation:
    return Operation(f"Console{function.__name__.title().replace('_', '')}", Key.FULL, writes=False)
