"""The contract for an analyzer that may refuse a face."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from facewire.errors import Reason
from facewire.plugin.contracts import Analyzer
from facewire.types import Attribute


@dataclass(frozen=True)
class Refusal:
    """Why a face does not pass. `enroll` fails with this `reason` and `message`.

    `undecided` says that the face could not be judged, or not yet. Its visit goes on if it passes later.
    """

    reason: Reason
    message: str
    undecided: bool = False


class Gatekeeper(Analyzer):
    """In requests that name it, a face that it refuses gets no name or candidates, does not match as
    `verify`'s second picture, and is not enrolled. In video, `analyze` sees every face of every frame.
    """

    memory: int = 1
    """How many of a track's latest frames `weigh` is given, at most."""

    def weigh(self, frames: Sequence[Mapping[str, Attribute]]) -> Mapping[str, Attribute]:
        """A track's attributes, from what `analyze` said in each frame, oldest first. By default, the last.

        The frames begin anew whenever the face may have been exchanged unseen.
        """
        return frames[-1]

    @abstractmethod
    def refusal(self, attributes: Mapping[str, Attribute]) -> Refusal | None:
        """None if a face passes, given what `analyze` said of it, or in video `weigh`."""
