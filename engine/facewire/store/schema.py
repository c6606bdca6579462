"""The SQLite schema, as the migrations that lead to it. A released migration is never edited."""

from __future__ import annotations

import sqlite3

from facewire.errors import FacewireError, Reason

APPLICATION_ID = int.from_bytes(b"face")

MIGRATIONS: list[list[str]] = [
    [
        f"PRAGMA application_id = {APPLICATION_ID}",
        """CREATE TABLE collections (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            name TEXT NOT NULL UNIQUE,
            recognizer TEXT NOT NULL,
            revision INTEGER NOT NULL DEFAULT 0)""",
        """CREATE TABLE people (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
            name TEXT NOT NULL,
            labels TEXT NOT NULL DEFAULT '{}',
            UNIQUE (collection, name))""",
        """CREATE TABLE faces (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            id TEXT NOT NULL UNIQUE,
            person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
            digest BLOB NOT NULL,
            size REAL NOT NULL,
            enrolled_at TEXT NOT NULL,
            UNIQUE (person, digest))""",
        # Apart from `faces`, so that loading an index does not read through the pictures.
        """CREATE TABLE crops (
            face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
            aligned INTEGER NOT NULL,
            landmarks BLOB NOT NULL,
            image BLOB NOT NULL)""",
        """CREATE TABLE vectors (
            face INTEGER NOT NULL REFERENCES faces ON DELETE CASCADE,
            fingerprint TEXT NOT NULL,
            vector BLOB NOT NULL,
            PRIMARY KEY (face, fingerprint))""",
        # The change log: the revision at which each person last changed. It holds keys alone, so it can
        # outlive the person.
        """CREATE TABLE changes (
            person INTEGER PRIMARY KEY,
            collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
            revision INTEGER NOT NULL)""",
        "CREATE INDEX changes_by_revision ON changes (collection, revision)",
    ],
]


def version(db: sqlite3.Connection) -> int:
    """How many migrations the file has had. Refuses one that this release must not touch."""
    application, found, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and tables:
        raise FacewireError(Reason.STORE_FAILED, "The store is another program's database, not a gallery.")
    if found > len(MIGRATIONS):
        message = (
            f"The store was written by a newer facewire: its schema is version {found}, and this one reads "
            f"up to {len(MIGRATIONS)}. Upgrade facewire."
        )
        raise FacewireError(Reason.STORE_FAILED, message)
    return int(found)


def migrate(db: sqlite3.Connection) -> None:
    """Call inside a write transaction, so that it happens wholly, and once among processes."""
    for migration in MIGRATIONS[version(db) :]:
        for statement in migration:
            db.execute(statement)
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
