"""The steps that single changes and whole imports share, each inside the caller's transaction."""

import hashlib
import json
import secrets
from collections.abc import Sequence

from facewire.errors import FacewireError, Reason
from facewire.store.database import Transaction
from facewire.store.records import Crop, FaceRecord, from_blob, to_blob
from facewire.types import Floats

CROP = "image, landmarks, size, aligned"
"""The columns that `crop` takes."""

_STAMPS_KEPT = 10_000  # A reader that is further behind loads the collection anew.


def crop(image: bytes, landmarks: bytes, size: float, aligned: int) -> Crop:
    return Crop(image, from_blob(landmarks).reshape(5, 2), size, bool(aligned))


def digest(crop: Crop) -> bytes:
    return hashlib.sha256(crop.image).digest()


def labels_text(labels: dict[str, str]) -> str:
    return json.dumps(labels, ensure_ascii=False)


def no_collection(name: str) -> FacewireError:
    return FacewireError(Reason.NOT_FOUND, f"There is no collection named {name!r}.", collection=name)


def collection_key(db: Transaction, name: str) -> int:
    """In a write, this also locks the collection."""
    found = db.rows(f"SELECT key FROM collections WHERE name = ? {db.for_update}", name)
    if not found:
        raise no_collection(name)
    return int(found[0][0])


def person_key(db: Transaction, collection: int, name: str | None) -> int | None:
    found = name and db.rows("SELECT key FROM people WHERE collection = ? AND name = ?", collection, name)
    return found[0][0] if found else None


def add_collection(db: Transaction, name: str, recognizer: str) -> bool:
    """False if the name is taken."""
    statement = "INSERT INTO collections (name, recognizer) VALUES (?, ?) ON CONFLICT DO NOTHING"
    return db.execute(statement, name, recognizer) == 1


def add_people(db: Transaction, collection: int, people: Sequence[tuple[str, dict[str, str]]]) -> int:
    """Takes names with their labels. Returns how many were new."""
    added = db.execute_many(
        "INSERT INTO people (collection, name, labels) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
        [(collection, name, labels_text(labels)) for name, labels in people],
    )
    count(db, collection, people=added)
    return added


def add_faces(db: Transaction, collection: int, faces: Sequence[tuple[str, FaceRecord]]) -> None:
    """Takes each with its person's name."""
    added = db.execute_many(
        """INSERT INTO faces (collection, id, person, digest, size, enrolled_at)
        SELECT collection, ?, key, ?, ?, ? FROM people WHERE collection = ? AND name = ?
        ON CONFLICT DO NOTHING""",
        [(f.id, digest(f.crop), f.crop.size, f.enrolled_at.isoformat(), collection, who) for who, f in faces],
    )
    if added < len(faces):
        raise FacewireError(Reason.ALREADY_EXISTS, "A face's id is taken, or a person has one picture twice.")
    db.execute_many(
        "INSERT INTO crops SELECT key, ?, ?, ? FROM faces WHERE id = ?",
        [(int(f.crop.aligned), to_blob(f.crop.landmarks), f.crop.image, f.id) for _, f in faces],
    )
    count(db, collection, faces=added)


def count(db: Transaction, collection: int, *, people: int = 0, faces: int = 0) -> None:
    """Record how many the collection has gained, or lost."""
    if people or faces:
        statement = "UPDATE collections SET people = people + ?, faces = faces + ? WHERE key = ?"
        db.execute(statement, people, faces, collection)


def add_vectors(db: Transaction, vectors: Sequence[tuple[str, str, Floats]]) -> None:
    """Takes each after its face's id and its fingerprint. It replaces only a vector of another length."""
    db.execute_many(
        """INSERT INTO vectors SELECT key, ?, ? FROM faces WHERE id = ?
        ON CONFLICT (face, fingerprint) DO UPDATE SET vector = excluded.vector
        WHERE length(vectors.vector) != length(excluded.vector)""",
        [(fingerprint, to_blob(vector), face) for face, fingerprint, vector in vectors],
    )


def log_change(db: Transaction, collection: int, person: int) -> None:
    db.execute(
        """INSERT INTO changes VALUES (?, ?, ?)
        ON CONFLICT (person) DO UPDATE SET revision = excluded.revision""",
        *(person, collection, advance(db, collection, 1)),
    )


def advance(db: Transaction, collection: int, steps: int) -> int:
    """Raise the collection's revision, stamp it, and return it."""
    revision: int = db.rows("SELECT revision FROM collections WHERE key = ?", collection)[0][0] + steps
    db.execute("UPDATE collections SET revision = ? WHERE key = ?", revision, collection)
    db.execute("INSERT INTO stamps VALUES (?, ?, ?)", collection, revision, secrets.randbits(63))
    db.execute(
        "DELETE FROM stamps WHERE collection = ? AND revision < ?", collection, revision - _STAMPS_KEPT
    )
    return revision
