"""Runs networks inside this process, with OpenVINO."""

from __future__ import annotations

import threading

from facewire.errors import FacewireError, Reason
from facewire.plugin import Network
from facewire.runtime import tuning
from facewire.runtime.compiled import BySize, Compiled, read
from facewire.types import Array


class EmbeddedRuntime:
    def __init__(self, cores: int, *, int8: bool = True) -> None:
        self._cores = cores
        self._int8 = int8
        self._loaded: dict[Network, Compiled | BySize] = {}
        self._loading = threading.Lock()

    def load(self, network: Network) -> None:
        with self._loading:
            if network in self._loaded:
                return
            try:
                if self._int8 and network.samples:
                    self._loaded[network] = tuning.tuned(network, network.samples, self._cores)
                else:
                    model = read(network.onnx())
                    self._loaded[network] = (BySize if model.is_dynamic() else Compiled)(model, self._cores)
            except FacewireError:
                raise
            except Exception as error:  # From OpenVINO, ONNX, the file system or a plugin's own code.
                message = f"The network {network.name} cannot be loaded from {network.path.name}: {error}"
                raise FacewireError(Reason.BAD_MODEL, message, network=network.name) from error

    def run(self, network: Network, batch: Array) -> list[Array]:
        if network not in self._loaded:
            self.load(network)
        return self._loaded[network](batch)

    def run_in_float(self, network: Network, batch: Array) -> list[Array]:
        return Compiled(read(network.onnx()), self._cores)(batch)

    def close(self) -> None:
        self._loaded.clear()
