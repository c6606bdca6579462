"""Calls one plugin's hooks, and checks what it registers."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pluggy

from facewire.models.networks import QUALITY_NETWORKS
from facewire.plugin import (
    API_VERSION,
    Analyzer,
    Command,
    Gatekeeper,
    Network,
    Recognizer,
    Restorer,
    hookspecs,
)
from facewire.plugin.contracts import Part
from facewire.plugin_host.origins import ContractError

KINDS = {"recognizers": Recognizer, "analyzers": Analyzer, "restorers": Restorer, "commands": Command}

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")  # Names become file names and command-line words.
_ENGINE_NETWORKS = ("detector", "embedder")


def check_api(plugin: object) -> None:
    needed = getattr(plugin, "FACEWIRE_API", 1)
    if needed != API_VERSION:
        raise ContractError(f"It needs plugin API {needed!r}, and this facewire has {API_VERSION}.")


def collect(plugin: object, settings: object) -> dict[str, dict[str, Any]]:
    """All that a plugin offers, by kind and then by name."""
    manager = pluggy.PluginManager("facewire")  # One each, so that a failure leaves nothing behind.
    manager.add_hookspecs(hookspecs)
    manager.register(plugin)
    manager.check_pending()
    offered: dict[str, dict[str, Any]] = {}
    for kind in KINDS:
        hook = getattr(manager.hook, f"register_{kind}")
        if hasattr(plugin, hook.name) and not hook.get_hookimpls():
            raise ContractError(f"{hook.name} lacks the decorator @hookimpl.")
        items: list[object] = []
        hook(register=items.append, settings=settings)
        offered[kind] = {}
        for item in items:
            name = _checked(item, kind)
            if offered[kind].setdefault(name, item) is not item:
                raise ContractError(f"It registers two {kind} named {name!r}.")
    return offered


def check_networks(parts: Iterable[Part], taken: Iterable[Network]) -> None:
    """One name means one network, in any letter case: `--weights` and model repositories go by file name."""
    known: dict[str, Network | None] = dict.fromkeys(_ENGINE_NETWORKS)
    known |= {network.name.lower(): network for network in (*QUALITY_NETWORKS, *taken)}
    for network in (network for part in parts for network in part.networks):
        if known.setdefault(network.name.lower(), network) != network:
            raise ContractError(f"The network name {network.name!r} is taken.")


def _checked(item: Any, kind: str) -> str:
    """The name under which `item` is listed."""
    if not isinstance(item, KINDS[kind]):
        raise ContractError(f"register_{kind} takes {KINDS[kind].__name__} instances, not {item!r}.")
    name = _name(item)
    if isinstance(item, Command):
        if item.group not in ("train", "eval"):
            raise ContractError(f"The group of {name!r} must be 'train' or 'eval', not {item.group!r}.")
        if not isinstance(item.target, str) or not isinstance(item.help, str):
            raise ContractError(f"The command {name!r} needs strings: 'module:function', and its help.")
        return f"{item.group} {name}"
    if isinstance(item, Recognizer | Restorer) and not isinstance(getattr(item, "version", None), str | int):
        raise ContractError(f"{name!r} needs a `version`, such as '1'.")
    if isinstance(item, Gatekeeper) and not (isinstance(item.memory, int) and item.memory >= 1):
        raise ContractError(f"The `memory` of {name!r} must be a whole number of frames, from 1.")
    networks = getattr(item, "networks", None)
    if not isinstance(networks, Sequence) or not all(isinstance(each, Network) for each in networks):
        raise ContractError(f"The `networks` of {name!r} must be a list or tuple of Network objects.")
    for network in networks:
        if not isinstance(network.path, Path):
            raise ContractError(f"The path of the network {network.name!r} must be a pathlib.Path.")
        _name(network)
    hash(tuple(networks))  # The runtime keys on them, which fails if `prepare` or `samples` is unhashable.
    return name


def _name(item: object) -> str:
    name = getattr(item, "name", None)
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        rule = "up to 64 letters, digits, dots, hyphens and underscores"
        raise ContractError(f"{type(item).__name__} needs a `name` of {rule}, not {name!r}.")
    return name
