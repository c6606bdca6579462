"""The server that an evaluation measures."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from facewire import Client, testing
from facewire.api import Api
from facewire.terminal.options import connect


@contextmanager
def served(server: str | None, models: Path | None, *arguments: str) -> Iterator[Api]:
    """The server named, or else a new one with an empty store, started with `arguments`."""
    if server:
        with connect(server, models=models) as api:
            yield api
    else:
        with (
            testing.server(*arguments, *(("--models", models) if models else ())) as own,
            Client(own.address) as api,
        ):
            yield api


@contextmanager
def temporary_collection(api: Api, recognizer: str | None) -> Iterator[str]:
    name = api.create_collection(f"eval-{uuid.uuid4().hex}", recognizer=recognizer).name
    try:
        yield name
    finally:
        api.delete_collection(name)
