"""Visits as the rows of a report, one by one or summed up by day."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from facewire.common import spreadsheet
from facewire.common.days import midnight
from facewire.imaging.drawing import described
from facewire.types import Visit

_COLUMNS = "id", "source", "person", "visitor", "arrived", "left", "seconds", "score", "ongoing", "attributes"


class Report(NamedTuple):
    columns: Sequence[str]
    rows: list[dict[str, Any]]

    def csv(self, zone: tzinfo | None) -> bytes:
        def cell(value: object) -> object:
            if isinstance(value, datetime):
                return value.astimezone(zone).isoformat(timespec="seconds")
            return value

        return spreadsheet.encoded(self.columns, ([cell(row[c]) for c in self.columns] for row in self.rows))


@dataclass
class Day:
    """When a person, or a stranger with a `visitor`, was first and last seen on one day."""

    day: date
    person: str | None
    visitor: str | None
    first_seen: datetime
    last_seen: datetime
    visits: int = 0


def by_day(visits: Iterable[Visit], zone: tzinfo | None) -> Report:
    """A visit that lasts through midnight counts on both days."""
    found: dict[object, Day] = {}
    for visit in visits:
        visitor = None if visit.person else visit.visitor
        first, last = (each.astimezone(zone).date() for each in (visit.arrived, visit.left))
        for day in (first + timedelta(n) for n in range((last - first).days + 1)):
            start = max(visit.arrived, midnight(day, zone))
            end = min(visit.left, midnight(day + timedelta(1), zone) - timedelta.resolution)
            who = day, visit.person, visitor, None if visit.person or visitor else visit.id
            row = found.setdefault(who, Day(day, visit.person, visitor, start, end))
            row.first_seen, row.last_seen = min(row.first_seen, start), max(row.last_seen, end)
            row.visits += 1
    days = sorted(found.values(), key=lambda row: row.first_seen)
    return Report([each.name for each in fields(Day)], [*map(vars, days)])


def by_visit(visits: Iterable[Visit]) -> Report:
    """Rounded, and with the attributes in words."""
    rows = [
        {
            "id": visit.id,
            "source": visit.source,
            "person": visit.person,
            "visitor": visit.visitor,
            "arrived": visit.arrived,
            "left": visit.left,
            "seconds": round((visit.left - visit.arrived).total_seconds(), 1),
            "score": visit.score and round(visit.score, 3),
            "ongoing": "yes" if visit.ongoing else None,
            "attributes": ", ".join(described(visit.attributes)) or None,
        }
        for visit in visits
    ]
    return Report(_COLUMNS, rows)
