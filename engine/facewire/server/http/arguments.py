"""A method's arguments, taken from a request's fields. Their names, types and defaults are its own."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from operator import or_
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, PlainValidator, ValidationError, WithJsonSchema, create_model
from pydantic_core import from_json

from facewire.common import checks
from facewire.server.http.bodies import Fields, Json
from facewire.types import Image, RawImage


def _uploaded(value: object) -> object:
    """To the engine, a string would be a path on the server."""
    if not isinstance(value, bytes | RawImage):
        raise ValueError("it must be uploaded as a file")
    return value


_Picture = Annotated[Any, PlainValidator(_uploaded), WithJsonSchema({"type": "string", "format": "binary"})]
_CONTAINERS: dict[Any, Any] = {Iterable: list, Sequence: list, Mapping: dict}


class Arguments:
    """Those of `method`, less those in `without`, and `more`, each of which is given by its default."""

    def __init__(self, method: Callable[..., Any], without: tuple[str, ...] = (), **more: object) -> None:
        hints = get_type_hints(method, include_extras=True)
        declared: dict[str, Any] = {
            name: (_as_sent(hints[name]), ... if each.default is each.empty else each.default)
            for name, each in inspect.signature(method).parameters.items()
            if name not in ("self", *without)
        } | {name: (type(default), default) for name, default in more.items()}
        self.model = create_model(method.__name__, __config__=ConfigDict(defer_build=True), **declared)
        self._kinds = {name: [*_alternatives(hint)] for name, (hint, _) in declared.items()}
        self.pictures = [name for name, kinds in self._kinds.items() if _Picture in kinds]
        self.required_pictures = [name for name in self.pictures if declared[name][1] is ...]

    def parse(self, fields: Fields) -> dict[str, Any]:
        """A name that is unknown is refused: `forget` with a misspelt `face` would erase the person."""
        given: dict[str, list[Any]] = {}
        for name, value in fields:
            if name not in self._kinds:
                known = f"The arguments are {', '.join(self._kinds)}." if self._kinds else "There are none."
                raise checks.invalid(f"There is no argument {name[:64]!r}. {known}")
            given.setdefault(name, []).append(value)
        try:
            return dict(self.model(**{name: self._value(name, values) for name, values in given.items()}))
        except ValidationError as error:
            fault = error.errors()[0]
        name = str(fault["loc"][0])
        if fault["type"] != "missing" or name in given:
            raise checks.invalid(f"{name} is wrong. {fault['msg'].replace('Value error, i', 'I')}.")
        how = f" Send the picture as the form field {name}." if name in self.pictures else ""
        raise checks.invalid(f"{name} is required.{how}")

    def _value(self, name: str, values: list[Any]) -> Any:
        """In text, a list is repeated or separated by commas, and a mapping is JSON."""
        kinds = {get_origin(kind) for kind in self._kinds[name]}
        if kinds & {list, tuple} and all(isinstance(value, str) for value in values):
            items = [item for value in values if value for item in value.split(",")]
            return items[0] if len(items) == 1 and list not in kinds else items
        if len(values) > 1:
            raise checks.invalid(f"{name} is given more than once.")
        (value,) = values
        if dict in kinds and isinstance(value, str):
            with suppress(ValueError):
                return from_json(value)
        return value.value if isinstance(value, Json) else value


def _as_sent(hint: Any) -> Any:
    """A picture is an upload, and a container one that JSON has."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Union:
        return reduce(or_, map(_as_sent, parts))
    if origin in _CONTAINERS:
        return _CONTAINERS[origin][*map(_as_sent, parts)]
    return _Picture if hint is Image else hint


def _alternatives(hint: Any) -> Iterator[Any]:
    yield from get_args(hint) if get_origin(hint) is Union else [hint]
