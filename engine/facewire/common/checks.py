"""Argument checks, made before anything is sent or stored."""

import math
import numbers
import re
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice

from facewire import settings
from facewire.errors import FacewireError, Reason

MAX_DATE = 1e11
"""Seconds since 1970. A number beyond it is more likely in milliseconds."""

_MAX_DAYS = 36_500
_MAX_TIMEOUT = 10**8  # Three years. A deadline that overflows gRPC's clock would be in the past.

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def invalid(message: str) -> FacewireError:
    return FacewireError(Reason.INVALID_ARGUMENT, message)


def name(value: object, what: str) -> str:
    short = isinstance(value, str) and len(value) <= settings.MAX_NAME_LENGTH
    if not short or not (text := _text(value, f"The {what}'s name")).strip() or _CONTROL.search(text):
        raise invalid(
            f"The {what}'s name must be a string of 1 to {settings.MAX_NAME_LENGTH} characters, "
            "not all of them spaces, with no control characters."
        )
    return text


def optional_name(value: object, what: str) -> str | None:
    return None if value is None else name(value, what)


def names(values: object, what: str, most: int = settings.MAX_NAMES) -> tuple[str, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise invalid(f"Give a list of {what} names.")
    given = list(islice(values, most + 1))
    if len(given) > most:
        raise invalid(f"Give at most {most} {what} names.")
    return tuple(dict.fromkeys(name(value, what) for value in given))


def collection_and_person(collection: str, person: str) -> tuple[str, str]:
    return name(collection, "collection"), name(person, "person")


def labels(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise invalid("Labels must map strings to strings.")
    checked, size = {}, 0
    for key, text in value.items():
        checked[name(key, "label")] = _text(text, "A label's value")
        size += len((key + text).encode())
        if len(checked) > settings.MAX_LABELS or size > settings.MAX_LABEL_BYTES:
            limit = f"{settings.MAX_LABELS} labels, of {settings.MAX_LABEL_BYTES // 2**10} KiB in all"
            raise FacewireError(Reason.TOO_LARGE, f"A person can have at most {limit}.")
    return checked


def label_changes(value: object) -> dict[str, str | None]:
    """Labels, of which those that are None are to be removed."""
    if not isinstance(value, Mapping):
        raise invalid("Labels must map strings to strings, or to None.")
    removed = names((key for key, text in value.items() if text is None), "label")
    return {
        **dict.fromkeys(removed),
        **labels({key: text for key, text in value.items() if text is not None}),
    }


def rate(value: object) -> float:
    if not 0 < (number := _number(value)) < 1:
        raise invalid("false_match_rate must be a number above 0 and below 1.")
    return number


def confidence(value: object) -> float | None:
    if value is not None and not 0 < _number(value) <= 1:
        raise invalid("min_confidence must be a number above 0 and up to 1, or None.")
    return None if value is None else _number(value)


def box(value: object) -> tuple[int, int, int, int]:
    """In whole pixels, cut off at the picture's top and left edges."""
    given = [*map(_number, islice(value, 5))] if isinstance(value, Iterable) else []
    if len(given) == 4 and all(abs(number) <= 2 * settings.MAX_SIDE for number in given):
        x, y, width, height = given
        left, top, right, bottom = (max(round(edge), 0) for edge in (x, y, x + width, y + height))
        if right > left and bottom > top:
            return left, top, right - left, bottom - top
    raise invalid("A box must be x, y, width and height in pixels, with some area in the picture.")


def candidates(value: object) -> int:
    if not isinstance(value, numbers.Integral) or not 0 <= int(value) <= settings.MAX_CANDIDATES:
        raise invalid(f"max_candidates must be an integer from 0 to {settings.MAX_CANDIDATES}.")
    return int(value)


def timeout(value: object) -> float | None:
    if value is None:
        return None
    if not (seconds := _number(value)) > 0:
        raise invalid("timeout must be a number of seconds above 0, or None.")
    return min(seconds, _MAX_TIMEOUT)


def timestamp(value: object) -> float | None:
    if value is not None and not isinstance(value, numbers.Real):
        raise invalid(f"A frame's timestamp must be a number of seconds, not a {type(value).__name__}.")
    return None if value is None else _number(value)


def moment(value: object, what: str) -> datetime | None:
    """In UTC."""
    if value is None:
        return None
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, datetime):
            return value.astimezone(UTC)
        if abs(seconds := _number(value)) < MAX_DATE:
            return datetime.fromtimestamp(seconds, UTC)
    raise invalid(f"{what} must be a datetime, or a number of seconds since 1970.")


def linger(value: object) -> float:
    if not (seconds := _number(value)) >= 0:
        raise invalid("linger must be a number of seconds, from 0 up.")
    return seconds


def keep_days(value: object) -> float:
    if not 0 < (days := _number(value)) <= _MAX_DAYS:
        raise invalid(f"The days to keep visits for must be a number above 0 and up to {_MAX_DAYS}.")
    return days


def flag(value: object, what: str) -> bool:
    if not isinstance(value, Hashable) or value not in (True, False):
        raise invalid(f"{what} must be True or False.")
    return bool(value)


def api_key(value: str) -> str:
    if not re.fullmatch(r"[!-~]+", _text(value, "An API key")):
        raise invalid("An API key must be printable ASCII, with no spaces or line ends.")
    return value


def _number(value: object) -> float:
    """NaN, which is in no range, for whatever a float cannot hold."""
    try:
        return float(value) if isinstance(value, numbers.Real) else math.nan
    except OverflowError:
        return math.nan


def _text(value: object, what: str) -> str:
    if not isinstance(value, str) or _SURROGATE.search(value):
        raise invalid(f"{what} must be a string of valid Unicode.")
    return value
