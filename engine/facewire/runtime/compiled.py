"""One OpenVINO model, compiled for the CPU and shared by all threads."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from functools import cache

import numpy as np
import openvino as ov

from facewire.types import Array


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


class Compiled:
    """Runs each row by itself on one core, so that its answer cannot depend on any other row.

    Batching gains little on a CPU. Spreading a batch's rows over the idle cores shortens a lone call.
    """

    def __init__(self, model: ov.Model, cores: int) -> None:
        options = {
            "NUM_STREAMS": cores,
            "INFERENCE_NUM_THREADS": cores,
            "ENABLE_HYPER_THREADING": True,
            "ENABLE_CPU_PINNING": False,
            # Left alone, OpenVINO would use bfloat16 on some processors and not on others.
            "INFERENCE_PRECISION_HINT": "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
        }
        self._model = core().compile_model(model, "CPU", options)
        self._cores = cores
        self._idle: deque[ov.InferRequest] = deque()

    def __call__(self, batch: Array) -> list[Array]:
        running: deque[ov.InferRequest] = deque()
        rows = []
        for row in batch:
            if len(running) == self._cores:
                rows.append(self._finish(running.popleft()))
            running.append(self._start(row))
        rows += [self._finish(request) for request in running]
        return rows[0] if len(rows) == 1 else [np.concatenate(output) for output in zip(*rows, strict=True)]

    def _start(self, row: Array) -> ov.InferRequest:
        try:
            request = self._idle.pop()
        except IndexError:
            request = self._model.create_infer_request()
        request.start_async(row[None])
        return request

    def _finish(self, request: ov.InferRequest) -> list[Array]:
        request.wait()
        outputs = [tensor.data.copy() for tensor in request.output_tensors]
        self._idle.append(request)
        return outputs


class BySize:
    """For a model that takes any shape. A change of shape costs OpenVINO as much as a small input does,
    and frames alternate between sizes, so each class of size gets its own copy.
    """

    _CLASSES = (3 * 96**2, 3 * 256**2)

    def __init__(self, model: ov.Model, cores: int) -> None:
        self._copies = [Compiled(model, cores) for _ in range(len(self._CLASSES) + 1)]

    def __call__(self, batch: Array) -> list[Array]:
        return self._copies[bisect_left(self._CLASSES, batch[0].size)](batch)
