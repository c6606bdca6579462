"""Names for groups' folders and for crops, which are safe on any file system."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from facewire.imaging import folders

NUMBERED = re.compile(r"group-(\d+)")
"""The name of a group that nobody has named."""

# What some system forbids or drops, and what would hide or reorder the rest.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*\u2028-\u202e\u2066-\u2069\ud800-\udfff]|^ |[. ]\Z')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)
_FOLDER_BYTES, _STEM_BYTES, _MARK_DIGITS = 200, 80, 12


def numbered(taken: Iterable[str]) -> Iterator[str]:
    """New names, after the highest number among `taken`."""
    numbers = (int(found[1]) for name in taken if (found := NUMBERED.fullmatch(name.casefold())))
    return (f"group-{number:03}" for number in itertools.count(max(numbers, default=0) + 1))


def of_person(person: str) -> Iterator[str]:
    """The person's name, and then others in case that one is taken."""
    yield (name := _safe(person, _FOLDER_BYTES))
    yield from (f"{name} ({number})" for number in itertools.count(2))


def of_crop(photo: Path, mark: str) -> str:
    return f"{_safe(photo.stem, _STEM_BYTES)}-{mark[:_MARK_DIGITS]}.jpg"


def _safe(text: str, most_bytes: int) -> str:
    text = _UNSAFE.sub("_", folders.composed(text)).encode()[:most_bytes].decode(errors="ignore")
    text = _UNSAFE.sub("_", text)  # It may now end in a space.
    reserved = folders.is_skipped(text) or _DEVICE.fullmatch(text) or NUMBERED.fullmatch(text.casefold())
    return f"_{text}" if reserved else text
