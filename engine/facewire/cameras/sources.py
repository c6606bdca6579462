"""What to watch, and what to call it. A camera's address may hold a password, so it is never shown."""

import itertools
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from facewire.common import checks, proxies

_NAMED = re.compile(r"([^=:/\\@?]+)=(.+)", re.DOTALL)
_URL = re.compile(r"([a-z][a-z0-9+]*)://", re.IGNORECASE)
_MAYBE_LOGIN = re.compile(r"[@?=]")
# FFmpeg's driver for attached cameras, and how it spells one.
_DRIVERS = {"darwin": ("avfoundation", "{}"), "win32": ("dshow", "video={}")}


@dataclass(frozen=True)
class Source:
    """`location` and `driver` are as FFmpeg takes them. A `live` source is a camera; any other is a file.

    A file begins at `start`, in seconds since 1970. By default, that is when it is opened.
    """

    name: str
    location: str = field(repr=False)
    live: bool
    driver: str | None = None
    start: float | None = None


def parse(arguments: Sequence[str]) -> list[Source]:
    """Each argument is `[NAME=]SOURCE`. No two sources get one name, even where file names ignore case."""
    given = [_split(argument) for argument in arguments]
    taken = [name.casefold() for name, _ in given if name]
    if len(set(taken)) < len(taken):
        raise checks.invalid("Two sources have the same name.")
    sources = []
    for name, text in given:
        source = _source(text)
        if not name:
            numbered = itertools.chain([source.name], (f"{source.name}-{n}" for n in itertools.count(2)))
            name = next(each for each in numbered if each.casefold() not in taken)
            taken.append(name.casefold())
        sources.append(replace(source, name=name))
    return sources


def _split(argument: str) -> tuple[str | None, str]:
    named = None if os.path.lexists(argument) else _NAMED.fullmatch(argument)
    return (named[1], named[2]) if named else (None, argument)


def _source(text: str) -> Source:
    if text.startswith("env:") and not os.path.lexists(text):
        variable = text.removeprefix("env:")
        if not (text := os.environ.get(variable, "").strip()):
            shown = variable if variable.isidentifier() else "named after env:"
            raise checks.invalid(f"The variable {shown} is not set.")
    if text.startswith("/dev/") and Path(text).is_char_device():
        return Source(Path(text).name, text, True, "v4l2")
    if os.path.lexists(text):
        return _file(text, Path(text).stem)
    if text.startswith("camera:"):
        driver, spelling = _DRIVERS.get(sys.platform, ("v4l2", "/dev/video{}"))
        return Source("camera", spelling.format(text.removeprefix("camera:")), True, driver)
    if text.startswith("file://"):
        path = url2pathname(text.removeprefix("file://"))
        return _file(path, Path(path).stem)
    if url := _URL.match(text):
        name = _host(text) or "camera"
        proxies.exempt(text)  # Now, because changing a variable is not safe once FFmpeg's threads run.
        return Source(name, url[0].lower() + text[url.end() :], True)
    # There is no such file, so this may be a mistyped URL.
    return _file(text, "source" if _MAYBE_LOGIN.search(text) else Path(text).name)


def _file(path: str, name: str) -> Source:
    """FFmpeg would take what comes before a colon in a relative path for a protocol."""
    return Source(name or "source", str(Path(path).absolute()), False)


def _host(url: str) -> str | None:
    """Only the host is safe to show: some cameras take their password in the path."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        raise checks.invalid(
            "A camera's URL is malformed. In a password, write / ? # [ ] as %2F %3F %23 %5B %5D."
        ) from None
    # With an @ further on, what looks like the host may be part of a password.
    sure = parts.hostname and url.count("@") == parts.netloc.count("@")
    return re.sub(r"[^\w.-]", "-", parts.hostname or "") if sure else None
