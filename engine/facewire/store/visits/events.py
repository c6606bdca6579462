"""The events of recorded visits, which last as long as those do."""

import json

from facewire.store.database import Transaction
from facewire.store.visits import columns
from facewire.store.visits.columns import VISIT, WITH_PERSON
from facewire.types import Box, Event


def add(db: Transaction, collection: int, visit: int, event: Event) -> None:
    db.execute(
        """INSERT INTO visit_events (collection, visit, kind, happened, number, box, cause)
        VALUES (?, ?, ?, ?, ?, ?, ?)""",
        *(collection, visit, event.kind, columns.microseconds(event.time), event.number),
        *(json.dumps(event.box), event.cause),
    )


def last_key(db: Transaction, collection: int) -> int:
    return int(db.rows("SELECT max(key) FROM visit_events WHERE collection = ?", collection)[0][0] or 0)


def page(db: Transaction, collection: int, after: int, limit: int) -> list[tuple[int, Event]]:
    """Each with its key, and with its visit as that is now."""
    found = db.rows(
        f"""SELECT e.key, kind, happened, number, labels, box, cause, {VISIT}
        FROM visit_events e JOIN visits v ON v.key = e.visit {WITH_PERSON}
        WHERE e.collection = ? AND e.key > ? AND expires + 0 > ? ORDER BY e.key LIMIT ?""",
        *(collection, after, columns.now(), limit),
    )
    events = []
    for key, kind, happened, number, labels, box, cause, *visit in found:
        details = number, json.loads(labels or "{}"), Box(*json.loads(box)), cause
        events.append((key, Event(kind, columns.moment(happened), columns.visit(tuple(visit)), *details)))
    return events


def close_abandoned(db: Transaction, collection: int) -> None:
    """End the visits whose streams have died or fallen silent, at the time when each was last seen."""
    abandoned, now = "v.collection + 0 = ? AND lease <= ?", columns.now()
    db.execute(
        f"""INSERT INTO visit_events (collection, visit, kind, happened, number, box, cause)
        SELECT v.collection, v.key, 'left', departed, number, box, 'lost'
        FROM visits v JOIN visit_events ON visit = v.key AND kind = 'arrived' WHERE {abandoned}""",
        *(collection, now),
    )
    db.execute(f"UPDATE visits AS v SET lease = NULL WHERE {abandoned}", collection, now)
