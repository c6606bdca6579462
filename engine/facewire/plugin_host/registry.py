"""Finds the plugins and holds what they register. One that fails is reported, and the rest go on."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from facewire.common import checks
from facewire.common.environment import Environment
from facewire.errors import FacewireError, Reason
from facewire.plugin import Analyzer, Command, Network, Recognizer, Restorer
from facewire.plugin.contracts import Part
from facewire.plugin_host import registration
from facewire.plugin_host.origins import ContractError, Origin, origin, set_origin
from facewire.plugin_host.selection import Selection, SelectionError, fingerprinted
from facewire.plugin_host.watchdog import Allowance, Guard, Overrun, Watchdog
from facewire.types import PluginInfo

log = logging.getLogger(__name__)


class Registry:
    def __init__(self, selection: Selection | None = None, watchdog: Watchdog | None = None) -> None:
        self.watchdog = watchdog or Watchdog(Environment.read().plugin_timeout)
        self.recognizers: dict[str, Recognizer] = {}
        self.analyzers: dict[str, Analyzer] = {}
        self.restorers: dict[str, Restorer] = {}
        self.commands: dict[str, Command] = {}
        self.plugins: list[PluginInfo] = []
        self._selection = selection or Selection()
        found = [(e, e.dist.name, e.dist.version) for e in entry_points(group="facewire") if e.dist]
        # Ours come first, so that no other package can take their names.
        found.sort(key=lambda item: (item[1] != "facewire", item[0].name, item[1]))
        self._selection.check([entry.name for entry, *_ in found])
        for entry, package, version in found:
            if self._selection.wants(entry.name):
                self.plugins.append(self._load(entry, version, built_in=package == "facewire"))

    @property
    def networks(self) -> list[Network]:
        parts = (*self.recognizers.values(), *self.analyzers.values(), *self.restorers.values())
        return [_guarded(network, origin(part).guard) for part in parts for network in part.networks]

    def pick_analyzers(self, names: Sequence[str]) -> list[Analyzer]:
        """Each once, whether it is asked for by its name or by an alias."""
        meant = dict.fromkeys(name if name in self.analyzers else self._aliased(name) for name in names)
        return [pick(self.analyzers, name, "analyzer") for name in meant]

    def _aliased(self, alias: str) -> str:
        return next((name for name, each in self.analyzers.items() if alias in each.aliases), alias)

    def _load(self, entry: EntryPoint, version: str, built_in: bool) -> PluginInfo:
        try:
            return PluginInfo(entry.name, version, **self._add(entry, built_in))
        except KeyboardInterrupt:
            raise
        except SelectionError as error:
            raise checks.invalid(str(error)) from None
        except BaseException as error:  # A module may call `sys.exit` when it misses something.
            why = (
                str(error)
                if isinstance(error, ContractError | Overrun)
                else f"{type(error).__name__}: {error}"
            )
            log.warning("The plugin %r did not load: %s", entry.name, why)
            log.debug("Its traceback:", exc_info=True)
            return PluginInfo(entry.name, version, error=why.encode(errors="replace").decode())

    def _add(self, entry: EntryPoint, built_in: bool) -> dict[str, Any]:
        """Take all that a plugin offers, or none of it. Returns the names of each kind."""
        if any(other.name == entry.name for other in self.plugins):
            raise ContractError(f"The plugin name {entry.name!r} is taken, so {entry.value} was left out.")
        guard, collect = None if built_in else Guard(entry.name, self.watchdog), partial(self._collect, entry)
        settings, offered = guard.run(collect, entry.name, Allowance.SETUP) if guard else collect()
        source = Origin(entry.name, built_in, *fingerprinted(settings), guard)
        for kind, registered in offered.items():
            if taken := registered.keys() & getattr(self, kind).keys():
                raise ContractError(f"The {kind.removesuffix('s')} name {min(taken)!r} is taken.")
        parts = [
            thing
            for registered in offered.values()
            for thing in registered.values()
            if isinstance(thing, Part)
        ]
        registration.check_networks(parts, self.networks)
        for part in parts:
            set_origin(part, source)
        if guard:
            self.watchdog.guards[entry.name] = guard
        for kind, registered in offered.items():
            getattr(self, kind).update(registered)
        return {kind: tuple(registered) for kind, registered in offered.items()}

    def _collect(self, entry: EntryPoint) -> tuple[Any, dict[str, dict[str, Any]]]:
        """The plugin's settings, and what it offers. All of its code that runs at the start runs here."""
        plugin = entry.load()
        registration.check_api(plugin)
        settings = self._selection.settings(entry.name, getattr(plugin, "Settings", None))
        return settings, registration.collect(plugin, settings)


class _Guarded:
    """A network's `prepare` or `samples`. It equals the function, so the network stays the one declared."""

    def __init__(self, function: Callable[..., Any], network: str, guard: Guard) -> None:
        self.unguarded, self._network, self._guard = function, network, guard

    def __call__(self, *arguments: object) -> Any:
        try:
            return self._guard.run(partial(self.unguarded, *arguments), self._network, Allowance.SETUP)
        except Overrun as error:  # Reported like any other reason why the network cannot be loaded.
            raise TimeoutError(error.message) from None

    def __eq__(self, other: object) -> bool:
        return bool(self.unguarded == getattr(other, "unguarded", other))

    def __hash__(self) -> int:
        return hash(self.unguarded)


def _guarded(network: Network, guard: Guard | None) -> Network:
    if guard is None:
        return network
    prepare, samples = (f and _Guarded(f, network.name, guard) for f in (network.prepare, network.samples))
    return replace(network, prepare=prepare, samples=samples)


def pick[T](registered: Mapping[str, T], name: str, kind: str) -> T:
    if name not in registered:
        installed = ", ".join(registered) or "none"
        raise FacewireError(Reason.NOT_FOUND, f"There is no {kind} named {name!r}. Installed: {installed}.")
    return registered[name]
