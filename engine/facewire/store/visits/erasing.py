"""Deleting visits, each with its crop, its vectors and its events."""

from collections.abc import Mapping, Sequence

from facewire.store import rows
from facewire.store.database import Database, Row, Transaction
from facewire.store.visits import columns, events, visitors

_PER_TRANSACTION = 500


def delete(db: Transaction, collection: int, visits: Sequence[Row]) -> int:
    """Takes each visit's key and visitor."""
    visitors.log_changes(db, collection, (visitor for _, visitor in visits))
    return db.execute_many("DELETE FROM visits WHERE key = ?", [(key,) for key, _ in visits])


def delete_some(database: Database, collection: str, conditions: Mapping[str, object]) -> int:
    """As many as one short transaction can. `conditions` maps SQL to the value of its `?`."""
    with database.writing() as db:
        key = rows.collection_key(db, collection)
        query = f"SELECT key, visitor FROM visits WHERE {' AND '.join(conditions)} AND collection = ? LIMIT ?"
        return delete(db, key, db.rows(query, *conditions.values(), key, _PER_TRANSACTION))


def delete_strangers(db: Transaction, collection: int, person: int, alike: set[int]) -> None:
    """The unnamed visits of the visitors in `alike`, and of any who has since been named as the person."""
    own = db.rows("SELECT DISTINCT visitor FROM visits WHERE person = ? AND visitor IS NOT NULL", person)
    query = "SELECT key, visitor FROM visits WHERE collection = ? AND visitor = ? AND person IS NULL"
    for visitor in alike.union(*own):
        delete(db, collection, db.rows(query, collection, visitor))


def sweep(database: Database) -> bool:
    """Close abandoned visits, and erase some that have expired. Returns whether there may be more.

    It takes no lock while there is nothing to do.
    """
    now = columns.now()
    due = "SELECT name FROM collections WHERE key = (SELECT collection FROM {} WHERE {} <= ? LIMIT 1)"
    with database.reading() as db:
        abandoned, expired, stale = (
            db.rows(due.format(*place), now)
            for place in (("visits", "lease"), ("visits", "expires"), ("visitor_changes", "expires"))
        )
    for (name,) in abandoned:
        with database.writing() as db:
            events.close_abandoned(db, rows.collection_key(db, name))
    for (name,) in stale:
        with database.writing() as db:
            key = rows.collection_key(db, name)
            db.execute("DELETE FROM visitor_changes WHERE expires <= ? AND collection + 0 = ?", now, key)
    for (name,) in expired:
        with database.writing() as db:
            key = rows.collection_key(db, name)
            query = "SELECT key, visitor FROM visits WHERE expires <= ? AND collection + 0 = ? LIMIT ?"
            delete(db, key, db.rows(query, now, key, _PER_TRANSACTION))
        database.erase_soon()
    return bool(abandoned or expired)
