"""A PostgreSQL database that several processes share."""

import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager

import psycopg

from facewire.errors import FacewireError, Reason
from facewire.store import postgres_pool, schema
from facewire.store.database import Database, Row, Transaction
from facewire.store.postgres_pool import Connection, Connections

log = logging.getLogger(__name__)

_TIMEOUT = 30  # Seconds for a statement in a transaction, and for a client that falls silent in one.
_LOCK_TIMEOUT = 20
_READY_SECONDS = 2
_MIGRATION_LOCK = int.from_bytes(b"facewire")
_TYPES = {
    "serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    "integer": "BIGINT",
    "real": "DOUBLE PRECISION",
    "text": 'TEXT COLLATE "C"',  # By code point, like SQLite and Python, whatever the database's locale.
    "blob": "BYTEA",
}
# ANALYZE would keep samples of these in the catalogue, where they outlive a forgotten person.
# They are listed by the migration that adds them.
_UNSAMPLED: dict[int, dict[str, tuple[str, ...]]] = {
    1: {"people": ("name", "labels"), "crops": ("landmarks", "image"), "vectors": ("vector",)},
    3: {"visits": ("attributes",), "visit_crops": ("landmarks", "image"), "visit_vectors": ("vector",)},
}


class _Transaction(Transaction):
    def __init__(self, connection: Connection, for_update: str = "") -> None:
        self._connection = connection
        self.for_update = for_update

    def rows(self, query: str, *values: object) -> list[Row]:
        return self._connection.execute(_with_placeholders(query), values, binary=True).fetchall()

    def stream(self, query: str, *values: object) -> Iterator[Row]:
        with self._connection.cursor("stream", binary=True) as cursor:
            yield from cursor.execute(_with_placeholders(query), values)

    def execute(self, statement: str, *values: object) -> int:
        return self._connection.execute(_with_placeholders(statement), values).rowcount

    def execute_many(self, statement: str, values: Iterable[Sequence[object]]) -> int:
        with self._connection.cursor() as cursor:
            cursor.executemany(_with_placeholders(statement), values)
            return max(cursor.rowcount, 0)


class PostgresDatabase(Database):
    """It connects when first asked something."""

    def __init__(self, url: str, create: bool) -> None:
        self._create = create
        self._opened = False
        self._connections = Connections(url, self._check)
        # Writers may queue for a collection, and must leave connections for the searches.
        self._writers = threading.Semaphore(postgres_pool.MAX_CONNECTIONS // 2)
        self._prober = ThreadPoolExecutor(1, "facewire-ready")
        self._probe: Future[bool] | None = None

    def query(self, query: str, *values: object) -> list[Row]:
        with self._connections.borrowed(lambda it: _alone(it, query, values)) as (_, rows):
            return rows

    def reading(self, long_running: bool = False) -> AbstractContextManager[Transaction]:
        return self._transaction("REPEATABLE READ READ ONLY", "", long_running)

    @contextmanager
    def writing(self, long_running: bool = False) -> Iterator[Transaction]:
        if not self._writers.acquire(timeout=_LOCK_TIMEOUT):
            raise FacewireError(Reason.UNAVAILABLE, "Too many changes are waiting for PostgreSQL. Try again.")
        try:
            # At this level, a writer that has waited for a lock sees what its holder wrote.
            with self._transaction("READ COMMITTED", "FOR UPDATE", long_running) as transaction:
                yield transaction
        finally:
            self._writers.release()

    def erase_deleted(self) -> None:
        """Only the server can: the docs say what it keeps, and for how long."""

    def ready(self) -> bool:
        probe = self._probe
        if probe is None or probe.done():
            probe = self._probe = self._prober.submit(self._responds)
        return bool(wait([probe], _READY_SECONDS).done) and probe.result()

    def close(self) -> None:
        self._prober.shutdown(wait=False)
        self._connections.close()

    def _responds(self) -> bool:
        try:
            self.query("SELECT version FROM facewire_schema")
        except FacewireError:
            return False
        return True

    @contextmanager
    def _transaction(self, isolation: str, for_update: str, long_running: bool) -> Iterator[Transaction]:
        begin = _begin(isolation, long_running)
        with self._connections.borrowed(lambda it: it.execute(begin)) as (connection, _):
            connection.answer_timeout = None if long_running else _TIMEOUT
            yield _Transaction(connection, for_update)
            connection.commit()

    def _check(self, connection: Connection) -> None:
        """Runs at the first connection, and after each loss of the server."""
        if connection.info.parameter_status("server_encoding") != "UTF8":
            message = "The database cannot hold every name: create it with ENCODING 'UTF8'."
            raise FacewireError(Reason.STORE_FAILED, message)
        version = _version(connection)
        if schema.pending(version, _TYPES):
            if self._opened:  # Someone may be restoring it, and new tables would be in their way.
                message = "The database no longer holds this gallery's schema. Restore it, or restart."
                raise FacewireError(Reason.UNAVAILABLE, message)
            if not version and not self._create:
                raise FacewireError(Reason.NOT_FOUND, "There is no gallery in that database.")
            _migrate(connection)
        self._opened = True


def _with_placeholders(statement: str) -> str:
    return statement.replace("?", "%s")


def _alone(connection: Connection, query: str, values: Sequence[object]) -> list[Row]:
    """In one round trip and one transaction, with a limit that a pooler would not keep for a session.

    The server gives up on a lock before this side does, or it would go on waiting with nobody to answer.
    """
    limit = f"SELECT set_config('lock_timeout', '{connection.connect_timeout - 1}s', true)"
    if not values:  # As for each frame. It takes half a pipeline's time.
        cursor = connection.execute(f"{limit}; {query}")
        cursor.nextset()
        return cursor.fetchall()
    with connection.pipeline():  # Values stay out of the text, which the server may log.
        connection.execute(limit)
        cursor = connection.execute(_with_placeholders(query), values, binary=True)
    return cursor.fetchall()


def _begin(isolation: str, long_running: bool) -> str:
    settings = {
        "lock_timeout": f"{_LOCK_TIMEOUT}s",
        "statement_timeout": f"{0 if long_running else _TIMEOUT}s",
        "idle_in_transaction_session_timeout": f"{0 if long_running else _TIMEOUT}s",
        # Every query has its index. A plan that was made while a table was small must not go on scanning it.
        "enable_seqscan": "off",
        # Nor may a page of a large table be joined with the whole of another.
        "enable_hashjoin": "off",
        "enable_mergejoin": "off",
        "jit": "off",
    }
    local = (f"SET LOCAL {name} = '{value}'" for name, value in settings.items())
    return "; ".join([f"BEGIN ISOLATION LEVEL {isolation}", *local])


def _version(connection: Connection) -> int:
    db = _Transaction(connection)
    if not db.rows(
        """SELECT 1 FROM pg_tables
        WHERE tablename = 'facewire_schema' AND schemaname = ANY (current_schemas(false))"""
    ):
        return 0
    return int(db.rows("SELECT coalesce(max(version), 0) FROM facewire_schema")[0][0])


def _migrate(connection: Connection) -> None:
    """Wholly, and once among processes."""
    db, connection.answer_timeout = _Transaction(connection), None
    connection.execute(f"{_begin('READ COMMITTED', True)}; SET LOCAL lock_timeout = 0")
    db.rows("SELECT pg_advisory_xact_lock(?)", _MIGRATION_LOCK)
    version = _version(connection)
    if statements := schema.pending(version, _TYPES):
        if not version:
            statements.append("CREATE TABLE facewire_schema (version INTEGER NOT NULL)")
            statements.append("INSERT INTO facewire_schema VALUES (0)")
        for step, tables in _UNSAMPLED.items():
            for table, columns in tables.items() if version < step <= len(schema.MIGRATIONS) else ():
                statements += [f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0" for column in columns]
        try:
            for statement in statements:
                db.execute(statement)
        except psycopg.errors.DuplicateTable as error:
            message = (
                f"The database holds another program's tables ({error.diag.message_primary}). "
                "Give facewire a database or a schema of its own."
            )
            raise FacewireError(Reason.STORE_FAILED, message) from None
        db.execute("UPDATE facewire_schema SET version = ?", len(schema.MIGRATIONS))
        log.info("Migrated the gallery's schema from version %d to %d.", version, len(schema.MIGRATIONS))
    connection.commit()
