"""Aligned crops of a data set, made as the engine makes them, once, and kept in the cache."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from facewire import FacewireError, Reason
from facewire.common import files
from facewire.common.environment import Environment
from facewire.detection.detector import Detector
from facewire.imaging import alignment, decoding
from facewire.imaging.picture import Picture
from facewire.models import networks, sources
from facewire.models.networks import DetectorNetwork
from facewire.runtime.openvino.runtime import OpenVinoRuntime
from facewire.types import Array, Pixels
from facewire_training.kit import reporting

UTKFACE_PADDING = 64
"""UTKFace is cropped more tightly than an embedder's input, so its edges are drawn out by this much."""


@dataclass(frozen=True)
class Crops:
    """One row a picture. `pixels` is uint8 BGR, mapped from disk, and black where `found` is false."""

    pixels: Pixels
    yaws: Array
    """As `alignment.signed_yaw` gives them, and NaN where no face was found."""
    digest: str
    """Covers the pictures' contents and order, the detector and the crop's geometry."""

    @property
    def found(self) -> Array:
        return np.asarray(~np.isnan(self.yaws))


def detector_in(file: Path | None) -> DetectorNetwork:
    """By default, the engine's own."""
    return networks.detector(file) if file else sources.locate(None).detector


class Aligner:
    """Crops a picture's most prominent face. `detector` is a YuNet file; by default, the engine's own."""

    def __init__(
        self,
        size: int = alignment.CROP_SIZE,
        margin: float = 0,
        padding: int = 0,
        detector: Path | None = None,
    ) -> None:
        network = detector_in(detector)
        self._find = Detector(OpenVinoRuntime(1), network)
        self._size, self._margin, self._padding = size, margin, padding
        self._identity = [alignment.VERSION, files.sha256(network.path), size, float(margin), padding]

    def crop(self, path: Path) -> Pixels | None:
        return self._face(path)[0]

    def _face(self, path: Path) -> tuple[Pixels | None, float]:
        try:
            picture = decoding.decode(path.read_bytes())
        except FacewireError as error:
            raise FacewireError(error.reason, f"{path}: {error.message}") from error
        if self._padding:
            around = (self._padding, self._padding)
            picture = Picture(np.pad(picture.reduced(), (around, around, (0, 0)), "edge"))
        if not (found := self._find(picture)):
            return None, np.nan
        landmarks = found[0].landmarks
        crop = alignment.crop(picture, landmarks, self._size, self._margin)
        return crop, float(alignment.signed_yaw(landmarks))

    def cached(self, paths: Sequence[Path]) -> Crops:
        """The crops of all `paths`. Of several processes that ask, one does the work."""
        key = json.dumps([*self._identity, *map(files.sha256, paths)])
        digest = hashlib.sha256(key.encode()).hexdigest()[:16]
        folder = Environment.read().cache / "crops" / digest
        folder.mkdir(parents=True, exist_ok=True)
        pixels, yaws = folder / "pixels.npy", folder / "yaws.json"
        with FileLock(folder / "lock"):
            if not (yaws.exists() and pixels.exists()):
                yaws.unlink(missing_ok=True)  # Written last, it says that the pixels are whole.
                files.write_atomic(yaws, json.dumps(self._fill(pixels, paths)).encode())
        crops = Crops(np.load(pixels, mmap_mode="r"), np.array(json.loads(yaws.read_bytes())), digest)
        if not crops.found.any():
            raise FacewireError(Reason.NO_FACE, f"No face was found in any of the {len(paths)} pictures.")
        return crops

    def _fill(self, file: Path, paths: Sequence[Path]) -> list[float]:
        shape = len(paths), self._size, self._size, 3
        pixels = np.lib.format.open_memmap(file, "w+", np.uint8, shape)
        yaws = []
        for row, path in enumerate(reporting.progress(paths, len(paths), "Aligning")):
            crop, yaw = self._face(path)
            if crop is not None:
                pixels[row] = crop
            yaws.append(yaw)
        pixels.flush()
        return yaws
