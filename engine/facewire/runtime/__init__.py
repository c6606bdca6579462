"""The interface behind which networks run."""

from typing import Protocol

from facewire.plugin import Network
from facewire.types import Array


class Runtime(Protocol):
    """Runs networks for any number of threads at once."""

    def load(self, network: Network) -> None:
        """Make `network` ready now, or say why it cannot be. `run` does this itself when it has to."""

    def run(self, network: Network, batch: Array) -> list[Array]:
        """The network's outputs. Each row depends on the same row of `batch` and on nothing else."""

    def run_in_float(self, network: Network, batch: Array) -> list[Array]:
        """For what is derived once, and must not depend on the machine. Nothing is kept loaded."""

    def close(self) -> None:
        """Free what the loaded networks hold."""
