"""From aligned crops to embeddings."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from facewire.common.timing import timed
from facewire.detection.detector import Detector
from facewire.imaging import alignment
from facewire.models import reference
from facewire.models.sources import Models
from facewire.models.weights import Weights
from facewire.plugin import Restorer
from facewire.plugin_host import calls
from facewire.plugin_host.runners import in_engine
from facewire.recognition import tight_crops
from facewire.recognition.faces import FrameFaces, read_only
from facewire.runtime import Runtime
from facewire.types import Array, Floats, Pixels


class Embedder:
    """The restorers in use, then the embedding network."""

    def __init__(
        self,
        runtime: Runtime,
        models: Models,
        weights: Weights,
        restorers: Sequence[Restorer],
        detector: Detector,
    ) -> None:
        self.runtime = runtime
        self.models = models
        self.weights = weights
        self.restorers = restorers
        self._detector = detector

    @timed("embed")
    def __call__(self, faces: FrameFaces) -> Floats:
        landmarks = self._detector.recrop(faces.picture) if faces.aligned else None
        crops = (
            faces.crops() if landmarks is None else read_only(alignment.crop(faces.picture, landmarks)[None])
        )
        for restorer in self.restorers:
            crops = calls.restored(restorer, crops, faces)
        embeddings = self._embed(crops)
        for i, points in enumerate(() if faces.aligned else faces.landmarks):
            if (view := tight_crops.second_view(faces.picture, points, crops[i])) is not None:
                embeddings[i] = _unit(embeddings[i] + self._embed(view[None]))[0]
        return embeddings

    def _embed(self, crops: Pixels) -> Floats:
        return _unit(self.runtime.run(self.models.embedder, alignment.to_rgb(crops))[0])

    def of_sheet(self, sheet: str) -> Floats:
        """The float embeddings of shipped faces, which are the same on every machine."""
        network = self.models.embedder
        return _unit(reference.embeddings(self.runtime, network, network.digest, sheet))


class ReferenceFaces:
    """Implements `facewire.plugin.Reference`."""

    def __init__(self, embedder: Embedder) -> None:
        self.ages = reference.ages()
        self._embedder = embedder

    @cached_property
    def embeddings(self) -> Floats:
        with in_engine(reference.SHEET):
            return self._embedder.of_sheet(reference.SHEET)


def _unit(outputs: Array) -> Floats:
    vectors = outputs.reshape(len(outputs), -1)
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors))[:, None], np.float32)
