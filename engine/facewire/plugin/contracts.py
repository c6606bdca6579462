"""The objects that a plugin registers, and the faces that the engine hands to them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from facewire.types import Array, Attribute, Floats, Pixels

SFACE_SHA256 = "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee"
"""The standard embedder's key in `Recognizer.calibrations`."""

BUILTIN_SHA256 = "9de932e6a137d3ae6d454b85ce77c57baac145a3af96a8fc55df6b8e804624d2"
"""The built-in embedder's."""


@dataclass(frozen=True)
class Network:
    """An ONNX network for the engine to run. It has one input, and its first axis is the batch.

    `prepare`, if given, is called with `path` and returns the ONNX bytes to run in the file's place.
    `samples`, if given, lets the runtime derive an INT8 version: it returns a hundred or more typical
    inputs as one batch. `bfloat16` lets a network without `samples` run at that precision, on processors
    that have it.
    """

    name: str
    path: Path
    prepare: Callable[[Path], bytes] | None = None
    samples: Callable[[], Array] | None = None
    bfloat16: bool = False

    def onnx(self) -> bytes:
        return self.prepare(self.path) if self.prepare else self.path.read_bytes()


LEGIBILITY = Network("legibility", Path(__file__).parents[1] / "models/data/legibility.onnx")
"""The engine's network behind `Faces.legibility`."""


class Faces(Protocol):
    """The n faces of one frame, n ≥ 1. Each array is computed once, when first read, and is read-only."""

    def __len__(self) -> int: ...

    @property
    def frame(self) -> Pixels:
        """The whole picture: uint8 BGR, shaped (height, width, 3)."""

    @property
    def aligned(self) -> bool:
        """Whether the caller sent the picture as one cropped face, which then has no surroundings."""

    @property
    def landmarks(self) -> Floats:
        """Eyes, nose and mouth corners as x, y in the frame's pixels, shaped (n, 5, 2)."""

    @property
    def native_size(self) -> Floats:
        """Each face's width in the pixels of the picture that it came from, shaped (n,)."""

    @property
    def yaw(self) -> Floats:
        """How far each head is turned, shaped (n,): 0 if frontal, and 0.5 with the nose below one eye.

        It is not an angle, but the nose's offset from midway between the eyes, as a share of their distance.
        """

    @property
    def legibility(self) -> Array:
        """How far each embedding can be trusted, shaped (n,): from 0.04 to exactly 1 for a clear face.

        An embedder encodes blur, noise, occlusion and pose too, so it takes two degraded faces for one
        person. Vectors multiplied by this score lower. A part that reads it lists `LEGIBILITY` in `networks`.
        """

    @property
    def embeddings(self) -> Floats:
        """What the engine's embedder makes of the restored crops: unit vectors, shaped (n, dimensions)."""

    def crops(self, size: int = 112, *, margin: float = 0, order: Literal["bgr", "rgb"] = "bgr") -> Pixels:
        """Aligned, unrestored faces: uint8, shaped (n, size, size, 3).

        `margin` adds that share of the side all round, in black where the picture ends.
        """

    def run(self, network: Network, batch: Array) -> list[Array]:
        """The outputs of a network that the plugin declared, each with one row for each row of `batch`."""


class Reference(Protocol):
    """The n reference faces, spread over ages and appearances. Each is an average, and nobody real."""

    @property
    def ages(self) -> Floats:
        """In years, shaped (n,)."""

    @property
    def embeddings(self) -> Floats:
        """Unit vectors from the float embedder, so that every machine has the same: (n, dimensions)."""


class Part(ABC):
    """What recognizers, analyzers and restorers share."""

    name: str
    networks: Sequence[Network] = ()


class Recognizer(Part):
    """Turns faces into vectors, which the engine stores and compares by dot product."""

    version: str
    """Change it whenever `encode` would give other vectors; stored ones are then made again."""

    calibrations: Mapping[str, Path] = {}
    """Files written by `facewire models calibrate`, by the SHA-256 of the embedder that each is for."""

    def adapt(self, reference: Reference) -> None:
        """Derive whatever depends on the embedder. Called once, before `encode`."""

    @abstractmethod
    def encode(self, faces: Faces) -> Floats:
        """One vector a face, shaped (n, dimensions)."""


class Analyzer(Part):
    """Adds attributes to faces, in requests that name it in `plugins`."""

    aliases: Sequence[str] = ()
    """Other names by which a request may ask for it, such as an earlier one."""

    @abstractmethod
    def analyze(self, faces: Faces) -> Sequence[Mapping[str, Attribute]]:
        """For each face, its attributes by name."""


class Restorer(Part):
    """Improves crops before they are embedded. An outside one runs only if the operator names it."""

    version: str
    """Change it whenever `restore` would give other crops; stored vectors are then made again."""

    @abstractmethod
    def restore(self, crops: Pixels, faces: Faces) -> Pixels:
        """`crops` is uint8 BGR, shaped (n, 112, 112, 3). Return the same shape, changed where it helps."""


@dataclass(frozen=True)
class Command:
    """`facewire GROUP NAME`. `target` is `"module:function"`, imported only when the command is run.

    Typer turns the function's annotated parameters into the command's options.
    """

    group: Literal["train", "eval"]
    name: str
    target: str
    help: str = ""
