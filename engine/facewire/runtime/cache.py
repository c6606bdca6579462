"""Arrays that take a while to derive, kept between starts. A cache that fails costs only time."""

import io
import logging
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from facewire.common import files
from facewire.types import Array

log = logging.getLogger(__name__)


def load(path: Path) -> dict[str, Array]:
    """Empty if the file is missing or damaged."""
    try:
        with zipfile.ZipFile(path) as packed:
            # Left to itself, NumPy believes a damaged header, and then never reaches the checksum.
            return {Path(name).stem: np.load(io.BytesIO(packed.read(name))) for name in packed.namelist()}
    except Exception as error:  # Damage can send `zipfile` to any decompressor, each with its own errors.
        log.debug("Nothing usable is in %s: %s", path, error)
        return {}


def save(path: Path, arrays: Callable[[Path], Mapping[str, Array]]) -> None:
    """`arrays` is given a folder for any files that it needs."""
    try:
        with files.atomic_path(path) as draft:
            np.savez(draft, allow_pickle=False, **arrays(draft.parent))
    except (OSError, RuntimeError) as error:  # The second is OpenVINO's word for a full disk.
        log.warning("Every start will be slower, because %s is full or read-only: %s", path.parent, error)
