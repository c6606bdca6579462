"""A folder written by `facewire train`, whose files take the place of the networks of those names."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from facewire.common.environment import Environment
from facewire.errors import FacewireError, Reason
from facewire.models.networks import QUALITY_NETWORKS
from facewire.models.sources import Models
from facewire.plugin import Network


class Weights:
    """`NAME.onnx` replaces the network of that name, and `NAME.calibration.json` that recognizer's table."""

    def __init__(self, given: str | os.PathLike[str] | None, declared: Iterable[Network]) -> None:
        given = given or Environment.read().weights
        self.folder = Path(given).expanduser().absolute() if given else None
        files = {path.stem: path for path in self.folder.glob("*.onnx")} if self.folder else {}
        self._declared = list(dict.fromkeys([*QUALITY_NETWORKS, *declared]))
        self._in_use = {n: replace(n, path=files[n.name]) if n.name in files else n for n in self._declared}
        if self.folder and not files:
            raise FacewireError(Reason.MODEL_UNAVAILABLE, f"There is no .onnx file in {self.folder}.")
        if unknown := sorted(
            files.keys() - {"detector", "embedder", *(network.name for network in self._declared)}
        ):
            message = f"No installed plugin has a network for {files[unknown[0]]} to replace."
            raise FacewireError(Reason.BAD_MODEL, message)

    def network(self, declared: Network) -> Network:
        return self._in_use.get(declared, declared)

    def networks(self, models: Models) -> list[Network]:
        """All that an engine may run. One that a plugin leaves to be trained may have no file."""
        return [models.detector, models.embedder, *map(self.network, self._declared)]

    def calibration(self, recognizer: str) -> Path | None:
        path = self.folder and self.folder / f"{recognizer}.calibration.json"
        return path if path and path.exists() else None
