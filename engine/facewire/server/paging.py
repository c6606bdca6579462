"""Listings by the page. A token holds the last entry's sort key, so changes repeat and skip nothing."""

import base64
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

from facewire import settings
from facewire.common import checks
from facewire.engine import Engine
from facewire.types import Collection, EnrolledFace, Finding, Person, Visit, VisitFilter
from facewire.visits import history


@dataclass(frozen=True)
class Page[T]:
    """`next_token` is empty on the last page."""

    entries: list[T]
    next_token: str


def collections(engine: Engine, size: int, token: str) -> Page[Collection]:
    return page(engine.collections_after, attrgetter("name"), size, token)


def people(engine: Engine, collection: str, size: int, token: str) -> Page[Person]:
    return page(partial(engine.people_after, collection), attrgetter("name"), size, token)


def faces(engine: Engine, collection: str, person: str, size: int, token: str) -> Page[EnrolledFace]:
    return page(partial(engine.faces_after, collection, person), attrgetter("id"), size, token)


def findings(engine: Engine, collection: str, faces: Iterable[str], size: int, token: str) -> Page[Finding]:
    """`size` counts the faces examined, so that a page's work is bounded however few are wrong."""
    found, last = engine.audit_after(collection, faces, _after(token), _size(size))
    return Page(found, _token(last))


def visits(engine: Engine, collection: str, wanted: VisitFilter, size: int, token: str) -> Page[Visit]:
    return page(partial(engine.visits_after, collection, wanted), history.token, size, token)


def page[T](
    listing: Callable[[str, int], list[T]], key: Callable[[T], str], size: int, token: str
) -> Page[T]:
    size = _size(size)
    entries = listing(_after(token), size + 1)
    return Page(entries[:size], _token(key(entries[size - 1]) if len(entries) > size else ""))


def _size(size: int) -> int:
    """0 is the default, and one that is too large is capped."""
    if size < 0:
        raise checks.invalid("page_size must not be negative.")
    return min(size or settings.PAGE_SIZE, settings.MAX_PAGE_SIZE)


def _token(last: str) -> str:
    return base64.b64encode(last.encode()).decode()


def _after(token: str) -> str:
    try:
        return base64.b64decode(token, validate=True).decode()
    except ValueError as error:
        raise checks.invalid("page_token is not one that this server gave.") from error
