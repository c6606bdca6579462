"""The `plain` recognizer, registered like any other plugin: the embedder's vectors as they are."""

from collections.abc import Callable, Mapping
from pathlib import Path

from facewire.models.reference import DATA
from facewire.models.sources import SFACE
from facewire.plugin import Faces, Recognizer, hookimpl
from facewire.types import Floats


class Plain(Recognizer):
    name = "plain"
    version = "1"
    calibrations: Mapping[str, Path] = {SFACE.sha256: DATA / "sface-plain.json"}

    def encode(self, faces: Faces) -> Floats:
        return faces.embeddings


@hookimpl
def register_recognizers(register: Callable[[Recognizer], None]) -> None:
    register(Plain())
