"""The console's page, scripts and styles. They hold no data, so they need no key."""

import hashlib
from functools import cache
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

import facewire
from facewire.errors import FacewireError, Reason
from facewire.server.http import replies

FOLDER = Path(facewire.__file__).with_name("console")

_PAGE = "index.html"
# Not from `mimetypes`, which on Windows believes the registry.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "cache-control": "no-cache",
    "content-security-policy": _POLICY,
    "cross-origin-opener-policy": "same-origin",
    "permissions-policy": "camera=(self), microphone=()",
}


async def answer(request: Request) -> Response:
    name = request.path_params.get("name", _PAGE)
    if name not in _files():
        return replies.failure(FacewireError(Reason.NOT_FOUND, "The console has no such file."))
    data, tag = _files()[name]
    if request.headers.get("if-none-match") == tag:
        return Response(None, 304, _HEADERS | {"etag": tag})
    return Response(data, 200, _HEADERS | {"etag": tag}, _TYPES[Path(name).suffix])


@cache
def _files() -> dict[str, tuple[bytes, str]]:
    """Each with its ETag. They are read together, so that an upgrade on the disk mixes no versions."""
    paths = (path for path in sorted(FOLDER.rglob("*")) if path.suffix in _TYPES)
    files = {path.relative_to(FOLDER).as_posix(): path.read_bytes() for path in paths}
    # A browser would otherwise learn of the modules one level of imports at a time.
    links = (f'<link rel="modulepreload" href="static/{name}">' for name in files if name.endswith(".js"))
    files[_PAGE] = files[_PAGE].replace(b"</head>", "\n".join([*links, "</head>"]).encode())
    return {name: (data, f'"{hashlib.sha256(data).hexdigest()[:16]}"') for name, data in files.items()}
