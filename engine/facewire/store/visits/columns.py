"""How a visit is written in a row, and read from one."""

import json
import re
import secrets
import time
from datetime import UTC, datetime, timedelta

from facewire.errors import FacewireError, Reason
from facewire.store.database import Row
from facewire.types import Attribute, Visit, jsonable

VISIT = "v.id, source, p.name, visitor, arrived, departed, score, attributes, lease"
"""The columns that `visit` takes, from `visits v` and `WITH_PERSON`."""
WITH_PERSON = "LEFT JOIN people p ON p.key = v.person"

SECOND = 10**6
_EPOCH = datetime.fromtimestamp(0, UTC)


def now() -> int:
    return time.time_ns() // 1000


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def moment(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)


def new_visitor() -> int:
    return secrets.randbits(63)


def visitor_id(number: int | None) -> str | None:
    return None if number is None else f"{number:016x}"


def is_visitor(text: str) -> bool:
    return bool(re.fullmatch("[0-7][0-9a-f]{15}", text))


def visitor_number(visitor: str | None) -> int | None:
    return None if visitor is None else int(visitor, 16)


def sought_visitor(text: str) -> int:
    """Of a caller's text. One that is no visitor's id matches no row."""
    return int(text, 16) if is_visitor(text) else -1


def attributes_text(attributes: dict[str, Attribute]) -> str:
    return json.dumps(jsonable(attributes))


def visit(row: Row) -> Visit:
    id, source, person, visitor, arrived, left, score, attributes, lease = row
    said = {
        name: Attribute(**fields | {"vector": tuple(fields["vector"])})
        for name, fields in json.loads(attributes).items()
    }
    ongoing = lease is not None and lease > now()
    return Visit(id, source, person, visitor_id(visitor), moment(arrived), moment(left), score, said, ongoing)


def no_visit(id: str) -> FacewireError:
    return FacewireError(Reason.NOT_FOUND, f"There is no visit with the id {id!r}.", visit=id)
