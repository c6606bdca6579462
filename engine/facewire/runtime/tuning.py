"""Derives a network's INT8 version on first use, caches it, and checks it against float at every start."""

from __future__ import annotations

import hashlib
import io
import logging
import tempfile
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path

import numpy as np
import openvino as ov

from facewire import files, settings
from facewire.plugin import Network
from facewire.runtime.compiled import Compiled, Runner, core, read, runner
from facewire.runtime.quantize import quantize
from facewire.types import Array

log = logging.getLogger(__name__)

# Processors without VNNI add products in 16 bits, so there the full range overflows and gives nonsense.
_WEIGHT_LIMITS = (127, 63)
_CHECKS = 8
_MIN_COSINE = 0.98


def tuned(network: Network, samples: Callable[[], Array], cores: int) -> Runner:
    """The INT8 network, or the float one if no INT8 version agrees with it on this processor."""
    path = _cache_path(network)
    try:
        if compiled := _checked(path.read_bytes(), cores):
            return compiled
    except files.DAMAGED as error:
        log.debug("No usable tuned network in %s: %s", path, error)

    log.info("Tuning the %s network for this processor", network.name)
    model = read(network.onnx())
    for candidate in _candidates(model, samples(), cores):
        if compiled := _checked(candidate, cores):
            files.cache(path, candidate)
            return compiled
    log.warning("The %s network runs in float: in INT8 its answers differ too much", network.name)
    return runner(model, cores)


def _cache_path(network: Network) -> Path:
    processor = [core().get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    key = [network.name, files.sha256(network.path), version("facewire"), ov.get_version(), processor]
    return settings.cache_dir() / "tuned" / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.npz"


def _candidates(model: ov.Model, samples: Array, cores: int) -> Iterator[bytes]:
    """INT8 versions, best first. Each is packed with a few inputs held out, and float's answers to them."""
    held_out = np.linspace(0, len(samples) - 1, _CHECKS).astype(int)
    inputs, samples = samples[held_out], np.delete(samples, held_out, axis=0)
    expected = _flat(Compiled(model, cores)(inputs))
    for limit in _WEIGHT_LIMITS:
        quantized = quantize(model, lambda probe: Compiled(probe, cores)(samples), limit)
        with tempfile.TemporaryDirectory() as folder:  # OpenVINO saves only to files.
            ov.save_model(quantized, Path(folder, "model.xml"), compress_to_fp16=False)
            graph, weights = (
                np.fromfile(Path(folder, name), np.uint8) for name in ("model.xml", "model.bin")
            )
        packed = io.BytesIO()
        np.savez(packed, graph=graph, weights=weights, inputs=inputs, expected=expected)
        yield packed.getvalue()


def _checked(packed: bytes, cores: int) -> Runner | None:
    with np.load(io.BytesIO(packed)) as saved:
        compiled = runner(core().read_model(saved["graph"].tobytes(), saved["weights"].tobytes()), cores)
        got, expected = _flat(compiled(saved["inputs"])), saved["expected"]
    cosines = np.vecdot(got, expected) / np.sqrt(np.vecdot(got, got) * np.vecdot(expected, expected))
    return compiled if cosines.mean() >= _MIN_COSINE else None


def _flat(outputs: list[Array]) -> Array:
    return np.hstack([output.reshape(len(output), -1) for output in outputs])
