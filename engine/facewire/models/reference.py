"""The reference faces, from which whatever depends on the embedder is derived on the user's machine, and the
cohort faces, which thresholds are normalised with.

Each is the average of several aligned faces, so none shows a real person. `data/README.md` has their source.
"""

import json
from pathlib import Path

import numpy as np
import PIL.Image

from facewire.common import files
from facewire.common.environment import Environment
from facewire.imaging import alignment
from facewire.imaging.alignment import CROP_SIZE
from facewire.plugin import Network
from facewire.runtime import Runtime, cache
from facewire.types import Floats, Pixels

DATA = Path(__file__).with_name("data")
SHEET = "reference-faces.jpg"
COHORT_SHEET = "cohort-faces.jpg"
AGES = "reference-ages.json"
COLUMNS = 20
_SCENE = 192


def crops(sheet: str = SHEET) -> Pixels:
    """uint8 RGB, shaped (n, 112, 112, 3). The reference faces come youngest first."""
    with PIL.Image.open(DATA / sheet) as picture:
        rows = np.asarray(picture).reshape(-1, CROP_SIZE, COLUMNS, CROP_SIZE, 3)
    return rows.swapaxes(1, 2).reshape(-1, CROP_SIZE, CROP_SIZE, 3)


def ages() -> Floats:
    return np.array(json.loads((DATA / AGES).read_text()), np.float32)


def samples() -> Pixels:
    """Inputs for choosing INT8 ranges."""
    return crops()[::2]


def scenes() -> Pixels:
    """Inputs for choosing a detector's INT8 ranges: BGR faces of many sizes and contrasts, among blotches."""
    random, tiles = np.random.default_rng(0), []
    for face in crops()[::4, ..., ::-1]:
        blotches = random.integers(256, size=(*random.integers(2, _SCENE // 3, 2), 3), dtype=np.uint8)
        tile, side = alignment.resize(blotches, _SCENE, _SCENE), int(_SCENE * random.uniform(0.35, 1) ** 2)
        top, left = random.integers(_SCENE - side + 1, size=2)
        harsher = (face - face.mean()) * random.uniform(1, 2) + face.mean()
        tile[top : top + side, left : left + side] = alignment.resize(
            harsher.clip(0, 255).astype(np.uint8), side, side
        )
        tiles.append(tile)
    return np.array(tiles)


def embeddings(runtime: Runtime, embedder: Network, digest: str, sheet: str = SHEET) -> Floats:
    """What the float embedder makes of them, from the cache if it is there and whole."""
    key = f"{digest[:16]}-{files.sha256(DATA / sheet)[:16]}"
    path = Environment.read().cache / "reference" / f"{key}.npz"
    vectors = cache.load(path).get("vectors")
    if vectors is None:
        vectors = runtime.run_in_float(embedder, crops(sheet))[0]
        cache.save(path, lambda _: {"vectors": vectors})
    return vectors
