"""Who came: a period's visits, summed up for each person and each stranger."""

from dataclasses import dataclass, replace
from datetime import datetime

from facewire.store import rows
from facewire.store.database import Database
from facewire.store.visits import columns, listing
from facewire.types import Visit, VisitFilter
from facewire.visits import history


@dataclass(frozen=True)
class Attendee:
    """`latest` is their last visit, and says who they are. A listing goes on after them from `token`."""

    latest: Visit
    visits: int
    first_seen: datetime
    last_seen: datetime
    token: str


def attendees(
    database: Database, collection: str, wanted: VisitFilter, after: str, limit: int
) -> list[Attendee]:
    """The one who arrived last comes first."""
    found = []
    with database.reading() as db:
        key = rows.collection_key(db, collection)
        summed = listing.attendance(db, key, wanted, history.position(after), limit)
        for arrived, id, person, visitor, visits, *seen in summed:
            if visits == 1:
                theirs = VisitFilter(visit=id)
            else:
                who = {"person": person} if person else {"visitor": columns.visitor_id(visitor)}
                theirs = replace(wanted, unknown=person is None, newest_first=True, **who)
            for latest in listing.page(db, key, theirs, listing.START, 1):
                first, last = map(columns.moment, seen)
                found.append(Attendee(latest, visits, first, last, f"{arrived}:{id}"))
    return found


def sources(database: Database, collection: str) -> list[str]:
    with database.reading() as db:
        return listing.sources(db, rows.collection_key(db, collection))
