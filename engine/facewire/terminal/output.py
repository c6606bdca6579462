"""Results go to standard output, as text or JSON; progress and complaints go to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from facewire.errors import FacewireError

if TYPE_CHECKING:
    from rich.progress import Progress


FAILED = 2
"""The exit status of an error. 1 is kept for `verify` finding no match."""

# Controls, line ends, marks that reorder text, and the bytes of a file name that are not Unicode.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_bars: list[Progress] = []


def say(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(_printable(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def complain(error: Exception, subject: object = None) -> None:
    reason = f" [{error.reason}]" if isinstance(error, FacewireError) else ""
    lines = f"{_printable(str(subject or 'Error'))}: {error}{reason}".split("\n")
    print(*map(_printable, lines), sep="\n", file=sys.stderr)


def record(value: object) -> None:
    print(json.dumps(_plain(value)), flush=True)


def report(value: object, text: str, as_json: bool) -> None:
    """One outcome, as a record or in words."""
    if as_json:
        record(value)
    else:
        say(text)


def table(records: Sequence[Any], as_json: bool) -> None:
    """Dataclasses or dictionaries of one kind, a line each."""
    if as_json:
        for each in records:
            record(each)
    elif records:
        rows = [_plain(each) for each in records]
        cells = [
            [key.replace("_", " ") for key in rows[0]],
            *([_cell(v) for v in row.values()] for row in rows),
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for line in cells:
            say("  ".join(map(str.ljust, line, widths, strict=True)).rstrip())


def progress[T](items: Iterable[T], total: int, description: str) -> Iterator[T]:
    """Shows a bar on a terminal. What is printed meanwhile appears above it."""
    if total < 2 or not sys.stderr.isatty():
        yield from items
        return
    from rich.markup import escape

    description = escape(_printable(description))
    if _bars:  # A terminal has one live display.
        outer = _bars[0]
        task = outer.add_task(description, total=total)
        yield from outer.track(items, total, task)
        outer.remove_task(task)
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        _bars.append(bar)
        try:
            yield from bar.track(items, total, description=description)
        finally:
            _bars.remove(bar)


def _plain(value: object) -> Any:
    from facewire.types import jsonable  # It loads NumPy, which `--help` must not wait for.

    return jsonable(value)


def _cell(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{key}={text}" for key, text in value.items()]
    return _printable(", ".join(value) if isinstance(value, list) else "" if value is None else str(value))


def _printable(text: str) -> str:
    """File names and labels may hold codes that would steer the terminal, or forge a line."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
