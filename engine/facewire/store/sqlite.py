"""One SQLite file: private, durable, shared between threads and processes, and able to erase."""

import errno
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from facewire.errors import FacewireError, Reason
from facewire.store import schema
from facewire.store.database import Database, Row, Transaction

MEMORY = ":memory:"
_TIMEOUT = 30  # Seconds to wait for another process.
_TRY_SECONDS = 0.05  # For one try at emptying the journal, during which nobody can write.
_FIRST_PAUSE, _LAST_PAUSE, _BACKGROUND_PAUSE = 0.005, 0.5, 1
_APPLICATION_ID = int.from_bytes(b"face")
_TYPES = {
    "serial": "INTEGER PRIMARY KEY AUTOINCREMENT",
    "integer": "INTEGER",
    "real": "REAL",
    "text": "TEXT",
    "blob": "BLOB",
}
_UNWRITABLE = (
    "It must be a file that this user can write, in a folder that this user can write, even for searching. "
    "Name another with --store or FACEWIRE_STORE."
)
_ADVICE = {
    sqlite3.SQLITE_CANTOPEN: _UNWRITABLE,
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
    sqlite3.SQLITE_IOERR: "Its disk may be full.",
    sqlite3.SQLITE_BUSY: f"Another program, such as an import, has held it for {_TIMEOUT} seconds.",
    sqlite3.SQLITE_CORRUPT: "Import a backup into a new file.",
}


class _Transaction(Transaction):
    for_update = ""  # A writer has the whole file to itself.

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def rows(self, query: str, *values: object) -> list[Row]:
        return self._db.execute(query, values).fetchall()

    def stream(self, query: str, *values: object) -> Iterator[Row]:
        return self._db.execute(query, values)

    def execute(self, statement: str, *values: object) -> int:
        return self._db.execute(statement, values).rowcount

    def execute_many(self, statement: str, values: Iterable[Sequence[object]]) -> int:
        return self._db.executemany(statement, values).rowcount


class SqliteDatabase(Database):
    """Writes, reads and small queries each have a connection, so a search waits for no sync and no load."""

    def __init__(self, location: str, create: bool) -> None:
        self._location = location
        self._closed, self._erasing_later = threading.Event(), threading.Lock()
        with self._translated_errors():
            if location == MEMORY:
                self._writer = self._reader = self._lookup = _connect(location), threading.Lock()
                self._migrate()
                return
            path = Path(location).expanduser().absolute()
            if not create and not (path.exists() and path.stat().st_size):
                raise FacewireError(Reason.NOT_FOUND, f"There is no gallery at {path}.")
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with suppress(FileExistsError):
                path.touch(0o600, exist_ok=False)
            self._writer = _connect(path), threading.Lock()
            _pending(self._writer[0])
            if self._writer[0].execute("PRAGMA journal_mode").fetchone() != ("wal",):
                # SQLite fails, and does not wait, when two processes change the mode at once.
                with FileLock(f"{path}-lock", timeout=_TIMEOUT, mode=0o600):
                    self._writer[0].execute("PRAGMA journal_mode = WAL")
            self._migrate()
            # A process may have died before it overwrote. On a full disk the gallery can still be searched.
            with suppress(sqlite3.OperationalError):
                _empty_journal(self._writer[0], 0)
            self._reader = _connect(path), threading.Lock()
            self._lookup = _connect(path), threading.Lock()

    def _migrate(self) -> None:
        if _pending(self._writer[0]):
            with self.writing() as db:
                for statement in _pending(self._writer[0]):  # Another process may have been first.
                    db.execute(statement)
                db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {len(schema.MIGRATIONS)}")

    def query(self, query: str, *values: object) -> list[Row]:
        db, lock = self._lookup
        with lock, self._translated_errors():
            return _Transaction(db).rows(query, *values)

    def generation(self) -> int | None:
        if self._lookup is self._writer:  # A connection does not count its own commits.
            return None
        db, lock = self._lookup
        try:
            with lock:
                generation: int = db.execute("PRAGMA data_version").fetchall()[0][0]
        except sqlite3.Error:  # The query that this would have saved reports it.
            return None
        return generation

    def reading(self, long_running: bool = False) -> AbstractContextManager[Transaction]:
        return self._transaction(*self._reader, "BEGIN")

    def writing(self, long_running: bool = False) -> AbstractContextManager[Transaction]:
        return self._transaction(*self._writer, "BEGIN IMMEDIATE")

    def erase_deleted(self) -> None:
        """Deleted rows are overwritten in the file, but the journal keeps their old pages until emptied.

        That needs every reader to finish. Other changes go on meanwhile, so it tries briefly and often.
        """
        deadline, pause = time.monotonic() + _TIMEOUT, _FIRST_PAUSE
        try:
            with self._translated_errors("The change is made, but what it removed is not yet overwritten. "):
                if self._empty_journal():
                    return
                with self.blocking():
                    while not self._empty_journal():
                        if time.monotonic() > deadline or self._closed.wait(pause):
                            raise sqlite3.OperationalError("another program is still reading it")
                        pause = min(2 * pause, _LAST_PAUSE)
        except FacewireError:
            self._erase_in_background()
            raise

    def erase_soon(self) -> None:
        with suppress(sqlite3.Error):
            if self._empty_journal():
                return
        self._erase_in_background()

    def _empty_journal(self) -> bool:
        db, lock = self._writer
        with lock:
            return _empty_journal(db, _TRY_SECONDS)

    def _erase_in_background(self) -> None:
        def keep_trying() -> None:
            self._closed.wait(_BACKGROUND_PAUSE)
            self._erasing_later.release()
            if not self._closed.is_set():
                self.erase_soon()

        if self._erasing_later.acquire(blocking=False):
            threading.Thread(target=keep_trying, name="facewire-erase", daemon=True).start()

    def ready(self) -> bool:
        return True

    def close(self) -> None:
        self._closed.set()
        for db, lock in (self._lookup, self._reader, self._writer):
            with lock:
                db.close()

    @contextmanager
    def _transaction(self, db: sqlite3.Connection, lock: threading.Lock, begin: str) -> Iterator[Transaction]:
        with lock, self._translated_errors(), db:
            db.execute(begin)
            yield _Transaction(db)

    @contextmanager
    def _translated_errors(self, state: str = "") -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            message = f"{state}The store {self._location} failed: {error}. {_advice(error)}"
            raise FacewireError(Reason.STORE_FAILED, message.strip()) from error


def _advice(error: Exception) -> str:
    if isinstance(error, PermissionError) or getattr(error, "errno", None) == errno.EROFS:
        return _UNWRITABLE
    return _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "")


def _empty_journal(db: sqlite3.Connection, seconds: float) -> bool:
    """False if somebody else still used the file after that time."""
    db.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")
    try:
        return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
    finally:
        db.execute(f"PRAGMA busy_timeout = {round(_TIMEOUT * 1000)}")


def _pending(db: sqlite3.Connection) -> list[str]:
    """Refuses a file that this release must not touch."""
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != _APPLICATION_ID and tables:
        raise FacewireError(Reason.STORE_FAILED, "The store is another program's database, not a gallery.")
    return schema.pending(version, _TYPES)


def _connect(location: str | Path) -> sqlite3.Connection:
    db = sqlite3.connect(location, timeout=_TIMEOUT, isolation_level=None, check_same_thread=False)
    for pragma in ("foreign_keys = ON", "secure_delete = ON", "synchronous = FULL", "temp_store = MEMORY"):
        db.execute(f"PRAGMA {pragma}")
    return db
