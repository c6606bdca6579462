"""The export's format: one JSON object a line, between a header and the SHA-256 of all before it."""

import base64
import gzip
import hashlib
import io
import json
import math
import re
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import chain
from typing import IO, Any, cast

import numpy as np
import PIL.Image

from facewire import settings
from facewire.common import checks
from facewire.errors import FacewireError, Reason
from facewire.imaging import alignment, decoding
from facewire.store.records import (
    MAX_CROP_SIDE,
    CollectionRecord,
    Crop,
    FaceRecord,
    PersonRecord,
    Record,
    VisitRecord,
    from_blob,
    to_blob,
)
from facewire.store.visits.columns import is_visitor
from facewire.types import Attribute, Floats, Visit, jsonable

VERSION = 2  # It added visits. A file without them says 1, so that older releases read it.
_FORMAT = "facewire-gallery"
_GZIP = b"\x1f"  # Its first byte, which is all that a pipe is sure to show.
_MAX_HEADER = 2**10
_MAX_LINE = 16 * 2**20
_MAX_FINGERPRINTS = 1000
_MAX_NUMBER = 1e15  # The dot product of two vectors of these is still finite.
_MAX_EXTENT = 16 * MAX_CROP_SIDE  # Of the aligned square that a crop's landmarks define.
_MAY_FOLLOW: dict[type, tuple[type, ...]] = {
    type(None): (CollectionRecord, type(None)),
    CollectionRecord: (CollectionRecord, PersonRecord, VisitRecord, type(None)),
    PersonRecord: (FaceRecord,),
    FaceRecord: (CollectionRecord, PersonRecord, FaceRecord, VisitRecord, type(None)),
    VisitRecord: (CollectionRecord, VisitRecord, type(None)),
}


def write(records: Iterable[Record], file: IO[bytes], visits: bool = False) -> None:
    checksum = hashlib.sha256()
    for fields in chain([{"format": _FORMAT, "version": VERSION if visits else 1}], map(_fields, records)):
        line = _line(fields)
        if len(line) > _MAX_LINE:
            raise FacewireError(Reason.TOO_LARGE, "A face's vectors are too large to export.")
        checksum.update(line)
        file.write(line)
    file.write(_line({"sha256": checksum.hexdigest()}))


def is_export(file: IO[bytes]) -> bool:
    with closing(_lines(file)) as lines:
        try:
            return _version(next(lines)[1]) is not None
        except FacewireError:
            return False


def read(file: IO[bytes]) -> Iterator[Record]:
    """Checks the header now, and each record as it is read. Trust none until the last has come."""
    lines = _lines(file)
    _, header = next(lines)
    version = _version(header)
    if version is None:
        raise checks.invalid("The file is not one that `facewire export` wrote.")
    if version > VERSION:
        message = (
            f"The file was written by a newer facewire: its format is version {version}, and this one reads "
            f"up to {VERSION}. Upgrade facewire."
        )
        raise FacewireError(Reason.UNSUPPORTED, message)
    return _records(lines, header)


def _lines(file: IO[bytes]) -> Generator[tuple[int, bytes]]:
    """Each line that is not blank, as it was written, with its number; then an empty one. Closes `file`.

    The file may have been compressed since, or saved again with other line ends or in another encoding.
    """
    number, limit = 1, _MAX_HEADER
    try:
        with io.BufferedReader(cast(io.RawIOBase, file)) as stored:
            plain = gzip.GzipFile(fileobj=stored) if stored.peek(1).startswith(_GZIP) else stored
            with io.TextIOWrapper(plain, json.detect_encoding(plain.peek(4)[:4]), "replace") as text:
                while line := text.readline(limit):
                    if not line.isspace():
                        yield number, line.encode()
                        limit = _MAX_LINE
                    number += 1
    except EOFError:
        raise _cut_short(number) from None
    except gzip.BadGzipFile, zlib.error:
        raise checks.invalid("The file's gzip compression is damaged.") from None
    yield number, b""


def _records(lines: Iterator[tuple[int, bytes]], header: bytes) -> Iterator[Record]:
    checksum, lengths = hashlib.sha256(header), dict[str, int]()
    last: Record | None = None
    for number, line in lines:
        whole = line.endswith(b"\n") or (line.startswith(b'{"sha256"') and line.endswith(b"}"))
        if len(line) < _MAX_LINE and not whole:
            raise _cut_short(number)
        try:
            fields = json.loads(line)
            record = None if fields == {"sha256": checksum.hexdigest()} else _record(fields, lengths)
            _require(isinstance(record, _MAY_FOLLOW[type(last)]), "The records are out of order.")
            _require(record is not None or not next(lines)[1], "There is more after the checksum.")
        except FacewireError as error:
            raise checks.invalid(f"The file is damaged at line {number}. {error}") from None
        except ValueError, TypeError, ArithmeticError, RecursionError, OSError:  # These may quote the line.
            raise checks.invalid(f"The file is damaged at line {number}.") from None
        if record is None:
            return
        checksum.update(line)
        yield (last := record)


def _cut_short(number: int) -> FacewireError:
    return checks.invalid(f"The file is cut short, at line {number}.")


def _line(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def _version(header: bytes) -> int | None:
    try:
        fields = json.loads(header)
    except ValueError, RecursionError:
        return None
    match fields:
        case {"format": str(format), "version": int(version)} if format == _FORMAT and version > 0:
            return version
    return None


def _fields(record: Record) -> dict[str, Any]:
    if isinstance(record, CollectionRecord):
        return {"collection": record.name, "recognizer": record.recognizer}
    if isinstance(record, PersonRecord):
        return {"person": record.name, "labels": record.labels}
    if isinstance(record, VisitRecord):
        visit = record.visit
        return {
            "visit": visit.id,
            "source": visit.source,
            "name": visit.person,
            "visitor": visit.visitor,
            "arrived": visit.arrived.isoformat(),
            "left": visit.left.isoformat(),
            "expires": record.expires.isoformat(),
            "score": visit.score,
            "attributes": jsonable(visit.attributes),
            "enrolled_face": record.face,
            **_crop_fields(record.crop),
        }
    return {
        "face": record.id,
        "enrolled_at": record.enrolled_at.isoformat(),
        **_crop_fields(record.crop),
        "vectors": {name: _base64(to_blob(record.vectors[name])) for name in sorted(record.vectors)},
    }


def _crop_fields(crop: Crop) -> dict[str, Any]:
    return {
        "size": float(crop.size),
        "aligned": crop.aligned,
        "landmarks": crop.landmarks.tolist(),
        "image": _base64(crop.image),
    }


def _record(fields: Any, lengths: dict[str, int]) -> Record:
    """`lengths` holds the length of each fingerprint's vectors so far."""
    match fields:
        case {"collection": name, "recognizer": recognizer}:
            return CollectionRecord(checks.name(name, "collection"), checks.name(recognizer, "recognizer"))
        case {"person": name, "labels": labels}:
            return PersonRecord(checks.name(name, "person"), checks.labels(labels))
        case {"face": face, "enrolled_at": when, "vectors": dict(vectors)}:
            vectors = {name: _vector(name, text, lengths) for name, text in vectors.items()}
            return FaceRecord(_id(face, "face"), _time(when), _crop(fields), vectors)
        case {"visit": _}:
            return _visit(fields)
        case {"sha256": _}:
            raise checks.invalid("The checksum does not match the lines before it.")
    raise checks.invalid("This is no collection, person, face or visit.")


def _visit(fields: dict[str, Any]) -> VisitRecord:
    visitor, face = fields.get("visitor"), fields.get("enrolled_face")
    person = checks.optional_name(fields.get("name"), "person")
    arrived, left, expires = (_time(fields.get(name)) for name in ("arrived", "left", "expires"))
    _require(0 <= arrived.timestamp() <= left.timestamp(), "A visit's times are impossible.")
    _require(bool(person) if visitor is None else is_visitor(visitor), "A visitor is missing or malformed.")
    visit = Visit(
        _id(fields["visit"], "visit"),
        checks.name(fields.get("source"), "source"),
        *(person, visitor, arrived, left, _number(fields.get("score"))),
        {
            checks.name(name, "attribute"): _attribute(said)
            for name, said in dict(fields.get("attributes", ())).items()
        },
    )
    return VisitRecord(visit, expires, _crop(fields), None if face is None else _id(face, "face"))


def _attribute(fields: Any) -> Attribute:
    match fields:
        case {"label": str() | None as label, "confidence": sure, "value": value, "vector": list(vector)}:
            text = label and label.encode().decode()
            return Attribute(text, _number(sure), _number(value), tuple(map(float, vector)))
    raise checks.invalid("An attribute is malformed.")


def _number(value: Any) -> float | None:
    _require(value is None or math.isfinite(value), "A number is impossible.")
    return None if value is None else float(value)


def _id(text: Any, what: str) -> str:
    _require(bool(re.fullmatch("[0-9a-f]{24}", text)), f"A {what}'s id is malformed.")
    return str(text)


def _time(text: Any) -> datetime:
    time = datetime.fromisoformat(text)
    _require(time.tzinfo is not None, "A time has no zone.")
    return time.astimezone(UTC)


def _crop(fields: dict[str, Any]) -> Crop:
    match fields:
        case {
            "size": float(size) | int(size),
            "aligned": bool(aligned),
            "landmarks": list(points),
            "image": str(image),
        }:
            _require(0 < size <= settings.MAX_PIXELS, "A face's size is impossible.")
            return Crop(_image(image), _landmarks(points), float(size), aligned)
    raise checks.invalid("A face's picture is missing or malformed.")


def _image(text: str) -> bytes:
    """It must decode, or the collection could not be searched after a change of models."""
    image = base64.b64decode(text, validate=True)
    try:
        sides = PIL.Image.open(io.BytesIO(image), formats=("JPEG", "PNG")).size
    except Exception:  # Pillow's parsers raise all kinds.
        sides = None
    _require(sides is not None and max(sides) <= MAX_CROP_SIDE, "A crop is not a small JPEG or PNG picture.")
    decoding.decode(image).reduced()
    return image


def _landmarks(given: list[Any]) -> Floats:
    points = np.array(given, np.float64)
    _require(
        points.shape == (5, 2) and np.abs(points).max() < _MAX_EXTENT, "The landmarks are not five points."
    )
    landmarks = points.astype(np.float32)
    _, side = alignment.placement(alignment.points(landmarks))
    _require(1 <= abs(side) <= _MAX_EXTENT, "The landmarks are no face's.")
    return landmarks


def _vector(fingerprint: str, text: str, lengths: dict[str, int]) -> Floats:
    vector = from_blob(base64.b64decode(text, validate=True))
    length = lengths.setdefault(checks.name(fingerprint, "fingerprint"), len(vector))
    _require(len(lengths) <= _MAX_FINGERPRINTS, "There are vectors of too many models.")
    _require(0 < len(vector) == length, "The vectors of one model differ in length.")
    _require(np.abs(vector).max() < _MAX_NUMBER, "A vector holds an impossible number.")
    return vector


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _require(valid: bool, message: str) -> None:
    if not valid:
        raise checks.invalid(message)
