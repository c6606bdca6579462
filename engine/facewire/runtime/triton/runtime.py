"""The runtime that sends networks' inputs to Triton."""

import logging
from collections.abc import Sequence

import numpy as np

from facewire.errors import FacewireError, Reason
from facewire.plugin import Network
from facewire.runtime.openvino.runtime import OpenVinoRuntime
from facewire.runtime.triton.canvases import CANVASES, canvas_for
from facewire.runtime.triton.connection import Connection, Served
from facewire.runtime.triton.models import DETECTOR, models_of
from facewire.types import Array

log = logging.getLogger(__name__)


class TritonRuntime:
    def __init__(self, address: str, cores: int) -> None:
        self._connection = Connection(address)
        self._cores = cores
        self._served: dict[Network, list[Served]] = {}

    def expect(self, networks: Sequence[Network]) -> None:
        missing = []
        for network in (network for network in networks if network.path.exists()):
            try:
                missing += self._find(network)
            except FacewireError as error:
                if error.reason != Reason.BAD_MODEL:
                    raise
                log.warning("%s", error)  # As when embedded, only the calls that need it fail.
        self._refuse(missing)

    def ready(self) -> bool:
        return self._connection.ready(model.name for each in [*self._served.values()] for model in each)

    def load(self, network: Network) -> None:
        if network not in self._served:
            self._refuse(self._find(network))

    def run(self, network: Network, batch: Array) -> list[Array]:
        self.load(network)
        served = self._served[network]
        if network.name == DETECTOR:
            height, width = batch.shape[1:3]
            canvas = canvas_for(height, width)
            answers = self._connection.infer(served[CANVASES.index(canvas)], canvas.inputs(batch))
            return canvas.grids(answers, height, width)
        answers = self._connection.infer(served[0], [batch])
        return [np.concatenate(parts) for parts in zip(*answers, strict=True)]

    def run_in_float(self, network: Network, batch: Array) -> list[Array]:
        """In this process, as on an embedded replica: a GPU may round differently."""
        return OpenVinoRuntime(self._cores).run_in_float(network, batch)

    def close(self) -> None:
        self._connection.close()

    def _find(self, network: Network) -> list[str]:
        """Look up the network's models. Returns the names of those that Triton lacks."""
        found = {model: self._connection.find(model) for model in models_of(network)}
        missing = [model for model, served in found.items() if served is None]
        if missing:
            missing[0].build(cpu=True)  # Raises if the file is at fault, so that no export could hold it.
        else:
            self._served[network] = [served for served in found.values() if served]
        return [model.name for model in missing]

    def _refuse(self, missing: list[str]) -> None:
        if missing:
            raise FacewireError(
                Reason.MODEL_UNAVAILABLE,
                f"Triton at {self._connection.address} has not loaded {', '.join(missing)}. Run `facewire "
                "models export-triton DIR` with this engine's models, plugins and weights, and have Triton "
                "load that folder.",
            )
