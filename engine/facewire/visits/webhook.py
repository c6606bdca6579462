"""Events as HTTP requests, signed by the Standard Webhooks scheme (standardwebhooks.com)."""

import base64
import hmac
import http.client
import ssl
import string
import time
from contextlib import closing, suppress
from functools import partial
from http import HTTPStatus
from urllib.parse import quote, unquote_to_bytes, urlunsplit

from facewire.common import checks
from facewire.types import Event
from facewire.visits import receivers

_MIN_KEY_BYTES = 24
_TRY_LATER = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class Webhook:
    """`http.client` follows no redirect and uses no proxy, so an event goes only where the URL says."""

    name = "webhook"

    def __init__(self, url: str, secret: str | None, collection: str) -> None:
        parts = receivers.parse_url(url, "http", "The webhook's URL")
        self._key, self._collection = _key(secret), collection
        self._target = quote(urlunsplit(("", "", parts.path or "/", parts.query, "")), string.punctuation)
        self._headers = {"content-type": "application/json", "user-agent": "facewire"}
        if parts.username is not None:
            login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
            self._headers["authorization"] = f"Basic {base64.b64encode(login).decode()}"
        connection = (
            partial(http.client.HTTPSConnection, context=ssl.create_default_context())
            if parts.scheme == "https"
            else http.client.HTTPConnection
        )
        self._connection = connection(parts.netloc.rpartition("@")[2], timeout=receivers.TIMEOUT_SECONDS)

    def prepare(self, source: str) -> None:
        self.close()
        with receivers.network():
            self._connection.connect()

    def send(self, event: Event) -> None:
        body, now = receivers.message(self._collection, event), str(int(time.time()))
        id = f"{event.visit.id}-{event.kind}-{event.time:%Y%m%d%H%M%S%f}"
        signature = base64.b64encode(hmac.digest(self._key, f"{id}.{now}.".encode() + body, "sha256"))
        signed = {"webhook-id": id, "webhook-timestamp": now, "webhook-signature": f"v1,{signature.decode()}"}
        with receivers.network(http.client.HTTPException), closing(self._connection):
            self._connection.request("POST", self._target, body, self._headers | signed)
            with self._connection.getresponse() as response:  # Its body is never read.
                status = response.status
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _TRY_LATER:
            raise receivers.Unreachable(f"HTTP {status}")
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            raise receivers.Refused(f"HTTP {status}")

    def idle(self) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()


def _key(secret: str | None) -> bytes:
    with suppress(ValueError):
        key = base64.b64decode((secret or "").strip().removeprefix("whsec_"), validate=True)
        if len(key) >= _MIN_KEY_BYTES:
            return key
    raise checks.invalid(
        f"A webhook needs FACEWIRE_WEBHOOK_SECRET, with at least {_MIN_KEY_BYTES} random bytes in base64. "
        'This makes one: echo "whsec_$(openssl rand -base64 32)"'
    )
