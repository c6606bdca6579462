"""The FastAPI application: the API's routes, signing in, the OpenAPI document and the console."""

import asyncio

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response

from facewire.common import checks
from facewire.errors import FacewireError, Reason
from facewire.server.http import calls, openapi, replies, routes, websockets
from facewire.server.http.console import routes as console
from facewire.server.http.sessions import Sessions
from facewire.server.lifecycle import Server
from facewire.server.site import Site


def create(server: Server, site: Site) -> FastAPI:
    app = FastAPI(
        openapi_url=None,  # With it go the pages of documentation, which load their scripts from elsewhere.
        redirect_slashes=False,
        exception_handlers={HTTPException: _unrouted},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    sessions = app.state.sessions = Sessions(server.access, server.calls)
    # Plain routes, because FastAPI's own read a body before the call is admitted, and spool it to disk.
    for route in routes.ROUTES:
        verbs = ["GET", "POST"] if route.takes_get else ["POST"]
        app.add_route(route.path, calls.endpoint(server, sessions, route), verbs)
    for socket in websockets.ROUTES:
        app.router.add_websocket_route(socket.path, websockets.endpoint(server, sessions, socket))
        app.add_route(socket.path, _not_upgraded, ["GET", "POST"])
    app.add_route("/v1/session", sessions.answer, ["GET", "POST", "DELETE"])
    app.add_route("/openapi.json", _document, ["GET"])
    console.add(app, server, sessions, site)
    return app


async def _document(_: Request) -> Response:
    return replies.json(await asyncio.to_thread(openapi.document))


async def _not_upgraded(request: Request) -> Response:
    message = f"{request.scope['path']} is a WebSocket. A proxy must pass the Upgrade header on."
    return replies.failure(checks.invalid(message), 426, {"upgrade": "websocket"})


async def _unrouted(request: HTTPConnection, error: HTTPException) -> Response:
    if allowed := (error.headers or {}).get("Allow"):
        refusal = checks.invalid(f"This route takes {allowed}, not {request.scope['method']}.")
    else:
        refusal = FacewireError(Reason.NOT_FOUND, "There is no such route. /openapi.json lists them.")
    return replies.failure(refusal, error.status_code, error.headers)
