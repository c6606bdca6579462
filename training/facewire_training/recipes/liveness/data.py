"""Examples with the teachers' answers, made once and kept in the cache."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from facewire.common import files
from facewire.common.environment import Environment
from facewire.types import Array
from facewire_liveness import inputs
from facewire_training.kit import reporting
from facewire_training.recipes.liveness.simulation import LIVE, Simulation
from facewire_training.recipes.liveness.teachers import FEATURES, Teachers

_VERSION = 1  # Raise it whenever the same sources would give other examples.
_EXAMPLE = np.dtype(
    [
        ("pixels", "u1", inputs.SHAPE),
        ("features", "f2", FEATURES),
        ("close", "f4"),
        ("context", "f4"),
        ("kind", "u1"),
        ("poor", "?"),
    ],
    align=True,
)


@dataclass(frozen=True)
class Examples:
    """`rows` is mapped from disk. `close` and `context` are the teachers' log-odds."""

    rows: Array
    digest: str


def is_live(rows: Array) -> Array:
    return np.isin(rows["kind"], LIVE)


def cached(
    simulation: Simulation, teachers: Teachers, count: int, seed: Sequence[int], key: object
) -> Examples:
    """`key` stands for the sources and the teachers. Of several processes that ask, one does the work."""
    digest = hashlib.sha256(json.dumps([_VERSION, count, seed, key]).encode()).hexdigest()[:16]
    folder = Environment.read().cache / "liveness" / digest
    folder.mkdir(parents=True, exist_ok=True)
    file, done = folder / "examples.npy", folder / "done"
    with FileLock(folder / "lock"):
        if not (done.exists() and file.exists()):
            done.unlink(missing_ok=True)  # Written last, it says that the examples are whole.
            _fill(file, simulation, teachers, count, seed)
            files.write_atomic(done, b"")
    return Examples(np.load(file, mmap_mode="r"), digest)


def _fill(file: Path, simulation: Simulation, teachers: Teachers, count: int, seed: Sequence[int]) -> None:
    rows = np.lib.format.open_memmap(file, "w+", _EXAMPLE, (count,))
    for row in reporting.progress(range(count), count, "Simulating"):
        shot, kind, poor = simulation.draw(np.random.default_rng([*seed, row]))
        close, features = teachers.close(shot)
        rows[row] = inputs.packed(shot.crops)[0], features, close, teachers.context(shot), kind, poor
    rows.flush()
