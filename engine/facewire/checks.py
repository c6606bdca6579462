"""Argument checks, made before anything is sent or stored."""

from __future__ import annotations

import numbers
import re
from collections.abc import Iterable, Mapping

from facewire import settings
from facewire.errors import FacewireError, Reason

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def invalid(message: str) -> FacewireError:
    return FacewireError(Reason.INVALID_ARGUMENT, message)


def name(value: object, what: str) -> str:
    text = _text(value, f"The {what}'s name")
    if not text.strip() or len(text) > settings.MAX_NAME_LENGTH or _CONTROL.search(text):
        raise invalid(
            f"The {what}'s name must have 1 to {settings.MAX_NAME_LENGTH} characters, "
            "not all of them spaces, and no control characters."
        )
    return text


def optional_name(value: object, what: str) -> str | None:
    return None if value is None else name(value, what)


def names(values: object, what: str) -> tuple[str, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise invalid(f"Give a list of {what} names.")
    return tuple(dict.fromkeys(name(value, what) for value in values))


def whose(collection: str, person: str) -> tuple[str, str]:
    return name(collection, "collection"), name(person, "person")


def labels(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise invalid("Labels must map strings to strings.")
    checked = {name(key, "label"): _text(text, "A label's value") for key, text in value.items()}
    size = sum(len((key + text).encode()) for key, text in checked.items())
    if len(checked) > settings.MAX_LABELS or size > settings.MAX_LABEL_BYTES:
        limit = f"{settings.MAX_LABELS} labels, of {settings.MAX_LABEL_BYTES // 2**10} KiB in all"
        raise FacewireError(Reason.TOO_LARGE, f"A person can have at most {limit}.")
    return checked


def rate(value: object) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise invalid(f"false_match_rate must be above 0 and below 1, not {value!r}.")
    return float(value)


def candidates(value: object) -> int:
    if not isinstance(value, numbers.Integral) or not 0 <= int(value) <= settings.MAX_CANDIDATES:
        raise invalid(f"max_candidates must be from 0 to {settings.MAX_CANDIDATES}, not {value!r}.")
    return int(value)


def timestamp(value: object) -> float | None:
    if value is not None and not isinstance(value, numbers.Real):
        raise invalid(f"A frame's timestamp must be a number of seconds, not a {type(value).__name__}.")
    return None if value is None else float(value)


def flag(value: object, what: str) -> bool:
    if value not in (True, False):
        raise invalid(f"{what} must be True or False, not {value!r}.")
    return bool(value)


def api_key(value: str) -> str:
    if not re.fullmatch(r"[!-~]+", value):
        raise invalid("An API key must be printable ASCII, with no spaces or line ends.")
    return value


def _text(value: object, what: str) -> str:
    if not isinstance(value, str) or _SURROGATE.search(value):
        raise invalid(f"{what} must be a string of valid Unicode.")
    return value
