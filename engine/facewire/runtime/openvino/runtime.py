"""Runs networks inside this process, with OpenVINO."""

import threading
from collections.abc import Sequence

from facewire.plugin import Network
from facewire.runtime import loading
from facewire.runtime.openvino import int8_cache
from facewire.runtime.openvino.compiled import Compiled, Runner, read, runner
from facewire.types import Array


class OpenVinoRuntime:
    def __init__(self, cores: int, *, int8: bool = True) -> None:
        self._cores = cores
        self._int8 = int8
        self._loaded: dict[Network, Runner] = {}
        self._loading: dict[Network, threading.Lock] = {}  # One each, since a plugin's may hang.

    def expect(self, networks: Sequence[Network]) -> None:
        """Each loads when it is first run."""

    def ready(self) -> bool:
        return True

    def load(self, network: Network) -> None:
        with self._loading.setdefault(network, threading.Lock()):
            if network in self._loaded:
                return
            with loading(network):
                if self._int8 and network.samples:
                    self._loaded[network] = int8_cache.tuned(network, network.samples, self._cores)
                else:
                    self._loaded[network] = runner(
                        read(network.onnx()), self._cores, self._int8 and network.bfloat16
                    )

    def run(self, network: Network, batch: Array) -> list[Array]:
        if (loaded := self._loaded.get(network)) is None:
            self.load(network)
            loaded = self._loaded[network]
        return loaded(batch)

    def run_in_float(self, network: Network, batch: Array) -> list[Array]:
        return Compiled(read(network.onnx()), self._cores)(batch)

    def close(self) -> None:
        self._loaded.clear()
