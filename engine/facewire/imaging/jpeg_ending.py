"""Where a JPEG's picture ends, if a trailer follows it: a phone's own data, or a motion photo's video."""

import hashlib
import io
import re

import PIL.Image

from facewire.imaging.formats import damaged

END = b"\xff\xd9"
SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)  # Its kind and length.
MAX_SEGMENTS = 10_000
SCAN = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e][\x01-\x04]")
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # Any that ends a scan's data.
_READ_AHEAD = bytes(16)  # The decoder fills its buffer of bits before it needs them.


def without_trailer(data: bytes, start: int, progressive: bool) -> bytes:
    """The picture alone. `start` is the offset of its first scan's data.

    Where the end marker is missing, only decoding tells a whole picture from a cut one. A baseline picture is
    therefore left without the marker, so that the decoder fails if it runs out of data.
    """
    last_scan, end, marked = _last_scan(data, start)
    if marked:
        return data[:end] + END
    picture = data[:end].rstrip(b"\0\xff")  # What a download or a card leaves unwritten would decode, too.
    if not progressive:
        return picture + _READ_AHEAD
    # Its last scan gives the lowest bit of the finest detail, and if that is whole, it ignores what follows.
    finest = data[last_scan - 2] == 63 and data[last_scan - 1] % 16 == 0
    picture = data[: min(end, len(picture) + 2)]
    if not finest or _digest(picture + END) != _digest(picture + 64 * _READ_AHEAD + END):
        raise damaged()
    return picture + END


def _last_scan(data: bytes, start: int) -> tuple[int, int, bool]:
    """Where the last scan's data starts and ends, and whether the end marker follows."""
    at, end = start, None
    for _ in range(MAX_SEGMENTS):
        marker = _MARKER.search(data, at)
        found = marker.start() if marker else len(data)
        if end is None:
            end = found
        elif data[at:found].strip(b"\xff"):  # Segments follow each other with only padding between.
            break
        if data.startswith(END, found):
            return start, end, True
        if not (segment := SEGMENT.match(data, found)):
            break
        at = segment.start(2) + int.from_bytes(segment[2])
        if SCAN.match(data, found) and at <= len(data):
            start, end = at, None
    return start, end or start, False


def _digest(data: bytes) -> bytes:
    try:
        return hashlib.sha256(PIL.Image.open(io.BytesIO(data), formats=("JPEG",)).tobytes()).digest()
    except Exception as error:  # Pillow's parsers raise all kinds.
        raise damaged() from error
