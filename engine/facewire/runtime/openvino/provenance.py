"""Tells whether a network's `prepare` and `samples` have changed, as a rule without calling them."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from facewire.common import files
from facewire.plugin import Network

_MOST_READ = 2**20  # Bytes. A larger file goes by its size and time.


def digest(network: Network) -> str:
    parts: list[object] = []
    if network.prepare:
        parts.append(_source(network.prepare) or hashlib.sha256(network.onnx()).hexdigest())
    if network.samples:
        parts.append(_source(network.samples) or hashlib.sha256(network.samples().tobytes()).hexdigest())
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _source(function: Callable[..., object]) -> list[object] | None:
    """A function's name and its package's files. None if it may hold more, such as a setting."""
    function = getattr(function, "unguarded", function)  # An outside plugin's is under the watchdog.
    if isinstance(function, partial) and function.func.__module__.startswith("facewire."):
        return [_source(function.func), function.args, function.keywords]  # Ours are given only manifests.
    if not inspect.isfunction(function) or function.__closure__ or "<locals>" in function.__qualname__:
        return None
    name = function.__module__
    # The rest of facewire goes by its version.
    home = sys.modules.get(name if name.startswith("facewire.") else name.partition(".")[0])
    if folders := getattr(home, "__path__", None):
        paths = [path for folder in folders for path in sorted(Path(folder).rglob("*"))]
    else:
        paths = [Path(function.__code__.co_filename)]
    marks = [(path.name, _mark(path)) for path in paths if "__pycache__" not in path.parts and path.is_file()]
    return [name, function.__qualname__, function.__code__.co_firstlineno, marks] if marks else None


def _mark(path: Path) -> object:
    status = path.stat()
    return files.sha256(path) if status.st_size <= _MOST_READ else (status.st_size, status.st_mtime_ns)
