"""The `liveness` plugin."""

from collections.abc import Callable
from dataclasses import dataclass

from facewire.plugin import Analyzer, hookimpl
from facewire_liveness.gatekeeper import Liveness

_MOST_STRICTNESS = 10


@dataclass(frozen=True)
class Settings:
    strictness: float = 0
    """Taken off each face's log-odds of being live. Above 0, fewer attacks pass, and fewer people."""

    def __post_init__(self) -> None:
        if not abs(self.strictness) <= _MOST_STRICTNESS:
            raise ValueError(f"strictness must be from -{_MOST_STRICTNESS} to {_MOST_STRICTNESS}.")


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None], settings: Settings) -> None:
    register(Liveness(settings.strictness))
