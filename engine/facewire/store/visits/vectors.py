"""The embeddings of visits' best faces, one for each model that has needed it."""

from facewire.store import rows
from facewire.store.database import Row, Transaction
from facewire.store.records import Crop, VisitVector, to_blob
from facewire.store.visits import listing
from facewire.store.visits.listing import Position
from facewire.types import VisitFilter

NEWEST: Position = (2**62, "")

_PER_PAGE = 2000
_OWN_VISITS = 32


def add(db: Transaction, visit: int, made: VisitVector) -> None:
    """It is skipped if the visit has been erased."""
    db.execute(
        """INSERT INTO visit_vectors SELECT key, ?, ?, ?, ?, ? FROM visits WHERE key = ?
        ON CONFLICT DO NOTHING""",
        *(made.fingerprint, made.width, made.threshold, made.decade, to_blob(made.vector), visit),
    )


def page(
    db: Transaction, collection: int, fingerprint: str, wanted: VisitFilter, after: Position
) -> list[Row]:
    """Each visit's position, key and visitor; then its threshold, decade and vector, or three times None."""
    what = "arrived, v.id, v.key, visitor, threshold, decade, vector"
    join = "LEFT JOIN visit_vectors ON visit = v.key AND fingerprint = ?"
    return listing.select(db, what, join, (fingerprint,), collection, wanted, after, _PER_PAGE)


def coverage(db: Transaction, collection: int, fingerprint: str, before: Position) -> list[Row]:
    """A page from the newest back: each visit's position, key and visitor, and whether it has a vector."""
    return db.rows(
        """SELECT arrived, id, key, visitor,
            EXISTS (SELECT 1 FROM visit_vectors WHERE visit = key AND fingerprint = ?)
        FROM visits WHERE collection = ? AND (arrived, id) < (?, ?) ORDER BY arrived DESC, id DESC LIMIT ?""",
        *(fingerprint, collection, *before, _PER_PAGE),
    )


def crop(db: Transaction, visit: int) -> Crop | None:
    found = db.rows(f"SELECT {rows.CROP} FROM visit_crops WHERE visit = ?", visit)
    return rows.crop(*found[0]) if found else None


def of_person(db: Transaction, person: int, fingerprint: str) -> list[bytes]:
    """Those of their latest visits."""
    found = db.rows(
        """SELECT vector FROM visits JOIN visit_vectors ON visit = key AND fingerprint = ?
        WHERE person = ? ORDER BY arrived DESC LIMIT ?""",
        *(fingerprint, person, _OWN_VISITS),
    )
    return [vector for (vector,) in found]


def shared_fingerprints(db: Transaction, person: int) -> list[str]:
    """Those of which every enrolled face of the person has a vector."""
    found = db.rows(
        """SELECT fingerprint FROM faces JOIN vectors ON face = key WHERE person = ?
        GROUP BY fingerprint HAVING count(*) = (SELECT count(*) FROM faces WHERE person = ?)""",
        *(person, person),
    )
    return [fingerprint for (fingerprint,) in found]


def prune(db: Transaction, visits: list[int], kept: str) -> int:
    statement = "DELETE FROM visit_vectors WHERE visit = ? AND fingerprint != ?"
    return db.execute_many(statement, [(visit, kept) for visit in visits])
