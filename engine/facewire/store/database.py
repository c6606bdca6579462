"""One SQLite file: private, durable, shared between threads and processes, and able to erase."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from facewire.errors import FacewireError, Reason
from facewire.store import schema

MEMORY = ":memory:"
_PATIENCE = 30  # Seconds to wait for another process.


class Database:
    """Readers have a connection of their own, so that a search never waits for the disk to sync."""

    def __init__(self, location: str) -> None:
        self._location = location
        with self._explained():
            if location == MEMORY:
                self._writer = self._reader = _connect(location), threading.Lock()
                self._migrate()
                return
            path = Path(location).expanduser().absolute()
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with suppress(FileExistsError):
                path.touch(0o600, exist_ok=False)
            self._writer = _connect(path), threading.Lock()
            schema.version(self._writer[0])
            if self._writer[0].execute("PRAGMA journal_mode").fetchone() != ("wal",):
                # SQLite fails, and does not wait, when two processes change the mode at once.
                with FileLock(f"{path}-lock", timeout=_PATIENCE, mode=0o600):
                    self._writer[0].execute("PRAGMA journal_mode = WAL")
            self._migrate()
            self._reader = _connect(path), threading.Lock()

    def _migrate(self) -> None:
        if schema.version(self._writer[0]) < len(schema.MIGRATIONS):
            with self.writing() as db:
                schema.migrate(db)

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return self._transaction(*self._reader, "BEGIN")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        return self._transaction(*self._writer, "BEGIN IMMEDIATE")

    def erase_deleted(self) -> None:
        """Deleted rows are overwritten in the file, but the journal keeps their old pages until emptied."""
        db, lock = self._writer
        with lock, self._explained():
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError(
                    "the change is made, but another program is reading, so the journal still holds old data"
                )

    def close(self) -> None:
        for db, lock in (self._reader, self._writer):
            with lock:
                db.close()

    @contextmanager
    def _transaction(
        self, db: sqlite3.Connection, lock: threading.Lock, begin: str
    ) -> Iterator[sqlite3.Connection]:
        with lock, self._explained(), db:
            db.execute(begin)
            yield db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise FacewireError(Reason.STORE_FAILED, f"The store {self._location} failed: {error}") from error


def _connect(location: str | Path) -> sqlite3.Connection:
    db = sqlite3.connect(location, _PATIENCE, isolation_level=None, check_same_thread=False)
    for pragma in ("foreign_keys = ON", "secure_delete = ON", "synchronous = FULL", "temp_store = MEMORY"):
        db.execute(f"PRAGMA {pragma}")
    return db
