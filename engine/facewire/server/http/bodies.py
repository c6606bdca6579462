"""A request's body, and the fields in it or in its query. Nothing is spooled to disk."""

from dataclasses import dataclass, field
from typing import Any, cast
from urllib.parse import parse_qsl

from pydantic_core import from_json
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.requests import Request

from facewire.common import checks
from facewire.errors import FacewireError, Reason
from facewire.types import Payload, PixelFormat, RawImage

RAW_TYPE = "image/x-raw"
TEXT_BYTES = 2**20
"""The most that a request may hold besides its pictures."""

_MAX_FIELDS = 1000


@dataclass(frozen=True)
class Json:
    """A value that has a type of its own, where those of a query or a form are text."""

    value: Any


type Fields = list[tuple[str, str | Json | Payload]]


def checked_length(request: Request, most: int) -> int | None:
    """Refuse an upload by the length that it declares, before any of it is read. None if it is chunked."""
    if (length := int(request.headers.get("content-length", 0))) > most:
        raise _too_large(most)
    return None if "transfer-encoding" in request.headers else length


async def read(request: Request, most: int) -> bytes:
    chunks, size = [], 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > most:
            raise _too_large(most)
        chunks.append(chunk)
    return b"".join(chunks)


def query(encoded: bytes) -> Fields:
    try:
        return [*parse_qsl(encoded.decode(), True, errors="strict", max_num_fields=_MAX_FIELDS)]
    except UnicodeDecodeError:
        raise checks.invalid("Arguments must be text in UTF-8.") from None
    except ValueError:
        raise _too_many() from None


def json_object(text: bytes | str) -> Fields:
    if len(text) > TEXT_BYTES:
        raise _too_large(TEXT_BYTES)
    try:
        value = from_json(text)
    except ValueError as error:
        raise checks.invalid(f"The JSON cannot be parsed: {error}.") from None
    if not isinstance(value, dict):
        raise checks.invalid("The JSON must be an object.")
    return [(name, Json(each)) for name, each in value.items()]


def fields(body: bytes, content_type: str, pictures: list[str], whole: str | None) -> Fields:
    """`pictures` name the fields that hold one. A body that is no form is the picture `whole`, if any."""
    kind, options = parse_options_header(content_type)
    kind = kind.lower()
    if not body:
        return []
    if kind == b"multipart/form-data":
        return [part.field(pictures) for part in _parts(body, options.get(b"boundary", b""))]
    if whole:  # Whatever its type: `curl --data-binary` calls everything a form.
        return [(whole, _picture(body, content_type))]
    if kind == b"application/json" or body.startswith(b"{"):
        return json_object(body)
    if len(body) <= TEXT_BYTES and b"\0" not in body and b"=" in body:
        return query(body)
    files = f" with a file for {' and '.join(pictures)}" if pictures else ", or JSON"
    raise checks.invalid(f"The body must be a form{files}.")


@dataclass
class _Part:
    headers: list[tuple[bytearray, bytearray]] = field(default_factory=list)
    chunks: list[bytes] = field(default_factory=list)

    def field(self, pictures: list[str]) -> tuple[str, str | Payload]:
        headers = {bytes(name).lower(): value.decode("latin-1") for name, value in self.headers}
        options = parse_options_header(headers.get(b"content-disposition"))[1]
        name, data = options.get(b"name", b"").decode(errors="replace"), b"".join(self.chunks)
        try:
            text = data.decode() if len(data) <= TEXT_BYTES else None
        except UnicodeDecodeError:
            text = None
        if name not in pictures:
            return name, data if text is None else text
        if text and text.isprintable() and b"filename" not in options:
            message = f"The field {name} holds text, not a file. With curl, write -F {name}=@FILE."
            raise FacewireError(Reason.BAD_IMAGE, message)
        return name, _picture(data, headers.get(b"content-type", ""))


def _parts(body: bytes, boundary: bytes) -> list[_Part]:
    parts: list[_Part] = []
    ended: list[bool] = []

    def begin() -> None:
        if len(parts) == _MAX_FIELDS:
            raise _too_many()
        parts.append(_Part())

    callbacks: Any = {
        "on_part_begin": begin,
        "on_header_begin": lambda: parts[-1].headers.append((bytearray(), bytearray())),
        "on_header_field": lambda data, start, end: parts[-1].headers[-1][0].extend(data[start:end]),
        "on_header_value": lambda data, start, end: parts[-1].headers[-1][1].extend(data[start:end]),
        "on_part_data": lambda data, start, end: parts[-1].chunks.append(data[start:end]),
        "on_end": lambda: ended.append(True),
    }
    try:
        MultipartParser(boundary, callbacks).write(body)
    except FormParserError:
        ended.clear()
    if not ended:
        raise checks.invalid("The multipart form is malformed, cut short, or has no boundary in its type.")
    # The parser and its callbacks refer to each other, and would keep the pictures until a collection.
    taken, parts[:] = parts[:], []
    return taken


def _picture(data: bytes, content_type: str) -> Payload:
    kind, options = parse_options_header(content_type)
    if kind.lower() != RAW_TYPE.encode():
        return data
    try:
        format = cast(PixelFormat, options.get(b"format", b"bgr").decode())
        return RawImage(data, int(options[b"width"]), int(options[b"height"]), format)
    except KeyError, ValueError:
        message = f"The type of raw pixels is written {RAW_TYPE}; width=640; height=480; format=bgr."
        raise FacewireError(Reason.BAD_IMAGE, message) from None


def _too_large(most: int) -> FacewireError:
    message = f"The request is larger than the {most // 2**20} MiB that the server takes here."
    return FacewireError(Reason.TOO_LARGE, message, limit=str(most))


def _too_many() -> FacewireError:
    return checks.invalid(f"A query or a form can have at most {_MAX_FIELDS} fields.")
