"""Reading visits, in the order of their arrival."""

from collections.abc import Iterator

from facewire.store import rows
from facewire.store.database import Row, Transaction
from facewire.store.records import Crop, VisitRecord
from facewire.store.visits import columns
from facewire.store.visits.columns import VISIT, WITH_PERSON
from facewire.types import Visit, VisitFilter

type Position = tuple[int, str]
"""A visit's place in a listing: its arrival and its id."""

START: Position = (-(2**62), "")
_END: Position = (2**62, "")


def position(visit: Visit) -> Position:
    return columns.microseconds(visit.arrived), visit.id


def page(db: Transaction, collection: int, wanted: VisitFilter, after: Position, limit: int) -> list[Visit]:
    return [*map(columns.visit, select(db, VISIT, WITH_PERSON, (), collection, wanted, after, limit))]


def select(
    db: Transaction,
    what: str,
    joins: str,
    join_values: tuple[object, ...],
    collection: int,
    wanted: VisitFilter,
    after: Position,
    limit: int,
) -> list[Row]:
    """Any columns of a page of `visits v`. `START` is the start in either order."""
    since, until = _period(wanted)
    # One bound on each side, so that the index is entered at the page.
    if wanted.newest_first:
        low, high, order = since, until if after == START else min(until, after), "DESC"
    else:
        low, high, order = max(since, after), until, ""
    where, values = _conditions(db, collection, wanted, low, high)
    query = (
        f"SELECT {what} FROM visits v {joins} WHERE {where} ORDER BY arrived {order}, v.id {order} LIMIT ?"
    )
    return db.rows(query, *join_values, *values, limit)


def attendance(
    db: Transaction, collection: int, wanted: VisitFilter, after: Position, limit: int
) -> list[Row]:
    """The visits summed up by person or by visitor, the one who arrived last first.

    A row is a position, then a person's name, a visitor, and their visits' number, first and last time.
    """
    where, values = _conditions(db, collection, wanted, *_period(wanted))
    return db.rows(
        f"""SELECT latest, id, (SELECT name FROM people WHERE key = person), stranger, visits, earliest, seen
        FROM (SELECT max(arrived) AS latest, min(v.id) AS id, person,
                CASE WHEN person IS NULL THEN visitor END AS stranger,
                count(*) AS visits, min(arrived) AS earliest, max(departed) AS seen
            FROM visits v WHERE {where}
            GROUP BY person, stranger, CASE WHEN person IS NULL AND visitor IS NULL THEN v.id END) summed
        WHERE (latest, id) < (?, ?) ORDER BY latest DESC, id DESC LIMIT ?""",
        *(*values, *(_END if after == START else after), limit),
    )


def sources(db: Transaction, collection: int) -> list[str]:
    query = "SELECT DISTINCT source FROM visits WHERE collection + 0 = ? AND expires + 0 > ? ORDER BY source"
    return [source for (source,) in db.rows(query, collection, columns.now())]


def _period(wanted: VisitFilter) -> tuple[Position, Position]:
    since = START if wanted.since is None else (columns.microseconds(wanted.since), "")
    return since, _END if wanted.until is None else (columns.microseconds(wanted.until), "")


def _conditions(
    db: Transaction, collection: int, wanted: VisitFilter, low: Position, high: Position
) -> tuple[str, list[object]]:
    """A visit that has expired is left out, even before it is erased."""
    conditions: dict[str, object] = {"expires + 0 > ?": columns.now()}  # The sum keeps its index unused.
    if wanted.person is None:
        conditions["v.collection = ?"] = collection
    else:
        person = rows.person_key(db, collection, wanted.person)
        conditions["v.person = ?"] = -1 if person is None else person
    if wanted.visit is not None:
        conditions["v.id = ?"] = wanted.visit
    if wanted.visitor is not None:
        conditions |= {"v.collection = ?": collection, "visitor = ?": columns.sought_visitor(wanted.visitor)}
    if wanted.source is not None:
        conditions["source = ?"] = wanted.source
    between = "(arrived, v.id) > (?, ?)", "(arrived, v.id) < (?, ?)"
    where = " AND ".join([*conditions, *(["v.person IS NULL"] if wanted.unknown else []), *between])
    return where, [*conditions.values(), *low, *high]


def by_key(db: Transaction, key: int) -> list[Visit]:
    """Empty if it has been erased meanwhile."""
    return [*map(columns.visit, db.rows(f"SELECT {VISIT} FROM visits v {WITH_PERSON} WHERE v.key = ?", key))]


def count(db: Transaction, collection: int) -> int:
    return int(db.rows("SELECT count(*) FROM visits WHERE collection = ?", collection)[0][0])


def crop(db: Transaction, collection: int, visit: str) -> Crop:
    found = db.rows(
        f"""SELECT {rows.CROP} FROM visits JOIN visit_crops ON visit = key
        WHERE id = ? AND collection + 0 = ? AND expires > ?""",
        *(visit, collection, columns.now()),
    )
    if not found:
        raise columns.no_visit(visit)
    return rows.crop(*found[0])


def records(db: Transaction, collection: int) -> Iterator[VisitRecord]:
    """All of a collection's, for an export."""
    for *visit, expires, face, image, landmarks, size, aligned in db.stream(
        f"""SELECT {VISIT}, expires, (SELECT id FROM faces WHERE faces.key = v.face), {rows.CROP}
        FROM visits v {WITH_PERSON} JOIN visit_crops ON visit = v.key
        WHERE v.collection = ? AND expires + 0 > ? ORDER BY arrived, v.id""",
        *(collection, columns.now()),
    ):
        until = columns.moment(expires)
        yield VisitRecord(
            columns.visit(tuple(visit)), until, rows.crop(image, landmarks, size, aligned), face
        )
