"""The hooks that a plugin may implement. Each calls `register` once for each thing that it offers.

`settings` is an instance of the plugin's own `Settings` dataclass, or None. A hook may leave it out.
"""

from collections.abc import Callable
from typing import Any

import pluggy

from facewire.plugin.contracts import Analyzer, Command, Recognizer, Restorer

API_VERSION = 1
"""It rises only with a change that would break plugins. Each states its own as `FACEWIRE_API`."""

hookspec = pluggy.HookspecMarker("facewire")
hookimpl = pluggy.HookimplMarker("facewire")


@hookspec
def register_recognizers(register: Callable[[Recognizer], None], settings: Any) -> None:
    """Offer ways to turn faces into vectors."""


@hookspec
def register_analyzers(register: Callable[[Analyzer], None], settings: Any) -> None:
    """Offer attributes that a request can ask for, and gatekeepers, which may also refuse a face."""


@hookspec
def register_restorers(register: Callable[[Restorer], None], settings: Any) -> None:
    """Offer ways to improve a crop before it is embedded."""


@hookspec
def register_commands(register: Callable[[Command], None], settings: Any) -> None:
    """Offer recipes for `facewire train` and protocols for `facewire eval`."""
