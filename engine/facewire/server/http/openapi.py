"""What `/openapi.json` says of each route, derived from its method and from the results' types."""

import inspect
from dataclasses import is_dataclass
from functools import cache, reduce
from importlib.metadata import version
from operator import or_
from typing import Any, Union, get_args, get_origin, get_type_hints

from fastapi import APIRouter
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, create_model
from starlette.responses import Response

from facewire.errors import FacewireError, Reason
from facewire.server.http import routes, websockets
from facewire.server.http.arguments import Arguments
from facewire.server.http.sessions import Caller, Session, Sessions
from facewire.types import Floats

_DESCRIPTION = """Each route is the Python method of its name. Its arguments may be given in the query, \
as form fields or, where it needs no picture, as a JSON object. A route that takes GET takes POST too."""
_STREAMS = {
    "/v1/stream": 'Send each picture as a binary message, and `{"end": true}` after the last. A text message '
    "before a picture gives its `timestamp`, or the `width`, `height` and `format` of raw pixels.",
    "/v1/events": "The first message comes at once, with a cursor.",
}
_BINARY = {"schema": {"type": "string", "format": "binary"}}


class Error(BaseModel):
    """Branch on `reason`. `message` is for people, and `metadata` holds its variable parts."""

    reason: Reason
    message: str
    metadata: dict[str, str] = {}


class Failure(BaseModel):
    error: Error


class Empty(BaseModel):
    pass


@cache
def document() -> dict[str, Any]:
    """Made when it is first asked for, from routes of its own, so that it adds nothing to the start."""
    router = APIRouter()

    def describe(path: str, verb: str, name: str, about: object, **options: Any) -> None:
        failure = {"model": Failure, "description": "A failure."}
        options["responses"] = {**options.get("responses", {}), "4XX": failure, "5XX": failure}
        options.setdefault("description", inspect.getdoc(about))
        router.add_api_route(path, lambda: None, methods=[verb], name=name, operation_id=name, **options)

    for route in routes.ROUTES:
        name, arguments, reply = route.method.__name__, route.arguments, _reply(route)
        if route.takes_get:
            describe(route.path, "GET", name, route.method, openapi_extra=_query(arguments), **reply)
        if arguments.pictures or not route.takes_get:
            name = f"{name}_by_picture" if route.takes_get else name
            describe(route.path, "POST", name, route.method, openapi_extra=_posted(arguments), **reply)
    for socket in websockets.ROUTES:
        describe(
            socket.path,
            "GET",
            socket.method.__name__,
            socket.method,
            description=f"A WebSocket. {_STREAMS[socket.path]}\n\n{inspect.getdoc(socket.method)}",
            openapi_extra=_query(socket.arguments),
            status_code=101,
            responses={"default": {"model": _as_sent(socket.message), "description": "Each message."}},
        )
    describe("/v1/session", "GET", "session", Sessions.describe, response_model=_as_sent(Caller))
    describe("/v1/session", "POST", "sign_in", Sessions.sign_in, response_model=_as_sent(Session))
    describe("/v1/session", "DELETE", "sign_out", Sessions.sign_out, response_model=Empty)
    made = get_openapi(
        title="facewire", version=version("facewire"), description=_DESCRIPTION, routes=router.routes
    )
    made["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return made | {"security": [{"key": []}, {}]}


def _query(arguments: Arguments) -> dict[str, Any]:
    schema = arguments.model.model_json_schema()
    return {
        "parameters": [
            {
                "name": name,
                "in": "query",
                "required": name in schema.get("required", ()),
                "schema": _set(each),
            }
            for name, each in schema["properties"].items()
            if name not in arguments.pictures
        ]
    }


def _posted(arguments: Arguments) -> dict[str, Any]:
    """Pictures as a form with the rest in the query, or else everything as JSON."""
    if not arguments.pictures:
        schema = arguments.model.model_json_schema() | {"additionalProperties": False}
        return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
    form = {
        "type": "object",
        "properties": dict.fromkeys(arguments.pictures, _BINARY["schema"]),
        "required": arguments.pictures,
    }
    whole = {"application/octet-stream": _BINARY} if len(arguments.required_pictures) == 1 else {}
    content = {"multipart/form-data": {"schema": form}, **whole}
    return _query(arguments) | {"requestBody": {"required": True, "content": content}}


def _set(schema: dict[str, Any]) -> dict[str, Any]:
    """A query has no null: the argument is left out."""
    kinds = [kind for kind in schema.get("anyOf", ()) if kind != {"type": "null"}]
    rest = {name: value for name, value in schema.items() if name not in ("anyOf", "title")}
    return rest | (kinds[0] if len(kinds) == 1 else {"anyOf": kinds} if kinds else {})


def _reply(route: routes.Route) -> dict[str, Any]:
    if route.gives_image:
        content = dict.fromkeys(("image/jpeg", "image/png"), _BINARY)
        return {"response_class": Response, "responses": {200: {"content": content}}}
    result = get_type_hints(route.method)["return"]
    if not route.reply:
        return {"response_model": Empty if result is type(None) else _as_sent(result)}
    fields: dict[str, Any] = {route.reply: _as_sent(result)} | (
        {"next_page_token": str} if route.pager else {}
    )
    return {"response_model": create_model(f"{route.operation.name}Reply", **fields)}


@cache
def _as_sent(kind: Any) -> Any:
    """A result's type as `replies.encode` writes it."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind is FacewireError:
        return Error
    if kind == Floats:
        return list[float] | list[list[float]]
    if is_dataclass(kind) or hasattr(kind, "_asdict"):
        fields: dict[str, Any] = {name: _as_sent(hint) for name, hint in get_type_hints(kind).items()}
        return create_model(kind.__name__, __doc__=inspect.getdoc(kind), **fields)
    if origin is Union:
        return reduce(or_, map(_as_sent, parts))
    if origin in (list, tuple):
        return list[_as_sent(parts[0])]  # type: ignore[misc]
    return dict[str, _as_sent(parts[1])] if origin is dict else kind  # type: ignore[misc]
