"""The table of contents of a HEIF file (ISO/IEC 23008-12): its items, their properties and their data."""

import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from facewire.imaging import boxes

_MAX_ENTRIES = 100_000  # Of each kind. A phone's photo has hundreds.


class Fields(io.BytesIO):
    """A box's contents, read as big-endian numbers."""

    def number(self, size: int, signed: bool = False) -> int:
        if len(data := self.read(size)) < size:
            raise ValueError("A box is cut short.")
        return int.from_bytes(data, signed=signed)

    def version_and_flags(self) -> tuple[int, int]:
        return self.number(1), self.number(3)

    def boxes(self) -> Iterator[tuple[bytes, bytes]]:
        """The kind and the contents of each box from here on."""
        for box in islice(boxes.walk(self, self.tell(), len(self.getvalue())), _MAX_ENTRIES):
            if box.kind != b"mdat":  # The pictures' data, which is large and is found by its offsets.
                self.seek(box.start)
                yield box.kind, self.read(box.end - box.start)


@dataclass(eq=False)
class Item:
    """`properties` are in the order in which they apply. `references` are to other items, by their kind."""

    kind: bytes = b""
    properties: dict[bytes, bytes] = field(default_factory=dict)
    references: dict[bytes, list[Item]] = field(default_factory=dict, repr=False)
    extents: list[memoryview] = field(default_factory=list)
    truncated: bool = False

    @property
    def size(self) -> tuple[int, int]:
        """A picture's width and height as it is stored, before it is cropped or turned."""
        fields = Fields(self.properties[b"ispe"][4:])
        return fields.number(4), fields.number(4)

    @property
    def length(self) -> int:
        return sum(map(len, self.extents))

    @property
    def data(self) -> bytes:
        if self.truncated:
            raise ValueError("The file is cut short.")
        return b"".join(self.extents)


class Contents:
    """A file's `items`, and the `primary` one. A malformed file raises `ValueError` or `LookupError`."""

    def __init__(self, data: bytes) -> None:
        meta = Fields(dict(Fields(data).boxes())[b"meta"][4:])
        parts = defaultdict(bytes, meta.boxes())
        self.items = defaultdict[int, Item](Item)
        self._read_kinds(Fields(parts[b"iinf"]))
        self._read_places(Fields(parts[b"iloc"]), [memoryview(data), memoryview(parts[b"idat"])])
        self._read_properties(dict(Fields(parts[b"iprp"]).boxes()))
        self._read_references(Fields(parts[b"iref"] or bytes(4)))
        primary = Fields(parts[b"pitm"])
        self.primary = self._item(primary, wide=primary.version_and_flags()[0] > 0)

    def _item(self, fields: Fields, wide: bool) -> Item:
        return self.items[fields.number(4 if wide else 2)]

    def _read_kinds(self, fields: Fields) -> None:
        fields.number(4 if fields.version_and_flags()[0] else 2)
        for _, body in fields.boxes():
            entry = Fields(body)
            item = self._item(entry, wide=entry.version_and_flags()[0] > 2)
            item.kind = entry.read(6)[2:]

    def _read_places(self, fields: Fields, sources: list[memoryview]) -> None:
        version, _ = fields.version_and_flags()
        offset_size, length_size = divmod(fields.number(1), 16)
        base_size, index_size = divmod(fields.number(1), 16)
        budget = _Budget()
        for _ in budget.take(fields.number(4 if version > 1 else 2)):
            item = self._item(fields, wide=version > 1)
            source = sources[fields.number(2) % 16 if version else 0]
            fields.number(2)  # Which file holds the data. No other is opened.
            base = fields.number(base_size)
            for _ in budget.take(fields.number(2)):
                fields.number(index_size if version else 0)
                start = base + fields.number(offset_size)
                end = start + length if (length := fields.number(length_size)) else len(source)
                item.truncated |= end > len(source)
                item.extents.append(source[start:end])
            if item.length > len(source):
                raise ValueError("An item's extents overlap.")

    def _read_properties(self, parts: dict[bytes, bytes]) -> None:
        # Colour may be described twice, by a profile and by code points, so each is named by its type.
        known = [
            (body[:4] if kind == b"colr" else kind, body) for kind, body in Fields(parts[b"ipco"]).boxes()
        ]
        fields, budget = Fields(parts[b"ipma"]), _Budget()
        version, flags = fields.version_and_flags()
        size = 2 if flags % 2 else 1
        for _ in budget.take(fields.number(4)):
            item = self._item(fields, wide=version > 0)
            numbers = [fields.number(size) % 2 ** (8 * size - 1) for _ in budget.take(fields.number(1))]
            item.properties.update(known[number - 1] for number in numbers if number)

    def _read_references(self, fields: Fields) -> None:
        wide, budget = fields.version_and_flags()[0] > 0, _Budget()
        for kind, body in fields.boxes():
            entry = Fields(body)
            item = self._item(entry, wide)
            item.references[kind] = [self._item(entry, wide) for _ in budget.take(entry.number(2))]


class _Budget:
    """Bounds the work that the counts in a box can ask for."""

    _left = _MAX_ENTRIES

    def take(self, count: int) -> range:
        self._left -= count
        if self._left < 0:
            raise ValueError("A box has too many entries.")
        return range(count)
