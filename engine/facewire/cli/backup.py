"""`export` and `import`."""

import gzip
import signal
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, cast

import typer

from facewire.common import files
from facewire.errors import FacewireError, Reason
from facewire.terminal import output
from facewire.terminal.options import Json, Store

if TYPE_CHECKING:
    from facewire.store.location import Location
    from facewire.store.records import Record

_STDIO = Path("-")
_READ_AHEAD = 8000  # Records.

Only = Annotated[
    list[str] | None,
    typer.Option("--collection", metavar="NAME", help="Only this one; may be repeated. Default: all."),
]


def export(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Gzipped if it ends in `.gz`. `-` is standard output.")
    ],
    only: Only = None,
    visits: Annotated[
        bool, typer.Option("--visits", help="Add the recorded visits, strangers' too.")
    ] = False,
    as_json: Json = False,
    store: Store = None,
) -> None:
    """Write the gallery to a file, as it is at one moment."""
    from facewire.store import export_format, transfer

    if file == _STDIO and (as_json or sys.stdout.isatty()):
        raise typer.BadParameter("With `-`, send the output to a pipe or a file, and leave out --json.")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So the partial file is removed.
    selected = _CollectionFilter(only)
    with (
        closing(store_location(store).open(create=False)) as database,
        nullcontext(sys.stdout.buffer) if file == _STDIO else _export_file(file, selected) as target,
        closing(transfer.dump(database, only, visits)) as records,
    ):
        export_format.write(selected.filter(_ahead(records, file)), target, visits)
        target.flush()
    if file != _STDIO:
        selected.report("Exported", as_json)


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="It may be gzipped. `-` is standard input.")],
    only: Only = None,
    as_json: Json = False,
    store: Store = None,
) -> None:
    """Add an export's collections to the gallery: all of them, or none if anything is wrong."""
    from facewire.store import export_format, transfer

    location, selected = store_location(store), _CollectionFilter(only)
    with nullcontext(sys.stdin.buffer) if file == _STDIO else file.open("rb") as source:
        records = export_format.read(source)
        with closing(location.open()) as database:
            transfer.load(database, selected.filter(_ahead(records, file)))
    selected.report("Imported", as_json)


def _ahead(records: Iterable[Record], file: Path) -> Iterable[Record]:
    """A pipe may stall. A gallery that is small enough to read first then keeps nobody from the store."""
    rest = iter(records)
    return chain(list(islice(rest, _READ_AHEAD if file == _STDIO else 0)), rest)


class _CollectionFilter:
    """Passes on the records of the collections that were asked for, and counts them."""

    def __init__(self, only: list[str] | None) -> None:
        self._only = only or []
        self._counts = Counter(collections=0, people=0, faces=0)

    def filter(self, records: Iterable[Record]) -> Iterator[Record]:
        from facewire.store import rows
        from facewire.store.records import CollectionRecord, FaceRecord, PersonRecord, VisitRecord

        kinds = {
            CollectionRecord: "collections",
            PersonRecord: "people",
            FaceRecord: "faces",
            VisitRecord: "visits",
        }
        missing, wanted = set(self._only), True
        for record in records:
            if self._only and isinstance(record, CollectionRecord):
                wanted = record.name in self._only
                missing.discard(record.name)
            if wanted:
                self._counts[kinds[type(record)]] += 1
                yield record
        if missing:
            raise rows.no_collection(min(missing))

    @property
    def faces(self) -> int:
        return self._counts["faces"] + self._counts["visits"]

    def report(self, done: str, as_json: bool) -> None:
        if as_json:
            output.record(dict(self._counts))
        else:
            output.say(f"{done}: {', '.join(f'{kind} {count}' for kind, count in self._counts.items())}.")


def store_location(store: str | None) -> Location:
    from facewire.common.environment import Environment
    from facewire.store.location import Location

    environment = Environment.read()
    if environment.server and not (store or environment.store):
        raise typer.BadParameter(
            "This command does not go through FACEWIRE_SERVER. Give that server's --store."
        )
    return Location(store)


@contextmanager
def _export_file(path: Path, selected: _CollectionFilter) -> Iterator[IO[bytes]]:
    """It may replace an earlier export or an empty file, but never faces with none."""
    real = files.replaceable(path, _is_export, "an export")
    with files.atomic_private_file(real) as file:
        with _compressing(file, path.suffix.lower()) as target:
            yield target
        if not selected.faces and real.exists() and real.stat().st_size and _may_hold_faces(real):
            message = (
                f"There is no face to export, so the backup {path} is kept. "
                "Check --store and --collection, or delete that file first."
            )
            raise FacewireError(Reason.ALREADY_EXISTS, message)


def _compressing(file: IO[bytes], suffix: str) -> AbstractContextManager[IO[bytes]]:
    if suffix in (".bz2", ".xz", ".zst", ".zip", ".7z"):
        raise typer.BadParameter(f"An export is not written as {suffix}. End its name in .gz to compress it.")
    if suffix != ".gz":
        return nullcontext(file)
    # With no name or time in the header, the same gallery gives the same bytes.
    return cast(IO[bytes], gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0))


def _is_export(path: Path) -> bool:
    from facewire.store import export_format

    with path.open("rb") as file:
        return export_format.is_export(file)


def _may_hold_faces(path: Path) -> bool:
    from facewire.store import export_format
    from facewire.store.records import FaceRecord, VisitRecord

    try:
        with path.open("rb") as file:
            return any(isinstance(record, FaceRecord | VisitRecord) for record in export_format.read(file))
    except FacewireError:  # It is damaged, or of a newer format.
        return True
