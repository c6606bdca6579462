"""Finds the pictures in users' folders."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from facewire.errors import FacewireError, Reason
from facewire.imaging import formats

# Where systems keep thumbnails and what was deleted.
_SYSTEM_FOLDERS = {
    *("__MACOSX", "@eaDir", "#recycle", "@Recycle"),
    *("$RECYCLE.BIN", "System Volume Information", "lost+found"),
}


def pictures(paths: Iterable[Path]) -> list[Path]:
    """Each file named, and the pictures at any depth in each folder named, by name.

    What cannot be opened or decoded is listed too, so that the attempt to read it says what is wrong.
    """
    found = [file for path in paths for file in (_walk(path) if path.is_dir() else [path])]
    if not found:
        raise FacewireError(Reason.NOT_FOUND, "No pictures were found there.")
    return found


def people(folder: Path) -> list[tuple[str | None, Path]]:
    """The pictures in a folder with one subfolder a person, each with its person; None if it has none."""
    if not folder.is_dir():
        raise FacewireError(Reason.NOT_FOUND, f"{str(folder)!r} is not a folder.")
    found: list[tuple[str | None, Path]] = []
    for path in pictures([folder]):
        first, *deeper = path.relative_to(folder).parts
        if deeper or path.is_dir():
            found.append((composed(first), path))
        elif not _is_drawing(path):
            found.append((None, path))
    if not found:
        raise FacewireError(Reason.NOT_FOUND, "No pictures of people were found there.")
    return found


def composed(name: str) -> str:
    """macOS spells accents in file names as separate characters, and keyboards do not."""
    return unicodedata.normalize("NFC", name)


def is_skipped(name: str) -> bool:
    """Whether a file or folder of this name is passed over."""
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def _is_drawing(path: Path) -> bool:
    """Such as the contact sheet beside the folders that `cluster` wrote."""
    from facewire.imaging import outputs  # It loads Pillow, which `--help` must not wait for.

    return outputs.is_ours(path)


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # A link back to a folder that holds it.
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = Path(entry)
        if is_skipped(entry.name):
            continue
        try:
            if entry.is_dir():
                yield from _walk(path, above | {real})
            elif entry.is_file():
                if path.suffix.lower() in formats.SUFFIXES or _starts_as_a_picture(path):
                    yield path
            elif path.suffix.lower() in formats.SUFFIXES and not path.exists():
                yield path  # A broken link, but not a pipe.
        except OSError:
            yield path


def _starts_as_a_picture(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return formats.is_picture(file.read(formats.HEAD))
    return False
