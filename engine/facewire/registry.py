"""Finds the plugins and holds what they register. One that fails is reported, and the rest go on."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import entry_points
from typing import Any, TypeVar

import pluggy

from facewire.errors import FacewireError, Reason
from facewire.plugin import Analyzer, Command, Network, Recognizer, Restorer, hookspecs
from facewire.types import PluginInfo

log = logging.getLogger(__name__)

T = TypeVar("T")

_KINDS = {"recognizers": Recognizer, "analyzers": Analyzer, "restorers": Restorer, "commands": Command}


class Registry:
    def __init__(self) -> None:
        self.recognizers: dict[str, Recognizer] = {}
        self.analyzers: dict[str, Analyzer] = {}
        self.restorers: dict[str, Restorer] = {}
        self.commands: dict[str, Command] = {}
        self.plugins: list[PluginInfo] = []
        self._manager = pluggy.PluginManager("facewire")
        self._manager.add_hookspecs(hookspecs)
        found = [(e, e.dist.name, e.dist.version) for e in entry_points(group="facewire") if e.dist]
        # Ours come first, so that no other package can take their names.
        for entry, _, version in sorted(found, key=lambda item: (item[1] != "facewire", item[0].name)):
            try:
                info = PluginInfo(entry.name, version, **self._add(entry.name, entry.load))  # type: ignore[arg-type]
            except Exception as error:
                info = PluginInfo(entry.name, version, error=f"{type(error).__name__}: {error}")
                log.warning("The plugin %r did not load: %s", info.name, info.error)
            self.plugins.append(info)

    @property
    def networks(self) -> list[Network]:
        parts = (*self.recognizers.values(), *self.analyzers.values(), *self.restorers.values())
        return [network for part in parts for network in part.networks]

    def _add(self, name: str, load: Callable[[], object]) -> dict[str, tuple[str, ...]]:
        """Take all that a plugin offers, or none of it. Returns the names of each kind."""
        plugin = load()
        self._manager.register(plugin, name)
        try:
            self._manager.check_pending()
            offered = {kind: self._offered(kind) for kind in _KINDS}
        finally:
            self._manager.unregister(plugin)
        for kind, things in offered.items():
            getattr(self, kind).update(things)
        return {kind: tuple(things) for kind, things in offered.items()}

    def _offered(self, kind: str) -> dict[str, object]:
        things: dict[str, object] = {}

        def register(thing: Any) -> None:
            if not isinstance(thing, _KINDS[kind]):
                raise TypeError(f"register_{kind} takes {_KINDS[kind].__name__} instances, not {thing!r}")
            key = f"{thing.group} {thing.name}" if isinstance(thing, Command) else thing.name  # type: ignore[attr-defined]
            if isinstance(thing, Recognizer | Restorer) and not hasattr(thing, "version"):
                raise TypeError(f"{key!r} has no version")
            if key in things or key in getattr(self, kind):
                raise ValueError(f"the name {key!r} is taken")
            things[key] = thing

        getattr(self._manager.hook, f"register_{kind}")(register=register)
        return things


def pick(things: Mapping[str, T], name: str, kind: str) -> T:
    if name not in things:
        installed = ", ".join(things) or "none"
        raise FacewireError(Reason.NOT_FOUND, f"There is no {kind} named {name!r}. Installed: {installed}.")
    return things[name]


@contextmanager
def blame(name: str) -> Iterator[None]:
    """Report an exception from a plugin's code, or a check of its answer, as that plugin's failure."""
    try:
        yield
    except FacewireError:
        raise
    except Exception as error:
        log.exception("%r failed", name)
        message = f"The plugin part {name!r} failed; the engine's log has the details."
        raise FacewireError(Reason.PLUGIN_FAILED, message, plugin=name) from error
