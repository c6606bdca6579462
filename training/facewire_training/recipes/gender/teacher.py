"""Distillation targets for the gender network: a teacher's embeddings, and a linear probe's log odds."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from facewire import FacewireError, Reason
from facewire.common import files
from facewire.common.environment import Environment
from facewire.imaging import alignment
from facewire.plugin import Network
from facewire.runtime import cache
from facewire.runtime.openvino.runtime import OpenVinoRuntime
from facewire.types import Array
from facewire_training.kit import reporting
from facewire_training.kit.tutor import IMAGENET
from facewire_training.recipes.gender.data import Source

_MEAN, _DEVIATION = 255 * np.array(IMAGENET, np.float32)
_CHUNK = 256


@dataclass(frozen=True)
class Targets:
    """One row for each of a source's. `odds` are the probe's log odds of `female`."""

    origin: str
    """A digest of the teacher and its layer."""
    embeddings: Array
    odds: Array


def distillation_targets(
    sources: Sequence[Source], teacher: Path, layer: str | None
) -> tuple[list[Source], list[Targets]]:
    """The sources, all labelled now, and their targets.

    An embedding hides much of what tells gender, so the probe may read an earlier tensor, `layer`.
    """
    origin = hashlib.sha256(f"{files.sha256(teacher)} {layer}".encode()).hexdigest()[:16]
    network = Network("teacher", teacher, lambda file: _with_output(file, layer))
    embeddings, inner = zip(*(_teacher_outputs(source, network, origin) for source in sources), strict=True)
    known = [source.training[source.labels[source.training] >= 0] for source in sources]
    probe = make_pipeline(
        StandardScaler(copy=False),
        LogisticRegression(alpha=1000, class_weight="balanced", tol=1e-3, max_iter=500),
    ).fit(
        np.concatenate([each[rows] for each, rows in zip(inner, known, strict=True)], dtype=np.float32),
        np.concatenate([source.labels[rows] for source, rows in zip(sources, known, strict=True)]),
    )
    units = [each / np.linalg.norm(each, axis=1, keepdims=True) for each in embeddings]
    mean = np.concatenate(units).mean(axis=0)
    targets = []
    for unit, readings in zip(units, inner, strict=True):
        chunks = np.split(readings, range(_CHUNK, len(readings), _CHUNK))
        odds = [probe.decision_function(chunk.astype(np.float32)) for chunk in chunks]
        targets.append(Targets(origin, unit - mean, np.concatenate(odds, dtype=np.float32)))
    return [_labelled(source, each) for source, each in zip(sources, targets, strict=True)], targets


def _labelled(source: Source, targets: Targets) -> Source:
    """A person without a label gets the probe's, from all their pictures together."""
    female = np.bincount(source.people, targets.odds * source.crops.found)[source.people] > 0
    return replace(source, labels=np.where(source.labels < 0, female, source.labels))


def _teacher_outputs(source: Source, teacher: Network, origin: str) -> tuple[Array, Array]:
    """The teacher's first and last output for each face. They are kept in the cache, beside the crops."""
    path = Environment.read().cache / "crops" / source.crops.digest / f"teacher-{origin}.npz"
    if saved := cache.load(path):
        return saved["embeddings"], saved["inner"]
    runtime, starts, first, last = OpenVinoRuntime(1), range(0, len(source.labels), _CHUNK), [], []
    for start in reporting.progress(starts, len(starts), "Running the teacher"):
        rgb = (source.faces(slice(start, start + _CHUNK))[..., ::-1] - _MEAN) / _DEVIATION
        outputs = runtime.run(teacher, np.ascontiguousarray(rgb.transpose(0, 3, 1, 2)))
        first.append(outputs[0].reshape(len(rgb), -1))
        last.append(outputs[-1].reshape(len(rgb), -1).astype(np.float16))
    embeddings, inner = np.concatenate(first), np.concatenate(last)
    cache.save(path, lambda _: {"embeddings": embeddings, "inner": inner})
    return embeddings, inner


def _with_output(teacher: Path, layer: str | None) -> bytes:
    """The network, with `layer` as its last output."""
    model = onnx.load(teacher)
    sides = [side.dim_value for side in model.graph.input[0].type.tensor_type.shape.dim]
    if sides[1:] != [3, alignment.CROP_SIZE, alignment.CROP_SIZE]:
        raise FacewireError(
            Reason.BAD_MODEL, f"{teacher.name} does not take pictures shaped (n, 3, 112, 112)."
        )
    del model.graph.output[1:]
    if layer is not None:
        if not any(layer in node.output for node in model.graph.node):
            raise FacewireError(Reason.INVALID_ARGUMENT, f"{teacher.name} has no tensor named {layer!r}.")
        model.graph.output.add(name=layer)
    return bytes(model.SerializeToString())
