"""The boxes of the ISO base media file format (ISO/IEC 14496-12), of which HEIF and MP4 files are made."""

from collections.abc import Iterator
from typing import IO, NamedTuple


class Box(NamedTuple):
    """`start` and `end` are the offsets of its contents. In a truncated file, `end` may be past the last."""

    kind: bytes
    start: int
    end: int


def walk(file: IO[bytes], start: int, end: int) -> Iterator[Box]:
    """The boxes that follow each other between two offsets, as far as their headers make sense."""
    while start + 8 <= end:
        file.seek(start)
        size, kind, header = int.from_bytes(file.read(4)), file.read(4), 8
        if size == 1:
            size, header = int.from_bytes(file.read(8)), 16
        size = size or end - start
        if size < header:
            return
        yield Box(kind, start + header, start + size)
        start += size
