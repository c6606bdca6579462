"""Adding a visit, and keeping it up to date while it lasts."""

from typing import NamedTuple

from facewire.store import rows
from facewire.store.database import Transaction
from facewire.store.records import Crop, VisitRecord, to_blob
from facewire.store.visits import columns, visitors
from facewire.types import Visit

_LEASE = 20 * columns.SECOND
RENEW_SECONDS = 5
"""How often a stream must `update` each visit that is under way."""


class Stored(NamedTuple):
    """`person` is a key."""

    key: int
    person: int | None
    visitor: int | None
    open: bool


def find(db: Transaction, collection: int, visit: str) -> Stored | None:
    found = db.rows(
        "SELECT key, person, visitor, lease IS NOT NULL FROM visits WHERE id = ? AND collection + 0 = ?",
        *(visit, collection),
    )
    return Stored(*found[0]) if found else None


def add(db: Transaction, collection: int, record: VisitRecord) -> Stored | None:
    """None if its id is taken, or its person is not enrolled."""
    visit, person = record.visit, rows.person_key(db, collection, record.visit.person)
    if visit.person is not None and person is None:
        return None
    added = db.execute(
        """INSERT INTO visits
        (id, collection, source, person, visitor, arrived, departed, score, attributes, expires, lease, face)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, (SELECT key FROM faces WHERE id = ? AND collection = ?))
        ON CONFLICT DO NOTHING""",
        *(visit.id, collection, visit.source, person, columns.visitor_number(visit.visitor)),
        *map(columns.microseconds, (visit.arrived, visit.left)),
        *(visit.score, columns.attributes_text(visit.attributes), columns.microseconds(record.expires)),
        *(_lease(visit), record.face, collection),
    )
    stored = find(db, collection, visit.id) if added else None
    if stored:
        set_crop(db, stored.key, record.crop)
    return stored


def update(db: Transaction, stored: Stored, visit: Visit) -> None:
    """Not its name, which a user may have corrected. One that was closed stays so."""
    db.execute(
        """UPDATE visits SET departed = ?, attributes = ?, lease = ?,
        score = CASE WHEN score IS NOT NULL THEN coalesce(?, score) END WHERE key = ?""",
        *(columns.microseconds(visit.left), columns.attributes_text(visit.attributes)),
        *(_lease(visit) if stored.open else None, visit.score, stored.key),
    )


def set_crop(db: Transaction, visit: int, crop: Crop) -> None:
    """The vectors of the last one go with it."""
    db.execute("DELETE FROM visit_vectors WHERE visit = ?", visit)
    db.execute("DELETE FROM visit_crops WHERE visit = ?", visit)
    db.execute(
        "INSERT INTO visit_crops VALUES (?, ?, ?, ?, ?)",
        *(visit, float(crop.size), int(crop.aligned), to_blob(crop.landmarks), crop.image),
    )


def set_person(db: Transaction, collection: int, stored: Stored, person: int, score: float | None) -> None:
    db.execute("UPDATE visits SET person = ?, score = ? WHERE key = ?", person, score, stored.key)
    visitors.log_changes(db, collection, [stored.visitor])


def set_visitor(db: Transaction, collection: int, stored: Stored, visitor: int) -> Stored:
    db.execute("UPDATE visits SET visitor = ? WHERE key = ?", visitor, stored.key)
    visitors.log_changes(db, collection, [stored.visitor, visitor])
    return stored._replace(visitor=visitor)


def _lease(visit: Visit) -> int | None:
    return columns.now() + _LEASE if visit.ongoing else None
