"""Giving visits a name, another name, or none."""

from facewire.store import rows
from facewire.store.database import Transaction
from facewire.store.visits import columns, visitors, writing


def name(db: Transaction, collection: int, visit: str, person: int | None, face: str | None) -> None:
    """Give `person` the visit and its visitor's others, but for those that bear a third name.

    `face` has been enrolled from the visit. Any that was enrolled from them under the old name is deleted. If
    that leaves its person without a face, then whoever was recognised as them was this visitor.
    """
    stored = writing.find(db, collection, visit)
    if stored is None:
        raise columns.no_visit(visit)
    old = stored.person
    query = "SELECT key, visitor, face FROM visits WHERE "
    same = db.rows(f"{query} key = ?", stored.key) + db.rows(
        f"{query} collection = ? AND visitor = ? AND (person IS NULL OR person = ?)",
        *(collection, stored.visitor, old),
    )
    emptied = False
    if old is not None and old != person:
        wrong = {(enrolled, old) for *_, enrolled in same if enrolled is not None}
        if deleted := db.execute_many("DELETE FROM faces WHERE key = ? AND person = ?", wrong):
            emptied = not db.rows("SELECT 1 FROM faces WHERE person = ? LIMIT 1", old)
            rows.count(db, collection, people=-emptied, faces=-deleted)
            rows.log_change(db, collection, old)
    if emptied:
        same += db.rows(f"{query} person = ?", old)
    visitor = columns.new_visitor() if stored.visitor is None and person is None else stored.visitor
    db.execute_many(
        """UPDATE visits SET score = CASE WHEN person = ? THEN score END, person = ?,
        visitor = coalesce(?, visitor) WHERE key = ?""",
        [(person, person, visitor, key) for key in {key for key, *_ in same}],
    )
    db.execute(
        "UPDATE visits SET face = (SELECT key FROM faces WHERE id = ?) WHERE key = ?", face, stored.key
    )
    visitors.log_changes(db, collection, [visitor, *(each for _, each, _ in same)])
    if emptied:
        db.execute("DELETE FROM people WHERE key = ?", old)


def follow(db: Transaction, old: int, new: int) -> None:
    """For a person who is about to become part of another."""
    db.execute("UPDATE visits SET person = ? WHERE person = ?", new, old)
