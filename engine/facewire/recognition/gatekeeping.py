"""What a request's gatekeepers make of each face: of one picture, or of a track's frames together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from facewire.errors import FacewireError
from facewire.plugin import Analyzer, Faces, Gatekeeper, Refusal
from facewire.plugin_host import calls
from facewire.plugin_host.origins import origin
from facewire.types import Attribute

type Evidence = Mapping[str, Mapping[str, Attribute]]
"""What each gatekeeper, by name, said of one face in one frame."""

type Standing = Literal["passed", "undecided", "refused"]


@dataclass(frozen=True, slots=True)
class Verdict:
    """The gatekeepers' attributes for a face, and the refusal of each that does not pass it, by plugin."""

    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    refusals: Sequence[tuple[str, Refusal]] = ()

    @property
    def standing(self) -> Standing:
        if not self.refusals:
            return "passed"
        return "undecided" if all(refusal.undecided for _, refusal in self.refusals) else "refused"


PASSED = Verdict()


class Gatekeepers:
    """Those among a request's analyzers, apart from the `others`. It is false if there are none."""

    def __init__(self, analyzers: Sequence[Analyzer]) -> None:
        self._keepers = [each for each in analyzers if isinstance(each, Gatekeeper)]
        self.others = [each for each in analyzers if not isinstance(each, Gatekeeper)]

    def __bool__(self) -> bool:
        return bool(self._keepers)

    @property
    def memory(self) -> int:
        return max(keeper.memory for keeper in self._keepers)

    def examine(self, faces: Faces) -> list[Evidence]:
        said = {keeper.name: calls.attributes([keeper], faces) for keeper in self._keepers if len(faces)}
        return [{name: rows[i] for name, rows in said.items()} for i in range(len(faces))]

    def judge(self, faces: Faces, given: Sequence[Mapping[str, Attribute]]) -> list[Verdict]:
        """The faces of one picture. `given` is what the other analyzers said of each."""
        return self._verdicts([[each] for each in self.examine(faces)], given, video=False)

    def admit(self, face: Faces) -> None:
        """Run all the analyzers on one face, and raise the first refusal."""
        (verdict,) = self.judge(face, calls.attributes(self.others, face))
        for plugin, refusal in verdict.refusals:
            raise FacewireError(refusal.reason, refusal.message, plugin=plugin)

    def weigh(
        self, tracks: Sequence[Sequence[Evidence]], given: Sequence[Mapping[str, Attribute]]
    ) -> list[Verdict]:
        """The tracks of one frame, each given by its latest evidence, oldest first."""
        return self._verdicts(tracks, given, video=True)

    def _verdicts(
        self, tracks: Sequence[Sequence[Evidence]], given: Sequence[Mapping[str, Attribute]], video: bool
    ) -> list[Verdict]:
        verdicts = [PASSED] * len(tracks)
        for keeper in self._keepers if tracks else ():
            frames = [[each[keeper.name] for each in track[-keeper.memory :]] for track in tracks]
            taken = {name for said in (*given, *(each.attributes for each in verdicts)) for name in said}
            rulings, plugin = calls.rulings(keeper, frames, video, taken), origin(keeper).plugin
            verdicts = [
                Verdict({**so_far.attributes, **said}, [*so_far.refusals, *([(plugin, no)] if no else [])])
                for so_far, (said, no) in zip(verdicts, rulings, strict=True)
            ]
        return verdicts
