"""The gallery's queries. Each method is one transaction."""

from __future__ import annotations

import hashlib
import json
import secrets
import sqlite3
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import groupby

import numpy as np

from facewire.errors import FacewireError, Reason
from facewire.store import Change, Crop, Head
from facewire.store.database import Database
from facewire.types import Collection, EnrolledFace, Floats, Person

_COLLECTIONS = """
    SELECT name, recognizer,
        (SELECT count(*) FROM people WHERE collection = c.key),
        (SELECT count(*) FROM people JOIN faces ON person = people.key WHERE collection = c.key)
    FROM collections c"""


class SqliteStore:
    """Listings start after the entry named by `after`, and a `limit` of −1 means all."""

    def __init__(self, location: str) -> None:
        self._db = Database(location)

    def close(self) -> None:
        self._db.close()

    def head(self, collection: str) -> Head:
        with self._db.reading() as db:
            return _head(db, collection)

    def create_collection(self, name: str, recognizer: str) -> tuple[Collection, bool]:
        """The collection of this name, and whether it is new."""
        with self._db.writing() as db:
            added = db.execute(
                "INSERT OR IGNORE INTO collections (name, recognizer) VALUES (?, ?)", (name, recognizer)
            )
            row = db.execute(f"{_COLLECTIONS} WHERE name = ?", (name,)).fetchone()
            return Collection(*row), added.rowcount == 1

    def collections(self, after: str = "", limit: int = -1) -> list[Collection]:
        with self._db.reading() as db:
            rows = db.execute(f"{_COLLECTIONS} WHERE name > ? ORDER BY name LIMIT ?", (after, limit))
            return [Collection(*row) for row in rows]

    def delete_collection(self, name: str) -> None:
        with self._db.writing() as db:
            db.execute("DELETE FROM collections WHERE key = ?", (_head(db, name).key,))
        self._db.erase_deleted()

    def people(self, collection: str, after: str = "", limit: int = -1) -> list[Person]:
        with self._db.reading() as db:
            rows = db.execute(
                """SELECT name, labels, (SELECT count(*) FROM faces WHERE person = people.key)
                FROM people WHERE collection = ? AND name > ? ORDER BY name LIMIT ?""",
                (_head(db, collection).key, after, limit),
            )
            return [Person(name, json.loads(labels), faces) for name, labels, faces in rows]

    def faces(self, collection: str, person: str, after: str = "", limit: int = -1) -> list[EnrolledFace]:
        with self._db.reading() as db:
            rows = db.execute(
                "SELECT id, size, enrolled_at FROM faces WHERE person = ? AND id > ? ORDER BY id LIMIT ?",
                (_person(db, collection, person), after, limit),
            )
            return [EnrolledFace(id, round(size), datetime.fromisoformat(at)) for id, size, at in rows]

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
        digest, now = hashlib.sha256(crop.image).digest(), datetime.now(UTC)
        with self._db.writing() as db:
            db.execute(
                "INSERT OR IGNORE INTO people (collection, name) VALUES (?, ?)",
                (_head(db, collection).key, person),
            )
            key = _person(db, collection, person)
            known = db.execute(
                "SELECT id FROM faces WHERE person = ? AND digest = ?", (key, digest)
            ).fetchone()
            # Ids begin with the time, so that they sort oldest first.
            face: str = known[0] if known else f"{round(now.timestamp() * 1e6):014x}{secrets.token_hex(5)}"
            if not known:
                added = db.execute(
                    "INSERT INTO faces (id, person, digest, size, enrolled_at) VALUES (?, ?, ?, ?, ?)",
                    (face, key, digest, crop.size, now.isoformat()),
                )
                db.execute(
                    "INSERT INTO crops VALUES (?, ?, ?, ?)",
                    (added.lastrowid, crop.aligned, _blob(crop.landmarks), crop.image),
                )
            _add_vector(db, face, *vector)
            if replace:
                db.execute("DELETE FROM faces WHERE person = ? AND id != ?", (key, face))
            if check_room and not known:
                check_room(*db.execute(f"{_COLLECTIONS} WHERE name = ?", (collection,)).fetchone()[2:])
            if replace or not known:
                _log_change(db, collection, key)
        if replace:
            self._db.erase_deleted()
        return face

    def set_labels(self, collection: str, person: str, labels: dict[str, str]) -> None:
        with self._db.writing() as db:
            key = _person(db, collection, person)
            db.execute(
                "UPDATE people SET labels = ? WHERE key = ?", (json.dumps(labels, ensure_ascii=False), key)
            )
            _log_change(db, collection, key)

    def forget(self, collection: str, person: str, face: str | None) -> None:
        with self._db.writing() as db:
            key = _person(db, collection, person)
            if not db.execute(
                "DELETE FROM faces WHERE person = ? AND id = coalesce(?, id)", (key, face)
            ).rowcount:
                raise FacewireError(Reason.NOT_FOUND, f"{person!r} has no face with the id {face!r}.")
            db.execute(
                "DELETE FROM people WHERE key = ? AND NOT EXISTS (SELECT 1 FROM faces WHERE person = ?)",
                (key, key),
            )
            _log_change(db, collection, key)
        self._db.erase_deleted()

    def changes(self, key: int, since: int, fingerprint: str, limit: int) -> tuple[int | None, list[Change]]:
        """Up to `limit` people who changed after the revision `since`, and the revision of the last."""
        with self._db.reading() as db:
            rows = db.execute(
                """SELECT c.revision, c.person, name, labels, id, size, vector
                FROM (SELECT * FROM changes WHERE collection = ? AND revision > ? ORDER BY revision LIMIT ?) c
                LEFT JOIN people ON people.key = c.person
                LEFT JOIN faces ON faces.person = c.person
                LEFT JOIN vectors ON face = faces.key AND fingerprint = ?
                ORDER BY c.revision, digest""",
                (key, since, limit, fingerprint),
            ).fetchall()
        changes = []
        for (person, name, labels), group in groupby(rows, lambda row: row[1:4]):
            faces = [row[4:] for row in group if row[4]]
            vectors = {id: _floats(vector) if vector else None for id, _, vector in faces}
            sizes = {id: size for id, size, _ in faces}
            changes.append(Change(person, name or "", json.loads(labels or "{}"), vectors, sizes))
        return rows[-1][0] if rows else None, changes

    def crop(self, face: str) -> Crop | None:
        """None if the face has been forgotten meanwhile."""
        with self._db.reading() as db:
            row = db.execute(
                "SELECT image, landmarks, size, aligned FROM faces JOIN crops ON face = key WHERE id = ?",
                (face,),
            ).fetchone()
        return Crop(row[0], _floats(row[1]).reshape(5, 2), row[2], bool(row[3])) if row else None

    def add_vectors(self, fingerprint: str, vectors: dict[str, Floats]) -> None:
        with self._db.writing() as db:
            for face, vector in vectors.items():
                _add_vector(db, face, fingerprint, vector)


def _head(db: sqlite3.Connection, name: str) -> Head:
    row = db.execute("SELECT key, recognizer, revision FROM collections WHERE name = ?", (name,)).fetchone()
    if row is None:
        raise FacewireError(Reason.NOT_FOUND, f"There is no collection named {name!r}.", collection=name)
    return Head(*row)


def _person(db: sqlite3.Connection, collection: str, name: str) -> int:
    key = _head(db, collection).key
    row = db.execute("SELECT key FROM people WHERE collection = ? AND name = ?", (key, name)).fetchone()
    if row is None:
        raise FacewireError(Reason.NOT_FOUND, f"Nobody named {name!r} is in {collection!r}.", person=name)
    return int(row[0])


def _add_vector(db: sqlite3.Connection, face: str, fingerprint: str, vector: Floats) -> None:
    db.execute(
        "INSERT OR IGNORE INTO vectors SELECT key, ?, ? FROM faces WHERE id = ?",
        (fingerprint, _blob(vector), face),
    )


def _log_change(db: sqlite3.Connection, collection: str, person: int) -> None:
    db.execute("UPDATE collections SET revision = revision + 1 WHERE name = ?", (collection,))
    db.execute(
        "REPLACE INTO changes SELECT ?, key, revision FROM collections WHERE name = ?", (person, collection)
    )


def _blob(values: Floats) -> bytes:
    return values.astype("<f4").tobytes()


def _floats(blob: bytes) -> Floats:
    return np.frombuffer(blob, "<f4")
