"""How a process follows the strangers: first all of them, and then the log of who has changed."""

from collections.abc import Iterable

from facewire.store.database import Row, Transaction
from facewire.store.visits import columns

LOG_SECONDS = 3600
"""How long a change stays in the log."""

_PER_BATCH = 500


def log_changes(db: Transaction, collection: int, visitors: Iterable[int | None]) -> None:
    expires = columns.now() + LOG_SECONDS * columns.SECOND
    db.execute_many(
        "INSERT INTO visitor_changes (collection, visitor, expires) VALUES (?, ?, ?)",
        [(collection, visitor, expires) for visitor in set(visitors) if visitor is not None],
    )


def end_of_log(db: Transaction, collection: int) -> int:
    return int(db.rows("SELECT max(key) FROM visitor_changes WHERE collection = ?", collection)[0][0] or 0)


def changes(db: Transaction, collection: int, after: int) -> list[Row]:
    """A batch of the log's keys, each with its visitor."""
    return db.rows(
        "SELECT key, visitor FROM visitor_changes WHERE collection = ? AND key > ? ORDER BY key LIMIT ?",
        *(collection, after, _PER_BATCH),
    )


def batch(db: Transaction, collection: int, after: int) -> list[int]:
    """The next visitors, by number."""
    found = db.rows(
        "SELECT DISTINCT visitor FROM visits WHERE collection = ? AND visitor > ? ORDER BY visitor LIMIT ?",
        *(collection, after, _PER_BATCH),
    )
    return [visitor for (visitor,) in found]


def faces(db: Transaction, collection: int, fingerprint: str, first: int, last: int, most: int) -> list[Row]:
    """The visitor, width and vector of the `most` latest unnamed visits of each visitor in a range."""
    return db.rows(
        """SELECT visitor, width, vector FROM (
            SELECT key, visitor, row_number() OVER (PARTITION BY visitor ORDER BY key DESC) AS place
            FROM visits WHERE collection = ? AND visitor BETWEEN ? AND ? AND person IS NULL) v
        JOIN visit_vectors ON visit = v.key AND fingerprint = ? WHERE place <= ?""",
        *(collection, first, last, fingerprint, most),
    )


def visits(db: Transaction, collection: int, visitor: int | None) -> int:
    query = "SELECT count(*) FROM visits WHERE collection = ? AND visitor = ?"
    return int(db.rows(query, collection, visitor)[0][0])
