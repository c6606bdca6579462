"""The loaded models and plugins, and the first steps of a photo: decode and detect."""

import threading
from collections.abc import Sequence

from facewire.detection.detections import whole_picture
from facewire.detection.detector import Detector
from facewire.imaging import decoding
from facewire.models.networks import QUALITY_NETWORKS
from facewire.models.sources import Models
from facewire.models.weights import Weights
from facewire.plugin import Analyzer, Restorer
from facewire.plugin_host.origins import blame, origin, wait_for_room
from facewire.plugin_host.registry import Registry, pick
from facewire.recognition.embedder import Embedder
from facewire.recognition.encoder import Encoder
from facewire.recognition.faces import FrameFaces
from facewire.runtime import Runtime
from facewire.settings import DEFAULT_RECOGNIZER
from facewire.types import Payload


def applied_restorers(registry: Registry, named: Sequence[str]) -> list[Restorer]:
    own = [name for name, restorer in registry.restorers.items() if origin(restorer).built_in]
    return [pick(registry.restorers, name, "restorer") for name in dict.fromkeys([*own, *named])]


class Pipeline:
    def __init__(
        self, runtime: Runtime, models: Models, weights: Weights, registry: Registry, restorers: Sequence[str]
    ) -> None:
        chosen = applied_restorers(registry, restorers)
        self.detector = Detector(runtime, models.detector)
        self.embedder = Embedder(runtime, models, weights, chosen, self.detector)
        self.registry = registry
        self._encoders: dict[str, Encoder] = {}
        self._adapting = {name: threading.Lock() for name in registry.recognizers}
        runtime.expect(weights.networks(models))
        restoring = (network for part in chosen for network in part.networks)
        for network in (models.detector, models.embedder, *QUALITY_NETWORKS, *restoring):
            runtime.load(weights.network(network))

    def encoder(self, recognizer: str | None) -> Encoder:
        name = recognizer or DEFAULT_RECOGNIZER
        if name not in self._encoders:
            chosen = pick(self.registry.recognizers, name, "recognizer")
            blocking = self.registry.watchdog.blocking
            with blocking(), self._adapting[name], blame(chosen):
                self._encoders[name] = self._encoders.get(name) or Encoder(chosen, self.embedder, blocking)
        return self._encoders[name]

    def analyzers(self, names: Sequence[str]) -> list[Analyzer]:
        return self.registry.pick_analyzers(names)

    def wait_for_plugins(self, analyzers: Sequence[Analyzer], recognizer: str | None, embeds: bool) -> None:
        """May defer the caller's attempt, so that a slow or hung plugin holds up only its own calls."""
        if self.registry.watchdog.guards:
            chosen = pick(self.registry.recognizers, recognizer or DEFAULT_RECOGNIZER, "recognizer")
            for part in (*analyzers, *((chosen, *self.embedder.restorers) if embeds else ())):
                wait_for_room(part)

    def find(self, image: Payload, aligned: bool, min_confidence: float | None = None) -> FrameFaces:
        picture = decoding.decode(image)
        found = [whole_picture(picture)] if aligned else self.detector(picture, min_confidence)
        return FrameFaces(self.embedder, picture, found, aligned)
