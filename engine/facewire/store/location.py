"""Which database a `--store` names."""

import os
import re
from pathlib import Path

from facewire.common import checks
from facewire.common.environment import Environment
from facewire.errors import FacewireError, Reason
from facewire.store import volumes
from facewire.store.database import Database
from facewire.store.sqlite import MEMORY, SqliteDatabase

# Taken for a file, any of these would put a password into its name, and into messages.
_MEANT_FOR_A_SERVER = re.compile(r"://|^\s*postgres(ql)?:|(^|\s)(host|dbname|password)\s*=", re.IGNORECASE)
# libpq would take part of a password that holds a bare `@` or `/` for the host, and name it in its errors.
_UNAMBIGUOUS = re.compile(r"\w+://([^@/?]*@)?[^@]*")


class Location:
    """Checks the form at once, and opens nothing. No message repeats a URL, which may hold a password."""

    def __init__(self, store: str | os.PathLike[str] | None) -> None:
        environment = Environment.read()
        self._text = os.fspath(store or environment.store or environment.home / "gallery.db")
        self._is_named = bool(store or environment.store)
        self.is_postgres = self._text.startswith(("postgresql://", "postgres://"))
        if not self.is_postgres and _MEANT_FOR_A_SERVER.search(self._text):
            message = "The store must be the path of an SQLite file, or a URL that begins with postgresql://."
            raise FacewireError(Reason.UNSUPPORTED, message)
        if self.is_postgres and not _UNAMBIGUOUS.fullmatch(self._text):
            raise checks.invalid(
                "The store's URL is ambiguous. In a user or password, write @ as %40, / as %2F and ? as %3F."
            )

    def open_existing(self) -> Database:
        """Creates nothing. The default store reads as empty until it is made; a named one must exist."""
        if self._is_named or Path(self._text).expanduser().exists():
            return self.open(create=False)
        return SqliteDatabase(MEMORY, create=True)

    def open(self, create: bool = True) -> Database:
        """Without `create`, a place that holds no gallery is an error."""
        if not self.is_postgres:
            if self._text != MEMORY:
                volumes.check_local(Path(self._text).expanduser())
            return SqliteDatabase(self._text, create)
        try:
            from facewire.store.postgres import PostgresDatabase
        except ImportError as error:
            message = "A PostgreSQL store needs an extra: pip install 'facewire[postgres]'"
            raise FacewireError(Reason.UNSUPPORTED, message) from error
        return PostgresDatabase(self._text, create)
