"""Finds the pictures in users' folders."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from facewire.errors import FacewireError, Reason

SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".pnm", ".avif", ".heic", ".heif"),
}


def pictures(paths: Iterable[Path]) -> list[Path]:
    """Each file named, and the pictures at any depth in each folder named, by name."""
    found = [file for path in paths for file in (_walk(path) if path.is_dir() else [path])]
    if not found:
        raise FacewireError(Reason.NOT_FOUND, "No pictures were found there.")
    return found


def people(folder: Path) -> list[tuple[str | None, Path]]:
    """The pictures in a folder with one subfolder a person, each with whose it is; None if it lies loose."""
    if not folder.is_dir():
        raise FacewireError(Reason.NOT_FOUND, f"{folder} is not a folder.")
    places = ((path.relative_to(folder).parts, path) for path in pictures([folder]))
    # macOS spells accents in file names as separate characters, and keyboards do not.
    return [(unicodedata.normalize("NFC", parts[0]) if parts[1:] else None, path) for parts, path in places]


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # A link back to a folder that holds it.
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = Path(entry)
        if entry.name.startswith(".") or entry.name in ("__MACOSX", "@eaDir"):
            continue
        if entry.is_dir():
            yield from _walk(path, above | {real})
        elif path.suffix.lower() in SUFFIXES:
            yield path
