"""The gallery's queries, for either database. Each method is one transaction.

A writer first locks its collection's row. So a collection's changes happen one at a time, and commit in the
order of their revisions.
"""

import json
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

from facewire.common import checks
from facewire.errors import FacewireError, Reason
from facewire.store import change_log, rows
from facewire.store.database import Database, Row, Transaction
from facewire.store.records import ChangeBatch, CollectionVersion, Crop, Cursor, FaceRecord, from_blob
from facewire.store.visits import naming
from facewire.types import Collection, EnrolledFace, Floats, Person

_ALL = 2**62
_FACES_PER_PAGE = 2000
_COLLECTIONS = "SELECT name, recognizer, people, faces FROM collections"
_PEOPLE = "SELECT name, labels, (SELECT count(*) FROM faces WHERE person = people.key) FROM people"
_VERSIONS = """
    SELECT name, key, recognizer, revision,
        (SELECT stamp FROM stamps s WHERE collection = c.key AND s.revision = c.revision)
    FROM collections c"""


class Store:
    """Listings are in order of code points, and start after the entry named by `after`."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._versions: dict[str, tuple[int, CollectionVersion]] = {}

    @property
    def database(self) -> Database:
        return self._db

    def ready(self) -> bool:
        return self._db.ready()

    def close(self) -> None:
        self._db.close()

    def version(self, collection: str) -> CollectionVersion:
        generation, known = self._db.generation(), self._versions.get(collection)
        if known and known[0] == generation:
            return known[1]
        self._versions.pop(collection, None)
        version = _version(self._db.query, collection)
        if generation is not None:
            self._versions[collection] = generation, version
        return version

    def versions(self) -> dict[str, CollectionVersion]:
        return {row[0]: CollectionVersion(*row[1:]) for row in self._db.query(_VERSIONS)}

    def create_collection(self, name: str, recognizer: str) -> tuple[Collection, bool]:
        """The collection of this name, and whether it is new."""
        with self._db.writing() as db:
            while True:  # A conflicting one may be deleted before it is read.
                added = rows.add_collection(db, name, recognizer)
                if found := db.rows(f"{_COLLECTIONS} WHERE name = ?", name):
                    return Collection(*found[0]), added

    def collections(self, after: str = "", limit: int = _ALL) -> list[Collection]:
        with self._db.reading() as db:
            found = db.rows(f"{_COLLECTIONS} WHERE name > ? ORDER BY name LIMIT ?", _bound(after), limit)
        return [Collection(*row) for row in found]

    def delete_collection(self, name: str) -> None:
        with self._erasing(), self._db.writing(long_running=True) as db:
            db.execute("DELETE FROM collections WHERE key = ?", rows.collection_key(db, name))

    def people(self, collection: str, after: str = "", limit: int = _ALL) -> list[Person]:
        with self._db.reading() as db:
            found = db.rows(
                f"{_PEOPLE} WHERE collection = ? AND name > ? ORDER BY name LIMIT ?",
                *(rows.collection_key(db, collection), _bound(after), limit),
            )
        return [Person(name, json.loads(labels), faces) for name, labels, faces in found]

    def person(self, collection: str, person: str) -> Person:
        with self._db.reading() as db:
            ((name, labels, faces),) = db.rows(f"{_PEOPLE} WHERE key = ?", _keys(db, collection, person)[1])
        return Person(name, json.loads(labels), faces)

    def faces(self, collection: str, person: str, after: str = "", limit: int = _ALL) -> list[EnrolledFace]:
        with self._db.reading() as db:
            found = db.rows(
                "SELECT id, size, enrolled_at FROM faces WHERE person = ? AND id > ? ORDER BY id LIMIT ?",
                *(_keys(db, collection, person)[1], _bound(after), limit),
            )
        return [EnrolledFace(id, round(size), datetime.fromisoformat(at)) for id, size, at in found]

    def add_face(
        self,
        collection: str,
        person: str,
        crop: Crop,
        vector: tuple[str, Floats],
        replace: bool,
        check_room: Callable[[int, int], None] | None = None,
    ) -> str:
        """Store a face with its `vector`, a fingerprint and its numbers. Returns the face's id.

        `check_room` is given the numbers of people and of faces that there would be, and may raise.
        """
        now = datetime.now(UTC)
        with self._db.writing() as db:
            collection_key = rows.collection_key(db, collection)
            rows.add_people(db, collection_key, [(person, {})])
            key = _person_key(db, collection_key, collection, person)
            known = db.rows("SELECT id FROM faces WHERE person = ? AND digest = ?", key, rows.digest(crop))
            # Ids begin with the time, so that they sort oldest first.
            face = known[0][0] if known else f"{round(now.timestamp() * 1e6):014x}{secrets.token_hex(5)}"
            if not known:
                rows.add_faces(db, collection_key, [(person, FaceRecord(face, now, crop, {}))])
            rows.add_vectors(db, [(face, *vector)])
            if replace:
                faces = db.execute("DELETE FROM faces WHERE person = ? AND id != ?", key, face)
                rows.count(db, collection_key, faces=-faces)
            if check_room and not known:
                check_room(*db.rows(f"{_COLLECTIONS} WHERE name = ?", collection)[0][2:])
            if replace or not known:
                rows.log_change(db, collection_key, key)
        if replace:
            self._db.erase_deleted()
        return face

    def set_labels(
        self, collection: str, person: str, labels: Mapping[str, str | None], merge: bool = False
    ) -> None:
        """With `merge`, the other labels stay. One that is None is removed."""
        with self._db.writing() as db:
            collection_key, key = _keys(db, collection, person)
            _label(db, key, {**_labels(db, key), **labels} if merge else labels)
            rows.log_change(db, collection_key, key)

    def forget(self, collection: str, person: str, face: str | None) -> None:
        with self._erasing(), self._db.writing() as db:
            collection_key, key = _keys(db, collection, person)
            faces = db.execute("DELETE FROM faces WHERE person = ? AND id = coalesce(?, id)", key, face)
            if not faces:
                raise FacewireError(Reason.NOT_FOUND, f"{person!r} has no face with the id {face!r}.")
            rows.count(db, collection_key, faces=-faces)
            _lost_faces(db, collection_key, key)

    def rename(self, collection: str, person: str, new_name: str, merge: bool) -> None:
        with self._erasing(), self._db.writing() as db:
            collection_key, key = _keys(db, collection, person)
            other = rows.person_key(db, collection_key, new_name)
            if other is None or other == key:
                db.execute("UPDATE people SET name = ? WHERE key = ?", new_name, key)
                rows.log_change(db, collection_key, key)
                return
            if not merge:
                message = f"Somebody named {new_name!r} is in {collection!r}. If they are one person, merge."
                raise FacewireError(Reason.ALREADY_EXISTS, message, person=new_name)
            _label(db, other, _labels(db, key) | _labels(db, other))
            _move(db, collection_key, key, other, None)

    def move_face(
        self, collection: str, face: str, person: str, check_room: Callable[[int, int], None] | None = None
    ) -> None:
        """`check_room` is as for `add_face`."""
        with self._erasing(), self._db.writing() as db:
            collection_key = rows.collection_key(db, collection)
            found = db.rows("SELECT person FROM faces WHERE collection = ? AND id = ?", collection_key, face)
            if not found:
                raise _no_face(collection, face)
            new = rows.add_people(db, collection_key, [(person, {})])
            key = _person_key(db, collection_key, collection, person)
            if key != found[0][0]:
                _move(db, collection_key, found[0][0], key, face)
            if check_room and new:
                check_room(*db.rows(f"{_COLLECTIONS} WHERE name = ?", collection)[0][2:])

    def face_image(self, collection: str, face: str) -> bytes:
        with self._db.reading() as db:
            found = db.rows(
                "SELECT image FROM faces JOIN crops ON face = key WHERE collection = ? AND id = ?",
                *(rows.collection_key(db, collection), face),
            )
        if not found:
            raise _no_face(collection, face)
        return bytes(found[0][0])

    def owners(self, collection: str, faces: Sequence[str], after: int, limit: int) -> list[Row]:
        """Faces' keys in order, each with its id and its person's key and name. No `faces` means all."""
        among = f"AND id IN ({', '.join('?' * len(faces))})" if faces else ""
        with self._db.reading() as db:
            return db.rows(
                f"""SELECT f.key, id, person, name FROM faces f JOIN people p ON p.key = person
                WHERE f.collection = ? AND f.key > ? {among} ORDER BY f.key LIMIT ?""",
                *(rows.collection_key(db, collection), after, *faces, limit),
            )

    @contextmanager
    def _erasing(self) -> Iterator[None]:
        try:
            yield
        except FacewireError as error:
            if error.reason == Reason.NOT_FOUND:  # An earlier try may have deleted, and not overwritten.
                self._db.erase_deleted()
            raise
        self._db.erase_deleted()

    def changes(self, collection: str, cursor: Cursor, fingerprint: str) -> ChangeBatch | None:
        """The next batch after `cursor`. None if the change log does not continue from there."""
        with self._db.reading() as db:
            return change_log.read(db, _version(db.rows, collection), cursor, fingerprint)

    def crop(self, face: str) -> Crop | None:
        """None if the face has been forgotten meanwhile."""
        found = self._db.query(f"SELECT {rows.CROP} FROM faces JOIN crops ON face = key WHERE id = ?", face)
        return rows.crop(*found[0]) if found else None

    def crop_to_embed(self, face: str, fingerprint: str, length: int) -> Crop | None:
        """None also if the face has a vector with this fingerprint, and of `length` bytes, by now."""
        found = self._db.query(
            f"""SELECT {rows.CROP} FROM faces JOIN crops ON face = key WHERE id = ? AND NOT EXISTS
            (SELECT 1 FROM vectors v WHERE v.face = key AND fingerprint = ? AND length(vector) = ?)""",
            *(face, fingerprint, length),
        )
        return rows.crop(*found[0]) if found else None

    def owner(self, face: str) -> str | None:
        found = self._db.query("SELECT name FROM faces JOIN people p ON p.key = person WHERE id = ?", face)
        return found[0][0] if found else None

    def vector_lengths(self, collection: str, fingerprint: str) -> Iterator[list[tuple[str, int | None]]]:
        """Each face's id, and the bytes in its vector with this fingerprint. A page is one transaction."""
        after = 0
        while True:
            with self._db.reading() as db:
                page = db.rows(
                    """SELECT key, id,
                        (SELECT length(vector) FROM vectors WHERE face = key AND fingerprint = ?)
                    FROM faces WHERE collection = ? AND key > ? ORDER BY key LIMIT ?""",
                    *(fingerprint, rows.collection_key(db, collection), after, _FACES_PER_PAGE),
                )
            if not page:
                return
            after = page[-1][0]
            yield [row[1:] for row in page]

    def has_other_vectors(self, collection: str, fingerprint: str) -> bool:
        with self._db.reading() as db:
            query = "SELECT 1 FROM faces JOIN vectors ON face = key WHERE collection = ? AND fingerprint != ?"
            return bool(db.rows(f"{query} LIMIT 1", rows.collection_key(db, collection), fingerprint))

    def prune_vectors(self, collection: str, kept: str) -> int:
        """Erase the other vectors of each face that has one with the fingerprint `kept`, a page at a time."""
        pruned = 0
        for page in self.vector_lengths(collection, kept):
            with self._db.writing() as db:
                rows.collection_key(db, collection)
                pruned += db.execute_many(
                    "DELETE FROM vectors WHERE face = (SELECT key FROM faces WHERE id = ?) "
                    "AND fingerprint != ?",
                    [(face, kept) for face, length in page if length],
                )
        self._db.erase_deleted()
        return pruned

    def person_vectors(self, collection: str, person: str, fingerprint: str) -> dict[str, Floats | None]:
        """By face id. None for a face that has no vector with this fingerprint."""
        found = self._db.query(
            """SELECT id, vector FROM collections c JOIN people p ON p.collection = c.key
            JOIN faces f ON f.person = p.key LEFT JOIN vectors ON face = f.key AND fingerprint = ?
            WHERE c.name = ? AND p.name = ?""",
            *(fingerprint, collection, person),
        )
        return {face: from_blob(blob) if blob else None for face, blob in found}

    def add_vectors(self, collection: str, fingerprint: str, vectors: dict[str, Floats]) -> None:
        """`vectors` is by face id. Those of faces that have been forgotten are skipped."""
        with self._db.writing() as db:
            rows.collection_key(db, collection)
            rows.add_vectors(db, [(face, fingerprint, vector) for face, vector in vectors.items()])


def _version(query: Callable[[str, str], list[Row]], name: str) -> CollectionVersion:
    found = query(f"{_VERSIONS} WHERE name = ?", name)
    if not found:
        raise rows.no_collection(name)
    return CollectionVersion(*found[0][1:])


def _labels(db: Transaction, person: int) -> dict[str, str]:
    return dict(json.loads(db.rows("SELECT labels FROM people WHERE key = ?", person)[0][0]))


def _label(db: Transaction, person: int, labels: Mapping[str, str | None]) -> None:
    """Labels that were within the limits apart may be past them together."""
    kept = checks.labels({name: text for name, text in labels.items() if text is not None})
    db.execute("UPDATE people SET labels = ? WHERE key = ?", rows.labels_text(kept), person)


def _move(db: Transaction, collection: int, source: int, target: int, face: str | None) -> None:
    """Move one of a person's faces, or all. A picture that both people have stays one face, the target's."""
    moved = "person = ? AND id = coalesce(?, id)"
    twice = db.execute(
        f"DELETE FROM faces WHERE {moved} AND digest IN (SELECT digest FROM faces WHERE person = ?)",
        *(source, face, target),
    )
    db.execute(f"UPDATE faces SET person = ? WHERE {moved}", target, source, face)
    rows.count(db, collection, faces=-twice)
    if not db.rows("SELECT 1 FROM faces WHERE person = ? LIMIT 1", source):
        naming.follow(db, source, target)
    _lost_faces(db, collection, source)
    rows.log_change(db, collection, target)


def _lost_faces(db: Transaction, collection: int, person: int) -> None:
    """Record the change, and erase the person if they have no face left."""
    erased = db.execute(
        "DELETE FROM people WHERE key = ? AND NOT EXISTS (SELECT 1 FROM faces WHERE person = ?)",
        person,
        person,
    )
    rows.count(db, collection, people=-erased)
    rows.log_change(db, collection, person)


def _no_face(collection: str, face: str) -> FacewireError:
    return FacewireError(Reason.NOT_FOUND, f"No face with the id {face!r} is in {collection!r}.", face=face)


def _keys(db: Transaction, collection: str, person: str) -> tuple[int, int]:
    collection_key = rows.collection_key(db, collection)
    return collection_key, _person_key(db, collection_key, collection, person)


def _person_key(db: Transaction, collection_key: int, collection: str, name: str) -> int:
    if (key := rows.person_key(db, collection_key, name)) is None:
        raise FacewireError(Reason.NOT_FOUND, f"Nobody named {name!r} is in {collection!r}.", person=name)
    return key


def _bound(after: str) -> str:
    """PostgreSQL's text cannot hold NUL. Nor can a name, so the same names come after what precedes it."""
    return after.partition("\0")[0]
