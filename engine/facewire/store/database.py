"""What the queries need from a database. They are written in the SQL that SQLite and PostgreSQL share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from facewire.common.waiting import Blocking

type Row = tuple[Any, ...]


class Transaction(ABC):
    """Each `?` in a statement stands for one of the values."""

    for_update: str
    """Put after a SELECT. In a write, it keeps other writers from the rows until the transaction ends."""

    @abstractmethod
    def rows(self, query: str, *values: object) -> list[Row]: ...

    @abstractmethod
    def stream(self, query: str, *values: object) -> Iterator[Row]:
        """Like `rows`, with only a few in memory at a time."""

    @abstractmethod
    def execute(self, statement: str, *values: object) -> int:
        """Returns the number of rows changed."""

    @abstractmethod
    def execute_many(self, statement: str, values: Iterable[Sequence[object]]) -> int:
        """`execute` for each set of values."""


class Database(ABC):
    """Any thread may call it. It raises only `FacewireError`. A `long_running` transaction has no timeout."""

    blocking: Blocking = nullcontext
    """Entered around a long wait that holds no lock. An engine then gives the worker to other calls."""

    @abstractmethod
    def query(self, query: str, *values: object) -> list[Row]:
        """One small query by itself, in one round trip."""

    def generation(self) -> int | None:
        """A number that changes with any process's commit, if the database has one that costs little."""
        return None

    @abstractmethod
    def reading(self, long_running: bool = False) -> AbstractContextManager[Transaction]:
        """All its queries see one snapshot."""

    @abstractmethod
    def writing(self, long_running: bool = False) -> AbstractContextManager[Transaction]: ...

    @abstractmethod
    def erase_deleted(self) -> None:
        """Overwrite what is left of deleted rows, as far as the database lets a client."""

    def erase_soon(self) -> None:
        """The same, for when nobody needs to know that it is done. It waits for no other program."""
        self.erase_deleted()

    @abstractmethod
    def ready(self) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...
