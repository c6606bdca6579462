"""The reference faces, from which whatever depends on the embedder is derived on the user's machine.

Each is the average of several aligned faces, so none shows a real person. `data/README.md` has their source.
"""

from __future__ import annotations

import io
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import PIL.Image

from facewire import files, settings
from facewire.align import CROP_SIZE
from facewire.plugin import Network
from facewire.runtime import Runtime
from facewire.types import Floats, Pixels

DATA = Path(__file__).with_name("data")
SHEET = "reference-faces.jpg"
AGES = "reference-ages.json"
COLUMNS = 20


def crops() -> Pixels:
    """uint8 RGB, shaped (n, 112, 112, 3), youngest first."""
    with PIL.Image.open(DATA / SHEET) as sheet:
        rows = np.asarray(sheet).reshape(-1, CROP_SIZE, COLUMNS, CROP_SIZE, 3)
    return rows.swapaxes(1, 2).reshape(-1, CROP_SIZE, CROP_SIZE, 3)


def ages() -> Floats:
    return np.array(json.loads((DATA / AGES).read_text()), np.float32)


def samples() -> Pixels:
    """Inputs for choosing INT8 ranges."""
    return crops()[::2]


def embeddings(runtime: Runtime, embedder: Network) -> Floats:
    """What the float embedder makes of them, from the cache if it is there and whole."""
    key = "-".join(files.sha256(source)[:16] for source in (embedder.path, DATA / SHEET))
    path = settings.cache_dir() / "reference" / f"{key}.npz"
    with suppress(*files.DAMAGED), np.load(io.BytesIO(path.read_bytes())) as saved:
        return np.asarray(saved["vectors"])
    vectors = runtime.run_in_float(embedder, crops())[0]
    packed = io.BytesIO()
    np.savez(packed, vectors=vectors)
    files.cache(path, packed.getvalue())
    return vectors
