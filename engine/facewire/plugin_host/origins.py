"""Which plugin a part came from, and `invoke`, the one way into its code."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from facewire.errors import FacewireError, Reason
from facewire.plugin.contracts import Part
from facewire.plugin_host.watchdog import Allowance, Guard
from facewire.runtime import Outage

log = logging.getLogger(__name__)


_KEY = "_facewire_origin"


@dataclass(frozen=True)
class Origin:
    plugin: str
    built_in: bool = False
    settings: tuple[str, ...] = ()
    """Those of the plugin's settings that may change vectors, as they go into a fingerprint."""
    default_settings: bool = True
    """Whether all of those have their defaults, so that the calibrations which it ships hold."""
    guard: Guard | None = None
    """None for facewire's own plugins, which run on the caller's thread like the rest of the engine."""


class ContractError(Exception):
    """A plugin broke its contract. The message is facewire's own, so callers may see it."""


def set_origin(part: Part, source: Origin) -> None:
    vars(part)[_KEY] = source  # Not `setattr`, which a frozen dataclass refuses.


def origin(part: Part) -> Origin:
    return vars(part).get(_KEY) or Origin(part.name)


def invoke[T](part: Part, code: Callable[[], T], allowance: Allowance = Allowance.CALL) -> T:
    """Run a part's code, and the checks of its answer, within its time and under its plugin's name."""
    guard = origin(part).guard
    with blame(part):
        return guard.run(code, part.name, allowance) if guard else code()


def wait_for_room(part: Part) -> None:
    """Call it before a picture is decoded, since it may defer the caller's attempt."""
    if guard := origin(part).guard:
        guard.wait_for_room()


@contextmanager
def blame(part: Part) -> Iterator[None]:
    """Report an exception from a plugin's code, or a check of its answer, as that plugin's failure."""
    try:
        yield
    except KeyboardInterrupt, Outage:
        raise
    except BaseException as error:
        plugin = origin(part).plugin
        if isinstance(error, FacewireError) and _is_sendable(error):
            error.metadata.setdefault("plugin", plugin)
            raise
        who = f"The plugin {plugin!r} failed" + (f" in {part.name!r}" if part.name != plugin else "")
        if isinstance(error, ContractError):
            message = f"{who}: {error}"
            log.error("%s", message)
        else:
            message = f"{who}; the engine's log has the details."
            log.exception("%s", who)
        raise FacewireError(Reason.PLUGIN_FAILED, message, plugin=plugin, part=part.name) from error


def _is_sendable(error: FacewireError) -> bool:
    """A plugin may raise a `FacewireError` of its own, but only one that the wire can carry."""
    texts = error.message, *error.metadata.values()
    return error.reason in list(Reason) and all(isinstance(text, str) for text in texts)
