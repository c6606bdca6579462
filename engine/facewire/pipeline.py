"""One frame: decode, detect, then whatever recognizers and analyzers are asked for."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence

from facewire import detect, images
from facewire.embed import Embedder, Encoder, FrameFaces
from facewire.models.sources import Models
from facewire.models.weights import Weights
from facewire.plugin import Analyzer, Attribute
from facewire.registry import Registry, blame, pick
from facewire.runtime import Runtime
from facewire.settings import DEFAULT_RECOGNIZER
from facewire.types import Face, Payload


class Pipeline:
    def __init__(
        self, runtime: Runtime, models: Models, weights: Weights, registry: Registry, restorers: Sequence[str]
    ) -> None:
        chosen = [pick(registry.restorers, name, "restorer") for name in restorers]
        self.embedder = Embedder(runtime, models, weights, chosen)
        self._detector = detect.Detector(runtime, models.detector)
        self._registry = registry
        self._encoders: dict[str, Encoder] = {}
        self._adapting = threading.Lock()
        for network in (models.detector, models.embedder, *(n for part in chosen for n in part.networks)):
            runtime.load(weights.network(network))

    def encoder(self, recognizer: str | None) -> Encoder:
        name = recognizer or DEFAULT_RECOGNIZER
        if name not in self._encoders:
            chosen = pick(self._registry.recognizers, name, "recognizer")
            with self._adapting, blame(name):
                self._encoders[name] = self._encoders.get(name) or Encoder(chosen, self.embedder)
        return self._encoders[name]

    def find(self, image: Payload, aligned: bool) -> FrameFaces:
        picture = images.decode(image)
        found = [detect.whole(picture)] if aligned else self._detector(picture)
        return FrameFaces(self.embedder, picture, found, aligned)


def describe(faces: FrameFaces, analyzers: Sequence[Analyzer] = ()) -> list[Face]:
    """The faces as callers get them, with what the analyzers say."""
    described = [Face(face.box, face.confidence, face.points) for face in faces.found]
    for analyzer in analyzers:
        with blame(analyzer.name):
            for face, attributes in zip(described, analyzer.analyze(faces), strict=True):
                face.attributes.update(_plain(attributes))
    return described


def _plain(attributes: Mapping[str, Attribute]) -> dict[str, Attribute]:
    """Python's own strings and floats in place of NumPy's, as a client would get them."""
    return {
        str(name): Attribute(
            None if given.label is None else str(given.label),
            None if given.confidence is None else float(given.confidence),
            None if given.value is None else float(given.value),
            tuple(map(float, given.vector)),
        )
        for name, given in attributes.items()
    }
