"""The interface behind which networks run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from facewire.errors import FacewireError, Reason
from facewire.plugin import Network
from facewire.types import Array


class Runtime(Protocol):
    """Runs networks for any number of threads at once."""

    def expect(self, networks: Sequence[Network]) -> None:
        """These may be run later. A runtime that is outside this process checks now that it has them."""

    def ready(self) -> bool:
        """Whether networks can be run at this moment. It answers within two seconds."""

    def load(self, network: Network) -> None:
        """Make `network` ready now, or say why it cannot be. `run` does this itself when it has to."""

    def run(self, network: Network, batch: Array) -> list[Array]:
        """The network's outputs. Each row depends on the same row of `batch` and on nothing else.

        `batch` is cast to the type of the network's input.
        """

    def run_in_float(self, network: Network, batch: Array) -> list[Array]:
        """For what is derived once, and must not depend on the machine. Nothing is kept loaded."""

    def close(self) -> None:
        """Free what the loaded networks hold."""


class Outage(FacewireError):
    """The runtime itself failed, which is never the fault of the plugin whose network it was running."""

    def __init__(self, message: str) -> None:
        super().__init__(Reason.UNAVAILABLE, message)


@contextmanager
def loading(network: Network) -> Iterator[None]:
    """Report whatever goes wrong inside as a fault of the network's file."""
    try:
        yield
    except FacewireError:
        raise
    except Exception as error:  # From OpenVINO, ONNX, the file system or a plugin's own code.
        message = f"The network {network.name} cannot be loaded from {network.path.name}: {error}"
        raise FacewireError(Reason.BAD_MODEL, message, network=network.name) from error
