"""Connections to PostgreSQL that answer or fail promptly, and come back when the server does."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg_pool import ConnectionPool

from facewire.common import checks
from facewire.errors import FacewireError, Reason
from facewire.store.database import Row

log = logging.getLogger(__name__)


MAX_CONNECTIONS = 10

_CONNECT_TIMEOUT = 3
# A transaction pooler gives each transaction another session, so nothing may be left in one.
_STATELESS: dict[str, Any] = {"autocommit": True, "prepare_threshold": None}
_RECONNECT_WAIT = 0.5  # Seconds to wait for another thread's attempt, when the one before it failed.
# The URL overrides each, and so does libpq's variable if it has one.
_DEFAULTS = (
    ("fallback_application_name", "facewire", ""),
    ("connect_timeout", str(_CONNECT_TIMEOUT), "PGCONNECT_TIMEOUT"),
    # A standby lags, and would still name someone who has been forgotten.
    ("target_session_attrs", "primary", "PGTARGETSESSIONATTRS"),
    ("keepalives_idle", "10", ""),
    ("keepalives_interval", "2", ""),
    ("tcp_user_timeout", "20000", ""),
)


class Connection(psycopg.Connection[Row]):
    """Gives up after `answer_timeout` seconds of silence. TCP cannot tell that a server process hangs."""

    answer_timeout: float | None = _CONNECT_TIMEOUT

    @cached_property
    def connect_timeout(self) -> int:
        """Seconds for a connection to open, or to give its first answer."""
        given = int(float(self.info.get_parameters().get("connect_timeout", 0)))
        return max(given, 2) if given > 0 else _CONNECT_TIMEOUT

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        if timeout is not None or self.answer_timeout is None:
            return super().wait(gen, interval, timeout)
        deadline = time.monotonic() + self.answer_timeout
        try:
            return super().wait(gen, interval, self.answer_timeout)
        except psycopg.OperationalError as error:
            if error.sqlstate or time.monotonic() < deadline:
                raise
            self.close()
            raise psycopg.OperationalError(f"no answer in {self.answer_timeout} seconds") from None


class Connections:
    """A pool that exists only while the server answers.

    A pool reconnects in the background, with backoff, while its callers wait and learn nothing. So the
    first lost connection ends it, and the next caller connects by itself: it gets the cause at once, or runs
    `check` and opens a new pool. Only that caller goes through the URL's hosts, and waits for silent ones.
    The pool connects to the address that it found.
    """

    def __init__(self, url: str, check: Callable[[Connection], None]) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error, ValueError:  # Its message would quote the URL.
            message = "The store's URL is malformed. In a password, percent-encode all punctuation."
            raise checks.invalid(message) from None
        defaults = {name: value for name, value, variable in _DEFAULTS if variable not in os.environ}
        self._conninfo = make_conninfo("", **{**defaults, **given, "client_encoding": "UTF8"})
        self._check = check
        self._pool: ConnectionPool[Connection] | None = None
        self._failure: tuple[Reason, str] | None = None
        self._opening = threading.Lock()
        self._closed = False

    @contextmanager
    def borrowed[T](self, begin: Callable[[Connection], T]) -> Iterator[tuple[Connection, T]]:
        """A connection, and what `begin` got from it. `begin` runs again if the first one is dead."""
        with _translated_errors():
            try:
                pool, connection, first = self._borrow(begin)
            except psycopg.errors.LockNotAvailable:
                raise
            except psycopg.OperationalError:
                pool, connection, first = self._borrow(begin)
            try:
                yield connection, first
            except psycopg.errors.ReadOnlySqlTransaction:  # It may be the primary no longer.
                connection.close()
                raise
            finally:
                self._release(pool, connection)

    def close(self) -> None:
        with self._opening:
            self._closed, pool, self._pool = True, self._pool, None
        if pool:
            pool.close()

    def _borrow[T](
        self, begin: Callable[[Connection], T]
    ) -> tuple[ConnectionPool[Connection], Connection, T]:
        pool = self._pool or self._open()
        try:
            connection = pool.getconn()
        except psycopg.OperationalError:
            self._abandon(pool)
            raise
        try:
            connection.answer_timeout = connection.connect_timeout
            return pool, connection, begin(connection)
        except BaseException:
            self._release(pool, connection)
            raise

    def _release(self, pool: ConnectionPool[Connection], connection: Connection) -> None:
        with suppress(psycopg.Error):
            connection.rollback()  # It sends nothing unless a transaction was left open.
        if connection.closed:
            self._abandon(pool)
        else:
            pool.putconn(connection)

    def _abandon(self, pool: ConnectionPool[Connection]) -> None:
        if self._pool is pool:
            self._pool = None
        # Closing waits for the pool's threads, which may be waiting for the server.
        threading.Thread(target=pool.close, name="facewire-pool-close", daemon=True).start()

    def _open(self) -> ConnectionPool[Connection]:
        while not self._opening.acquire(timeout=_RECONNECT_WAIT):
            if failure := self._failure:
                raise FacewireError(*failure)
        try:
            if self._closed:
                raise FacewireError(Reason.UNAVAILABLE, "The engine is closed.")
            self._pool = pool = self._pool or self._new_pool()
            return pool
        finally:
            self._opening.release()

    def _new_pool(self) -> ConnectionPool[Connection]:
        try:
            with _translated_errors(), Connection.connect(self._conninfo, **_STATELESS) as connection:
                timeout = connection.answer_timeout = connection.connect_timeout
                self._check(connection)
                found = {name: getattr(connection.info, name) for name in ("host", "hostaddr", "port")}
        except FacewireError as error:
            self._failure = error.reason, error.message
            raise
        if self._failure:
            log.info("PostgreSQL answers again.")
        self._failure = None
        return ConnectionPool(
            self._conninfo,
            connection_class=Connection,
            kwargs=_STATELESS | found,
            min_size=1,
            max_size=MAX_CONNECTIONS,
            timeout=timeout,
            num_workers=1,
            name="facewire",
            open=True,
        )


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        # An error's detail may quote a row, so it is neither reported nor chained.
        cause = " ".join((error.diag.message_primary or str(error)).split())
        if isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction):
            raise FacewireError(Reason.UNAVAILABLE, f"PostgreSQL is unavailable: {cause}") from None
        raise FacewireError(Reason.STORE_FAILED, f"PostgreSQL refused: {cause}") from None
