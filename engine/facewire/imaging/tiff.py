"""Which of a TIFF's pictures is the photo, and whether the file is a camera's raw one in a TIFF's form."""

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

from PIL.ExifTags import Base as Tag

from facewire.imaging import formats

_MAX_DIRECTORIES, _MAX_TAGS = 64, 512
_THUMBNAIL_SIDE = 256
_REDUCED_OR_MASK = 0b101  # Bits of NewSubfileType.
_NUMBERS = {1: "B", 2: "B", 3: "H", 4: "I", 13: "I", 16: "Q", 18: "Q"}  # By TIFF's field types.
_SENSOR_DATA = (32803, 34892)  # Photometric interpretations: a colour filter array, and linear raw.
_RAW_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)  # Cameras' makers' own.
_RAW_FORMATS = {b"NIKON": "Nikon NEF", b"SONY": "Sony ARW", b"PENTA": "Pentax PEF", b"SAMSU": "Samsung SRW"}


class Photo(NamedTuple):
    """A TIFF whose first picture is the photo. If `negative`, its largest value is black."""

    data: bytes
    negative: bool


class _Directory:
    """One picture's tags: the first few `values` of each that holds integers, and the offset of those."""

    def __init__(self, data: bytes, offset: int, order: str, word: str) -> None:
        self.offset = offset
        self.values: dict[int, tuple[int, ...]] = {}
        self.places: dict[int, int] = {}
        count = struct.Struct(order + ("Q" if word == "Q" else "H"))
        entry, width = struct.Struct(f"{order}HH{word}{word}"), struct.calcsize(order + word)
        start = offset + count.size
        end = start + entry.size * count.unpack_from(data, offset)[0]
        for at in range(start, end, entry.size)[:_MAX_TAGS]:
            tag, kind, length, pointer = entry.unpack_from(data, at)
            if (code := _NUMBERS.get(kind)) and length:
                size = struct.calcsize(order + code)
                place = at + entry.size - width if length * size <= width else pointer
                if place + length * size <= len(data):
                    self.places[tag] = place
                    self.values[tag] = struct.unpack_from(f"{order}{min(length, 16)}{code}", data, place)
        self.next = int.from_bytes(data[end : end + width], "little" if order == "<" else "big")
        self.width, self.height = self.get(Tag.ImageWidth), self.get(Tag.ImageLength)

    def get(self, tag: int, default: int = 0) -> int:
        return self.values.get(tag, (default,))[0]

    def is_thumbnail(self, others: list[_Directory]) -> bool:
        """It is marked as one or, since not every writer marks it, is tiny and has a larger one's shape."""
        if self.get(Tag.NewSubfileType) & _REDUCED_OR_MASK or self.get(Tag.SubfileType) == 2:
            return True
        return max(self.width, self.height) <= _THUMBNAIL_SIDE and any(
            other.width >= 2 * self.width > 0
            and abs(other.height * self.width / other.width - self.height) < 2
            for other in others
        )


def photo(data: bytes) -> Photo:
    """The first page at its full size, wherever the file keeps it. A raw file is refused."""
    order, word = "<" if data.startswith(b"II") else ">", "Q" if b"+" in data[2:4] else "I"
    if not (found := list(_directories(data, order, word))):
        raise formats.damaged()
    _refuse_raw(found)
    largest = max(found, key=lambda each: each.width * each.height)
    chosen = next((each for each in found if not each.is_thumbnail(found)), largest)
    # Pillow inverts white-is-zero up to 8 bits. Deeper, it opens few kinds unless they say black-is-zero.
    negative = chosen.get(Tag.PhotometricInterpretation, 1) == 0 and chosen.get(Tag.BitsPerSample) > 8
    if chosen is found[0] and not negative:
        return Photo(data, False)
    file = io.BytesIO(data)
    file.seek(struct.calcsize(order + word))
    file.write(struct.pack(order + word, chosen.offset))
    if negative:
        file.seek(chosen.places[Tag.PhotometricInterpretation])
        file.write(struct.pack(order + "H", 1))
    return Photo(file.getvalue(), negative)


def _directories(data: bytes, order: str, word: str) -> Iterator[_Directory]:
    """Each page, followed by the pictures under it. Those that are damaged are left out."""
    start, seen = struct.calcsize(order + word), {0}
    waiting = [int.from_bytes(data[start : 2 * start], "little" if order == "<" else "big")]
    while waiting and len(seen) <= _MAX_DIRECTORIES:
        if (offset := waiting.pop()) in seen:
            continue
        seen.add(offset)
        try:
            directory = _Directory(data, offset, order, word)
        except struct.error, OverflowError:
            continue
        yield directory
        waiting += [directory.next, *reversed(directory.values.get(Tag.SubIFDs, ()))]


def _refuse_raw(found: list[_Directory]) -> None:
    """The sensor's data tells, not the camera's name, which a TIFF made from a raw file keeps."""
    sensor = any(
        each.get(Tag.PhotometricInterpretation) in _SENSOR_DATA
        or each.get(Tag.Compression) in _RAW_COMPRESSIONS
        for each in found
    )
    if Tag.DNGVersion in found[0].values:
        raise formats.unreadable(formats.raw_file("DNG"))
    if sensor:
        make = bytes(value % 256 for value in found[0].values.get(Tag.Make, ())).upper()
        name = next((name for start, name in _RAW_FORMATS.items() if make.startswith(start)), "TIFF/EP")
        raise formats.unreadable(formats.raw_file(name))
