"""One OpenVINO model, compiled for the CPU and shared by all threads.

Each row of a batch runs by itself on one core, so that its answer cannot depend on any other row, and on the
caller's thread, since handing a small network to another thread costs as much as running it.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

import numpy as np
import openvino as ov
import openvino.opset13 as ops

from facewire.runtime.openvino.stack_depth import QuickerDepth
from facewire.types import Array

type Runner = Callable[[Array], list[Array]]

_OPTIONS = {
    "NUM_STREAMS": 1,
    "INFERENCE_NUM_THREADS": 1,
    "ENABLE_CPU_PINNING": False,
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
}
_WORTH_A_THREAD = 1e-3  # Seconds a row.
_QUIET = 0.1  # Seconds since two callers last met, after which the other cores count as idle.


@cache
def core() -> ov.Core:
    return ov.Core()


def read(onnx: bytes) -> ov.Model:
    """The model, for one row at a time."""
    model = core().read_model(onnx)
    shape = model.input().partial_shape
    shape[0] = 1
    model.reshape(shape)
    return model


def runner(model: ov.Model, cores: int, bfloat16: bool = False) -> Runner:
    precision = "bf16" if bfloat16 and _has_bfloat16() else "f32"
    return (BySize if model.input().partial_shape.is_dynamic else Compiled)(model, cores, precision)


@cache
def _has_bfloat16() -> bool:
    """OpenVINO lists what the processor has, even where ONEDNN_MAX_CPU_ISA has turned its kernels off."""
    given = ops.parameter([1, 16, 4, 4], np.float32)
    mixed = ops.convolution(given, np.ones((16, 16, 1, 1), np.float32), [1, 1], [0, 0], [0, 0], [1, 1])
    pooled = ops.max_pool(mixed, [2, 2], [1, 1], [0, 0], [0, 0], [2, 2])
    if "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        with suppress(RuntimeError):
            _Copy(ov.Model([pooled.output(0)], [given]), "bf16")
            return True
    return False


def _converting_first(model: ov.Model) -> ov.Model:
    """Keep the conversion of pixels to float ahead of their transposition, with a clamp that changes nothing.

    Otherwise OpenVINO swaps the two, and must then transpose back, which takes a fifth of a detector's time.
    It can merge the transposition away only for a fixed shape.
    """
    if model.is_dynamic() or model.input().element_type != ov.Type.u8:
        return model
    model = model.clone()
    for reader in model.input().get_target_inputs():
        pixels = reader.get_node().output(0)
        for step in pixels.get_target_inputs() if reader.get_node().get_type_name() == "Convert" else ():
            if step.get_node().get_type_name() == "Transpose":
                step.replace_source_output(ops.clamp(pixels, 0, 255).output(0))
    return model


class _Copy:
    """A compiled model and its buffers, for one thread at a time."""

    def __init__(self, model: ov.Model, precision: str) -> None:
        options = {**_OPTIONS, "INFERENCE_PRECISION_HINT": precision}
        if any(node.get_type_name() == "FakeQuantize" for node in model.get_ops()):
            # Fused steps round another way, and only for fixed shapes, which `BySize` gives out as they come.
            options["SNIPPETS_MODE"] = "DISABLE"
        self._request = core().compile_model(model, "CPU", options).create_infer_request()
        self._call = QuickerDepth()
        fixed = not model.is_dynamic()
        self._input: Array | None = self._request.get_input_tensor().data if fixed else None
        self._outputs = [tensor.data for tensor in self._request.output_tensors] if fixed else None

    @property
    def seconds(self) -> float:
        """What a row takes."""
        return self._call.seconds

    def run(self, row: Array) -> list[Array]:
        self._call(partial(self._request.infer, self._given(row), share_inputs=True, share_outputs=True))
        return self._answer()

    def start(self, row: Array) -> None:
        self._request.start_async(self._given(row), share_inputs=True)

    def finish(self) -> list[Array]:
        self._request.wait()
        return self._answer()

    def _given(self, row: Array) -> Array | None:
        if self._input is None or row.shape != self._input.shape[1:]:  # OpenVINO explains a wrong shape.
            return np.require(row[None], requirements=["C", "W"])
        self._input[0] = row
        return None

    def _answer(self) -> list[Array]:
        return [each.copy() for each in self._outputs or (t.data for t in self._request.output_tensors)]


class Compiled:
    """Up to a copy a core, each compiled when it is first needed.

    A caller who has the model to itself spreads slow rows over the idle cores, which shortens a lone call.
    """

    def __init__(self, model: ov.Model, cores: int, precision: str = "f32") -> None:
        self._model = _converting_first(model)
        self._precision = precision
        self._cores = cores
        self._idle = deque([_Copy(self._model, precision)])
        self._free = threading.Semaphore(cores)
        self._callers: list[None] = []
        self._met_at = -_QUIET

    def __call__(self, batch: Array) -> list[Array]:
        start, copies = time.perf_counter(), []
        if self._callers:
            self._met_at = start
        self._callers.append(None)
        self._free.acquire()
        try:
            copies.append(self._copy())
            if len(batch) > 1 and copies[0].seconds > _WORTH_A_THREAD and start > self._met_at + _QUIET:
                while len(copies) < len(batch) and self._free.acquire(blocking=False):
                    copies.append(self._copy())
            return self._run(copies, batch)
        finally:
            self._idle.extend(reversed(copies))
            self._free.release(max(len(copies), 1))
            self._callers.pop()

    def _copy(self) -> _Copy:
        try:
            return self._idle.pop()
        except IndexError:
            return _Copy(self._model, self._precision)

    def _run(self, copies: list[_Copy], batch: Array) -> list[Array]:
        (own, *others), rows = copies, []
        for first in range(0, len(batch), len(copies)):
            started = list(zip(others, batch[first + 1 :], strict=False))
            for other, row in started:
                other.start(row)
            try:
                rows.append(own.run(batch[first]))
            finally:
                rows += [other.finish() for other, _ in started]
        return rows[0] if len(rows) == 1 else [np.concatenate(output) for output in zip(*rows, strict=True)]


class BySize:
    """For a model that takes any shape. A change of shape costs OpenVINO as much as a small input does.

    So the first few small shapes that recur each get a model of their own, and all others share one.
    """

    _SMALL = 3 * 256**2
    _MOST_SHAPES = 8
    _RECURRING = 16  # Rows. Fewer do not repay the time that compiling takes.

    def __init__(self, model: ov.Model, cores: int, precision: str = "f32") -> None:
        self._model = model
        self._precision = precision
        self._cores = cores
        self._fixed: dict[tuple[int, ...], Compiled] = {}
        self._any = Compiled(model, cores, precision)
        self._rows = Counter[tuple[int, ...]]()
        self._compiling = threading.Lock()

    def __call__(self, batch: Array) -> list[Array]:
        shape = batch.shape[1:]
        if shape not in self._fixed and batch[0].size <= self._SMALL:
            with self._compiling:
                self._rows[shape] += len(batch)
                room = shape not in self._fixed and len(self._fixed) < self._MOST_SHAPES
                if room and self._rows[shape] > self._RECURRING:
                    model = self._model.clone()
                    model.reshape([1, *shape])
                    self._fixed[shape] = Compiled(model, self._cores, self._precision)
        return self._fixed.get(shape, self._any)(batch)
