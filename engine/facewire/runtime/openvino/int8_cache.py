"""Derives a network's INT8 version on first use, caches it, and checks it against float at every start."""

import functools
import hashlib
import logging
import platform
import time
import timeit
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
import openvino as ov
import openvino.opset13 as ops

from facewire.common import files
from facewire.common.environment import Environment
from facewire.plugin import Network
from facewire.runtime import cache
from facewire.runtime.openvino import provenance
from facewire.runtime.openvino.compiled import Compiled, Runner, core, read, runner
from facewire.runtime.openvino.quantization import quantize
from facewire.types import Array

log = logging.getLogger(__name__)

_CHECKS = 8
_MIN_COSINE = 0.98
_SLOWER = 1.2  # Beyond the noise of a short timing.
# On x86-64, INT8 is at worst about as fast as float, so noise would choose the precision, and so the answers.
_TIMED = platform.machine().lower() not in ("x86_64", "amd64")


def tuned(network: Network, samples: Callable[[], Array], cores: int) -> Runner:
    """The INT8 network, or the float one if on this processor INT8 disagrees with it or is slower."""
    path, origin = _cache_path(network), np.array(provenance.digest(network))
    saved = cache.load(path)
    if saved.get("origin") == origin:
        if "in_float" in saved:
            return _in_float(network, read(network.onnx()), cores)
        with suppress(KeyError, RuntimeError):
            model = core().read_model(saved["graph"].tobytes(), saved["weights"].tobytes())
            if compiled := _checked(model, saved["inputs"], saved["expected"], cores):
                return compiled

    log.info("Quantizing the %s network for this processor", network.name)
    model, rows = read(network.onnx()), samples()
    held_out = np.linspace(0, len(rows) - 1, _CHECKS).astype(int)
    inputs, rows = rows[held_out], np.delete(rows, held_out, axis=0)
    expected = _flat(Compiled(model, cores)(inputs))
    for limit in _weight_limits():
        quantized = quantize(model, lambda probe: Compiled(probe, cores)(rows), limit)
        if compiled := _checked(quantized, inputs, expected, cores):
            if _TIMED and _seconds(compiled, inputs) > _SLOWER * _seconds(runner(model, 1), inputs):
                break  # As on some Arm cores.
            cache.save(
                path, functools.partial(_packed, quantized, origin=origin, inputs=inputs, expected=expected)
            )
            return compiled
    cache.save(path, lambda _: {"origin": origin, "in_float": np.array(True)})
    return _in_float(network, model, cores)


@functools.cache
def _weight_limits() -> tuple[int, ...]:
    """Processors without VNNI add products in 16 bits, so there the full range overflows and gives nonsense.

    A network's answers can hide that from the check against float, so the largest sum is tried by itself.
    """
    ones = np.ones((1, 64, 4, 4), np.float32)
    given, weights = ops.parameter(ones.shape, np.float32), ops.constant(np.ones((16, 64, 1, 1), np.float32))
    model = ov.Model([ops.convolution(given, weights, [1, 1], [0, 0], [0, 0], [1, 1])], [given])
    sums = Compiled(quantize(model, lambda probe: Compiled(probe, 1)(ones), 127), 1)(ones)[0]
    return (127, 63) if np.allclose(sums, 64, rtol=0.01) else (63,)


def _seconds(compiled: Runner, inputs: Array) -> float:
    """The least CPU time that a row takes."""
    row = inputs[:1]
    return min(timeit.repeat(lambda: compiled(row), timer=time.thread_time, repeat=_CHECKS, number=1))


def _in_float(network: Network, model: ov.Model, cores: int) -> Runner:
    log.warning(
        "The %s network runs in float: here INT8 is slower, or its answers differ too much", network.name
    )
    return runner(model, cores)


def _cache_path(network: Network) -> Path:
    processor = [core().get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    processor.append(_weight_limits())
    key = [network.name, files.sha256(network.path), version("facewire"), ov.get_version(), processor]
    return Environment.read().cache / "tuned" / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.npz"


def _packed(model: ov.Model, folder: Path, **others: Array) -> dict[str, Array]:
    ov.save_model(model, folder / "model.xml", compress_to_fp16=False)  # OpenVINO saves only to files.
    graph, weights = (np.fromfile(folder / name, np.uint8) for name in ("model.xml", "model.bin"))
    return {"graph": graph, "weights": weights, **others}


def _checked(model: ov.Model, inputs: Array, expected: Array, cores: int) -> Runner | None:
    """`inputs` were held out from tuning, and `expected` holds float's answers to them."""
    compiled = runner(model, cores)
    got = _flat(compiled(inputs))
    cosines = np.vecdot(got, expected) / np.sqrt(np.vecdot(got, got) * np.vecdot(expected, expected))
    return compiled if cosines.mean() >= _MIN_COSINE else None


def _flat(outputs: list[Array]) -> Array:
    return np.hstack([output.reshape(len(output), -1) for output in outputs])
