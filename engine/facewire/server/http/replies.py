"""Results and errors as HTTP replies."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic_core import to_json
from starlette.requests import HTTPConnection
from starlette.responses import Response

from facewire.errors import FacewireError, Reason
from facewire.rpc.codes import CODES
from facewire.types import jsonable

_BY_CODE = {
    "INVALID_ARGUMENT": 400,
    "UNIMPLEMENTED": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "DEADLINE_EXCEEDED": 408,
    "ALREADY_EXISTS": 409,
    "FAILED_PRECONDITION": 409,
    "RESOURCE_EXHAUSTED": 429,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
}
_STATUSES = {reason: _BY_CODE[code] for reason, code in CODES.items()} | {Reason.TOO_LARGE: 413}
_ERROR_HEADERS = {
    401: {"www-authenticate": "Bearer"},
    408: {"connection": "close"},
    429: {"retry-after": "1"},
    503: {"retry-after": "1"},
}
# A face that has been forgotten must not live on in a browser's cache or a proxy's.
_HEADERS = {"cache-control": "no-store", "content-security-policy": "default-src 'none'"}


def encode(value: object) -> bytes:
    """As `to_dict` gives it, but with times in RFC 3339 and with errors' metadata."""
    return to_json(jsonable(value, _leaf), inf_nan_mode="null")


def json(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(encode(value) + b"\n", status, {**_HEADERS, **(headers or {})}, "application/json")


def image(data: bytes) -> Response:
    return Response(data, 200, _HEADERS, "image/png" if data.startswith(b"\x89PNG") else "image/jpeg")


def csv(data: bytes) -> Response:
    return Response(data, 200, _HEADERS, "text/csv")


def failure(
    error: FacewireError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    status = status or _STATUSES[error.reason]
    return json({"error": error}, status, {**_ERROR_HEADERS.get(status, {}), **(headers or {})})


def peer(connection: HTTPConnection) -> str:
    return ":".join(map(str, connection.client or ()))


def _leaf(value: Any) -> Any:
    if isinstance(value, FacewireError):
        return jsonable(value) | ({"metadata": value.metadata} if value.metadata else {})
    return value if isinstance(value, datetime) else str(value)
