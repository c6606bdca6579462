"""What a watcher reports. A `time` is in seconds: into a file, or for a camera since 1970."""

from dataclasses import dataclass
from typing import Literal

from facewire.errors import FacewireError
from facewire.types import Attribute, Box, Cause, EventKind

type WatchCause = Cause | Literal["failed"]
type SourceState = Literal["watching", "lost", "skipped", "ended", "stopped", "failed"]


@dataclass(frozen=True)
class VisitEvent:
    """A step in one `visit`, which counts a source's from 1. `duration` counts from the arrival."""

    event: EventKind
    time: float
    visit: int
    person: str | None
    labels: dict[str, str]
    box: Box
    attributes: dict[str, Attribute]
    duration: float
    cause: WatchCause | None = None


@dataclass(frozen=True)
class SourceEvent:
    """A change in a source's state. `frames` counts those analysed so far."""

    event: SourceState
    time: float
    frames: int
    error: FacewireError | None = None


type Event = VisitEvent | SourceEvent
