"""How a reader follows a collection: first its people, then its faces, and then the log of who has changed.

The first two are read in the order in which they were written, which is several times as fast as person by
person. Each batch is its own snapshot, but whoever changes after the first batch is in the log.
"""

from dataclasses import replace

from facewire.store.database import Row, Transaction
from facewire.store.records import ChangeBatch, CollectionVersion, Cursor

_ROWS_PER_BATCH = 2000
_CHANGES_PER_BATCH = 500


def read(db: Transaction, version: CollectionVersion, cursor: Cursor, fingerprint: str) -> ChangeBatch | None:
    """What comes next after `cursor`. None if the change log does not continue from there."""
    if cursor.version and not _continues(db, version, cursor.version):
        return None
    if cursor.person is None and cursor.face is None:
        return _log(db, version, cursor.revision, fingerprint)
    cursor = replace(
        cursor, version=version, revision=cursor.revision if cursor.version else version.revision
    )
    if cursor.person is not None:
        people = db.rows(
            "SELECT key, name, labels FROM people WHERE collection = ? AND key > ? ORDER BY key LIMIT ?",
            *(version.key, cursor.person, _ROWS_PER_BATCH),
        )
        return ChangeBatch(replace(cursor, person=_last(people)), [], people, [])
    faces = db.rows(
        """SELECT key, person, id, size, (SELECT vector FROM vectors WHERE face = key AND fingerprint = ?)
        FROM faces WHERE collection = ? AND key > ? ORDER BY key LIMIT ?""",
        *(fingerprint, version.key, cursor.face, _ROWS_PER_BATCH),
    )
    return ChangeBatch(replace(cursor, face=_last(faces)), [], [], [row[1:] for row in faces])


def _last(page: list[Row]) -> int | None:
    """The key after which there may be more."""
    return page[-1][0] if len(page) == _ROWS_PER_BATCH else None


def _log(db: Transaction, version: CollectionVersion, since: int, fingerprint: str) -> ChangeBatch:
    """The faces are in the order of their crops' digests, so a fit does not depend on that of enrolment."""
    found = db.rows(
        """SELECT c.revision, name, labels, c.person, id, size, vector
        FROM (SELECT * FROM changes WHERE collection = ? AND revision > ? ORDER BY revision LIMIT ?) c
        LEFT JOIN people ON people.key = c.person
        LEFT JOIN faces ON faces.person = c.person
        LEFT JOIN vectors ON face = faces.key AND fingerprint = ?
        ORDER BY c.revision, digest""",
        *(version.key, since, _CHANGES_PER_BATCH, fingerprint),
    )
    changed = {key: (key, name, labels) for _, name, labels, key, *_ in found}
    cursor = Cursor(version, found[-1][0] if len(changed) == _CHANGES_PER_BATCH else version.revision)
    people = [person for person in changed.values() if person[1]]
    return ChangeBatch(cursor, list(changed), people, [row[3:] for row in found if row[1]])


def _continues(db: Transaction, version: CollectionVersion, seen: CollectionVersion) -> bool:
    if version.key != seen.key or version.revision < seen.revision:
        return False
    found = db.rows("SELECT stamp FROM stamps WHERE collection = ? AND revision = ?", seen.key, seen.revision)
    return (found[0][0] if found else None) == seen.stamp
