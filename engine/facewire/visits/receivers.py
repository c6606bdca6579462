"""What the webhook and MQTT share: their message, their failures, and URLs that hold secrets."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol
from urllib.parse import SplitResult, urlsplit

from facewire.common import checks
from facewire.types import Event

TIMEOUT_SECONDS = 10


class Unreachable(Exception):
    """Worth trying again. Like that of `Refused`, its text may be logged."""


class Refused(Exception):
    """The receiver has answered that it will not take this event."""


class Receiver(Protocol):
    """Used by one thread. It keeps no event, and after `Unreachable` it is closed and may connect again."""

    name: str

    def prepare(self, source: str) -> None:
        """Do all the waiting that comes before an event of `source` can be written."""

    def send(self, event: Event) -> None: ...

    def idle(self) -> None:
        """Called often while there is nothing to send."""

    def close(self) -> None: ...


def message(collection: str, event: Event) -> bytes:
    visit, time = event.visit, event.time.isoformat()
    data = {"collection": collection, **event.to_dict(), "time": time}
    data["visit"] |= {"arrived": visit.arrived.isoformat(), "left": visit.left.isoformat()}
    body = {"type": f"visit.{event.kind}", "timestamp": time, "data": data}
    return json.dumps(body, ensure_ascii=False).encode()


def parse_url(url: str, scheme: str, what: str) -> SplitResult:
    """It has `scheme`, with or without TLS. The error does not quote it."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        host = (parts.hostname or "").encode("idna")
        if parts.scheme in (scheme, f"{scheme}s") and len(host.split()) == 1 and parts.port != 0:
            return parts
    raise checks.invalid(
        f"{what} must begin {scheme}://HOST or {scheme}s://HOST. "
        "In a password, write / ? # [ ] as %2F %3F %23 %5B %5D."
    )


@contextmanager
def network(*others: type[Exception]) -> Iterator[None]:
    """An `OSError`, or one of `others`, becomes `Unreachable`, without any text that the receiver chose."""
    caught: tuple[type[Exception], ...] = (OSError, *others)
    try:
        yield
    except caught as error:
        raise Unreachable(getattr(error, "strerror", None) or type(error).__name__) from None
