"""Keeps other sites' pages out. A browser lets any page call loopback, where no key may be needed."""

import ipaddress
import re
from collections.abc import Sequence

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from facewire.common import checks
from facewire.errors import FacewireError, Reason
from facewire.server.access import is_loopback, split_address
from facewire.server.http import replies
from facewire.server.lifecycle import Server
from facewire.server.operations import Operation

_AUTHORITY = re.compile(r"(\[[0-9a-f:.]+\]|[a-z0-9._-]+)(:[0-9]+)?")
_UNROUTED = Operation("unknown")


class OriginCheck:
    """Stands in front of every route. Each of `hosts` is a `NAME` or `NAME:PORT`, as in a browser's URL."""

    def __init__(self, app: ASGIApp, server: Server, address: str, hosts: Sequence[str]) -> None:
        self._app, self._calls = app, server.calls
        self._hosts = {host.lower() for host in hosts}
        if not all(map(_name, self._hosts)):
            raise checks.invalid("--http-host takes NAME or NAME:PORT, such as faces.example.com.")
        own = split_address(address)[0].lower()
        self._names = {"localhost", own, *map(_name, self._hosts)}
        # A server on a network has names that it cannot know, and a page that borrows one lacks the key.
        self._any_name = server.access.keyed and not (hosts or is_loopback(own))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (why := self._objection(scope, Headers(scope=scope))) is None:
            await self._app(scope, receive, send)
            return
        with self._calls.recorded(_UNROUTED, lambda: replies.peer(HTTPConnection(scope))) as outcome:
            outcome.failed(Reason.PERMISSION_DENIED)
        await replies.failure(FacewireError(Reason.PERMISSION_DENIED, why))(scope, receive, send)

    def _objection(self, scope: Scope, headers: Headers) -> str | None:
        host = headers.get("host", "").lower()
        if not (self._any_name or (name := _name(host)) in self._names or _is_address(name)):
            return f"This server does not answer to the host {host!r}. Its operator can add --http-host."
        origin = headers.get("origin")
        if origin is not None and origin.lower().partition("://")[2] not in (host, *self._hosts):
            return (
                f"A page from {origin!r} may not call this server. If that is its own address behind a "
                "proxy, its operator can add --http-host."
            )
        # A picture or a script that a page embeds is fetched with no Origin.
        if headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            link = scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
            if not link or scope["path"].startswith("/v1/"):
                return "A page from another site may not call this server."
        return None


def _name(authority: str) -> str:
    """Without the port. Empty if it is malformed."""
    parts = _AUTHORITY.fullmatch(authority)
    return parts[1] if parts else ""


def _is_address(name: str) -> bool:
    """Another site can point a name of its own at this server (DNS rebinding), but not an address."""
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True
