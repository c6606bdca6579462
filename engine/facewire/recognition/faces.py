"""A frame's faces as plugins see them: crops and embeddings, each made when first asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from facewire.detection.detections import Detection
from facewire.errors import FacewireError, Reason
from facewire.imaging import alignment
from facewire.imaging.picture import Picture
from facewire.plugin import Network
from facewire.recognition.quality import Quality, assess
from facewire.types import Array, Box, Floats, Pixels

if TYPE_CHECKING:
    from facewire.recognition.embedder import Embedder


class FrameFaces:
    """Implements `facewire.plugin.Faces`. With `aligned`, the whole picture is the one face."""

    def __init__(
        self,
        embedder: Embedder,
        picture: Picture,
        found: Sequence[Detection],
        aligned: bool,
        embeddings: Floats | None = None,
    ) -> None:
        self.picture = picture
        self.found = found
        self.aligned = aligned
        self.landmarks: Floats = read_only(np.array([face.landmarks for face in found], np.float32))
        self.native_size: Floats = read_only(np.array([face.width for face in found], np.float32))
        self._embedder = embedder
        self._crops: dict[tuple[int, float, str], Pixels] = {}
        self._embeddings = embeddings
        self._yaw: Floats | None = None
        self._quality: list[Quality] | None = None

    def __len__(self) -> int:
        return len(self.found)

    def only(self, found: Sequence[Detection]) -> FrameFaces:
        return FrameFaces(self._embedder, self.picture, found, self.aligned)

    def main(self, box: Box | None = None) -> FrameFaces:
        """Only the most prominent face, or the one that `box` overlaps most."""
        if not self.found:
            raise FacewireError(Reason.NO_FACE, "No face was found.")
        if box is None:
            return self.only(self.found[:1])
        chosen = max(self.found, key=lambda face: box.overlap(face.box))
        if box.shared_area(chosen.box) < min(box.area, chosen.box.area) / 2:
            raise FacewireError(Reason.NO_FACE, "No face was found in the box.")
        return self.only([chosen])

    @property
    def frame(self) -> Pixels:
        return read_only(self.picture.reduced())

    @property
    def yaw(self) -> Floats:
        if self._yaw is None:
            self._yaw = read_only(alignment.yaw(self.landmarks))
        return self._yaw

    @property
    def quality(self) -> Sequence[Quality]:
        if self._quality is None:
            self._quality = assess(self)
        return self._quality

    @property
    def legibility(self) -> Array:
        return read_only(np.array([each.legibility for each in self.quality]))

    @property
    def embeddings(self) -> Floats:
        if self._embeddings is None:  # Not `cached_property`, whose lock all frames would share.
            self._embeddings = read_only(self._embedder(self))
        return self._embeddings

    def crops(self, size: int = 112, *, margin: float = 0, order: Literal["bgr", "rgb"] = "bgr") -> Pixels:
        key = size, margin, order
        if key not in self._crops:
            if order == "rgb":
                crops = alignment.to_rgb(self.crops(size, margin=margin))
            elif self.aligned:
                crops = alignment.fit(self.picture, size, margin)[None]
            else:
                crops = np.stack(
                    [alignment.crop(self.picture, points, size, margin) for points in self.landmarks]
                )
            self._crops[key] = read_only(crops)
        return self._crops[key]

    def run(self, network: Network, batch: Array) -> list[Array]:
        return self._embedder.runtime.run(self._embedder.weights.network(network), batch)


def read_only[A: Array](array: A) -> A:
    array.flags.writeable = False
    return array
