"""The hooks that a plugin may implement. Each calls `register` once for each thing that it offers."""

from collections.abc import Callable

import pluggy

from facewire.plugin.contracts import Analyzer, Command, Recognizer, Restorer

hookspec = pluggy.HookspecMarker("facewire")
hookimpl = pluggy.HookimplMarker("facewire")


@hookspec
def register_recognizers(register: Callable[[Recognizer], None]) -> None:
    """Offer ways to turn faces into vectors."""


@hookspec
def register_analyzers(register: Callable[[Analyzer], None]) -> None:
    """Offer attributes that a request can ask for."""


@hookspec
def register_restorers(register: Callable[[Restorer], None]) -> None:
    """Offer ways to improve a crop before it is embedded."""


@hookspec
def register_commands(register: Callable[[Command], None]) -> None:
    """Offer recipes for `facewire train` and protocols for `facewire eval`."""
