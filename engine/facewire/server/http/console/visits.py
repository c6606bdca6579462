"""Visits summed up, and as CSV."""

from datetime import datetime, tzinfo
from functools import partial
from operator import attrgetter
from zoneinfo import ZoneInfo

from starlette.responses import Response

from facewire.api.visits import checked_filter
from facewire.common import checks
from facewire.engine import Engine
from facewire.server import paging
from facewire.server.http import replies
from facewire.types import Image
from facewire.visits import attendance, reports


def attendees(
    engine: Engine,
    collection: str,
    person: str | None = None,
    unknown: bool = False,
    source: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    visitor: str | None = None,
    page_size: int = 0,
    page_token: str = "",
) -> paging.Page[attendance.Attendee]:
    wanted = checked_filter(person, unknown, source, since, until, None, None, visitor, False)
    which = engine.store.database, checks.name(collection, "collection"), wanted
    return paging.page(partial(attendance.attendees, *which), attrgetter("token"), page_size, page_token)


def sources(engine: Engine, collection: str) -> list[str]:
    return attendance.sources(engine.store.database, checks.name(collection, "collection"))


def visits_csv(
    engine: Engine,
    collection: str,
    person: str | None = None,
    unknown: bool = False,
    source: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    like: Image | None = None,
    visitor: str | None = None,
    daily: bool = False,
    timezone: str = "",
) -> Response:
    """The file that `facewire visits --csv` prints."""
    zone = _zone(timezone)
    found = engine.visits(
        collection,
        person=person,
        unknown=unknown,
        source=source,
        since=since,
        until=until,
        like=like,
        visitor=visitor,
    )
    return replies.csv((reports.by_day(found, zone) if daily else reports.by_visit(found)).csv(zone))


def _zone(name: str) -> tzinfo | None:
    """The server's own, if it does not know the browser's. Each time is written with its offset."""
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        return None
