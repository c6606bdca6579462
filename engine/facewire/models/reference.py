"""The reference faces, from which whatever depends on the embedder is derived on the user's machine.

Each is the average of several aligned faces, so none shows a real person. `data/README.md` has their source.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image

from facewire.align import CROP_SIZE
from facewire.types import Floats, Pixels

DATA = Path(__file__).with_name("data")
SHEET = "reference-faces.jpg"
AGES = "reference-ages.json"
COLUMNS = 20


class Reference(NamedTuple):
    crops: Pixels
    """uint8 RGB, shaped (n, 112, 112, 3)."""
    ages: Floats
    """In years, shaped (n,), rising."""


def load() -> Reference:
    with PIL.Image.open(DATA / SHEET) as sheet:
        rows = np.asarray(sheet).reshape(-1, CROP_SIZE, COLUMNS, CROP_SIZE, 3)
    ages = np.array(json.loads((DATA / AGES).read_text()), np.float32)
    return Reference(rows.swapaxes(1, 2).reshape(-1, CROP_SIZE, CROP_SIZE, 3), ages)


def samples() -> Pixels:
    """Inputs for choosing INT8 ranges."""
    return load().crops[::2]
