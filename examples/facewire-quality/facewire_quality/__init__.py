"""Says whether a face is sharp and well lit, so that a program can ask for a better picture."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from facewire.plugin import Analyzer, Attribute, Faces, Network, hookimpl

FACEWIRE_API = 1

NETWORK = Network("quality", Path(__file__).with_name("quality.onnx"))


@dataclass(frozen=True)
class Settings:
    min_sharpness: float = 0.15
    min_exposure: float = 0.7

    def __post_init__(self) -> None:
        if not 0 <= self.min_exposure <= 1:
            raise ValueError("min_exposure must be from 0 to 1")


class Quality(Analyzer):
    name = "quality"
    networks = (NETWORK,)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def analyze(self, faces: Faces) -> list[dict[str, Attribute]]:
        middles = faces.crops(64, margin=-0.2)  # Eyes to mouth, with no hair or background.
        return [self._judge(*measures) for measures in zip(*faces.run(NETWORK, middles), strict=True)]

    def _judge(self, sharpness: float, crushed: float, burnt: float) -> dict[str, Attribute]:
        exposure = 1 - crushed - burnt
        if exposure < self._settings.min_exposure:
            verdict = "dark" if crushed > burnt else "bright"
        else:
            verdict = "blurred" if sharpness < self._settings.min_sharpness else "good"
        return {
            "quality": Attribute(label=verdict),
            "sharpness": Attribute(value=sharpness),
            "exposure": Attribute(value=exposure),
        }


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None], settings: Settings) -> None:
    register(Quality(settings))
