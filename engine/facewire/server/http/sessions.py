"""Signing in: a browser trades the full key for a token that expires, and need not keep the key."""

import hmac
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from starlette.requests import HTTPConnection, Request
from starlette.responses import Response

from facewire.server import access
from facewire.server.access import Access
from facewire.server.calls import Calls
from facewire.server.http import replies
from facewire.server.operations import Key, Operation

_SECONDS = 7 * 86_400
_SUBPROTOCOL = "bearer."
_SIGN_IN = Operation("SignIn", Key.FULL, writes=False)


@dataclass(frozen=True)
class Session:
    """`token` stands in for the full key until it `expires`. It is null on a server with no key."""

    token: str | None
    expires: datetime


@dataclass(frozen=True)
class Caller:
    """The `key` that the caller holds. On a server with no key, everyone holds the full one."""

    key: Literal["none", "recognition", "full"]


class Sessions:
    """A token is signed with the full key, so it holds on every replica, and only as long as that key.

    An `<img>` can send nothing but a cookie, and a browser gives a cookie to every port of its host, where
    another user may be listening. So the cookie is a lesser token, which only fetches a picture by its id.
    """

    def __init__(self, keys: Access, calls: Calls) -> None:
        self._access, self._calls = keys, calls
        self._cookie = f"facewire-{self._signature('name')[:8]}"  # Servers on one host share their cookies.

    def key(self, connection: HTTPConnection, *, cookie: bool = False) -> Key:
        """What the caller holds. A browser's WebSocket can send no header, and offers a subprotocol."""
        offered = (each for each in connection.scope.get("subprotocols", ()) if each.startswith(_SUBPROTOCOL))
        given = _bearer(connection) or next(offered, "").removeprefix(_SUBPROTOCOL)
        if held := self._access.key(f"Bearer {given}"):
            return held
        if self._valid("calls", given):
            return Key.FULL
        return (
            Key.FULL if cookie and self._valid("images", connection.cookies.get(self._cookie)) else Key.NONE
        )

    async def answer(self, request: Request) -> Response:
        return {"POST": self.sign_in, "DELETE": self.sign_out}.get(request.method, self.describe)(request)

    def describe(self, request: Request) -> Response:
        """Which key the caller holds."""
        return replies.json({"key": self.key(request).name.lower()})

    def sign_in(self, request: Request) -> Response:
        """Trade the full key for a token, and for a cookie with which an `<img>` can show faces."""
        with self._calls.recorded(_SIGN_IN, lambda: replies.peer(request)) as outcome:
            # A token does not do, or a stolen one would never expire.
            refusal = access.refusal(_SIGN_IN, self._access.key(f"Bearer {_bearer(request)}"))
            if refusal:
                outcome.failed(refusal.reason)
                return replies.failure(refusal)
            outcome.succeeded()
        expires = int(time.time()) + _SECONDS
        token = self._token("calls", expires) if self._access.api_key else None
        response = replies.json(Session(token, datetime.fromtimestamp(expires, UTC)))
        if token:
            self._set_cookie(request, response, self._token("images", expires), _SECONDS)
        return response

    def sign_out(self, request: Request) -> Response:
        """Remove the cookie. The caller discards its token, which stays valid until it expires."""
        response = replies.json({})
        if self._cookie in request.cookies:  # Its name is derived from the key, and so is not for everyone.
            self._set_cookie(request, response, "", 0)
        return response

    def _set_cookie(self, request: Request, response: Response, value: str, seconds: int) -> None:
        secure = request.headers.get("origin", request.scope["scheme"]).startswith("https")
        response.set_cookie(self._cookie, value, seconds, secure=secure, httponly=True, samesite="strict")

    def _token(self, purpose: str, expires: int) -> str:
        return f"{expires}.{self._signature(f'{purpose} {expires}')}"

    def _valid(self, purpose: str, token: str | None) -> bool:
        expires = (token or "").partition(".")[0]
        if not (token and self._access.api_key and token.isascii() and expires.isdigit()):
            return False
        current = len(expires) < 12 and int(expires) > time.time()
        return current and hmac.compare_digest(token, self._token(purpose, int(expires)))

    def _signature(self, text: str) -> str:
        return hmac.digest((self._access.api_key or "").encode(), text.encode(), "sha256").hex()


def _bearer(connection: HTTPConnection) -> str:
    scheme, _, credentials = connection.headers.get("authorization", "").partition(" ")
    return credentials.strip() if scheme.lower() == "bearer" else ""
