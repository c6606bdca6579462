"""The Triton models that stand for a network: their names, their files and their configurations."""

import hashlib
from collections.abc import Sequence
from typing import Any

import onnx
from onnx import ValueInfoProto, helper
from tritonclient.grpc import model_config_pb2
from tritonclient.utils import np_to_triton_dtype

from facewire.plugin import Network
from facewire.runtime import loading
from facewire.runtime.openvino.compiled import core
from facewire.runtime.triton import compatibility
from facewire.runtime.triton.canvases import CANVASES

DETECTOR = "detector"
VERSION = "1"
"""Other weights make another model, so each has only this version."""

_FORMAT = b"1"  # Change it whenever `Model.build` would give a model that older engines cannot call.
_BATCH = 32
_QUEUE_MICROSECONDS = 500
_TRIAL_ROWS = 7
# cuDNN's heuristic. By default the backend times every algorithm, again for each new batch size. It also has
# this option under `execution_accelerators`, but overwrites that one whenever `parameters` lacks it.
_GPU_PARAMETERS = {"cudnn_conv_algo_search": {"string_value": "1"}}

type Shape = list[int]
"""With −1 for a free axis."""


class Model:
    def __init__(self, network: Network, label: str, source: bytes, batch: int = _BATCH) -> None:
        self.network = network
        self._source = source
        self._batch = batch
        digest = hashlib.sha256(_FORMAT + source).hexdigest()[:16]
        self.name = f"{label}-{digest}"
        # With the digest in an input's name too, no other file can answer in this one's place.
        self.input = f"input_{digest}"

    def build(self, cpu: bool) -> tuple[bytes, str]:
        """The contents of `model.onnx` and of `config.pbtxt`."""
        with loading(self.network):
            batched, shapes = _shapes(self._source)
            model = compatibility.converted(onnx.load_from_string(self._source))
            graph = model.graph
            constants = {tensor.name for tensor in graph.initializer}
            for weight in [value for value in graph.input if value.name in constants]:
                graph.input.remove(weight)
            inputs = list(graph.input)
            graph.node.insert(0, helper.make_node("Identity", [self.input], [inputs[0].name]))
            inputs[0].name = self.input
            del graph.value_info[:]
            tensors = [
                _declare(value, shape, batched)
                for value, shape in zip([*inputs, *graph.output], shapes, strict=True)
            ]
            config = model_config_pb2.ModelConfig(
                name=self.name,
                backend="onnxruntime",
                version_policy={"specific": {"versions": [int(VERSION)]}},
                max_batch_size=self._batch if batched else 0,
                input=tensors[: len(inputs)],
                output=tensors[len(inputs) :],
                instance_group=[{"kind": "KIND_CPU" if cpu else "KIND_GPU", "count": 1}],
                dynamic_batching={"max_queue_delay_microseconds": _QUEUE_MICROSECONDS} if batched else None,
                model_warmup=_warm_up(tensors[: len(inputs)]),
                parameters=None if cpu else _GPU_PARAMETERS,
            )
            compatibility.check(written := bytes(model.SerializeToString()))
            return written, str(config)


def models_of(network: Network) -> list[Model]:
    """One, or for the detector one for each of `CANVASES`."""
    with loading(network):
        source = network.onnx()
        if network.name != DETECTOR:
            return [Model(network, network.name, source)]
        return [Model(network, f"{DETECTOR}-{c.height}x{c.width}", c.onnx(source), c.batch) for c in CANVASES]


def _shapes(source: bytes) -> tuple[bool, list[Shape]]:
    """Whether the graph can take several rows at once, and the shapes of its inputs, then of its outputs.

    What a file declares does not tell: many say one row and can take more, and some the reverse.
    """
    model = core().read_model(source)

    def with_rows(rows: int) -> list[Shape]:
        wanted = {port: port.partial_shape for port in model.inputs}
        for shape in wanted.values():
            shape[0] = rows
        model.reshape(wanted)
        ports = [*model.inputs, *model.outputs]
        return [[axis.get_length() if axis.is_static else -1 for axis in p.partial_shape] for p in ports]

    single = with_rows(1)
    try:
        several = with_rows(_TRIAL_ROWS)
    except RuntimeError:
        return False, single
    return all(
        a[1:] == b[1:] and b[0] in (_TRIAL_ROWS, -1) for a, b in zip(single, several, strict=True)
    ), single


def _declare(value: ValueInfoProto, shape: Shape, batched: bool) -> dict[str, Any]:
    """Give `value` this shape, since Triton demands that file and configuration agree. Returns its entry."""
    kind = value.type.tensor_type.elem_type
    axes: Sequence[str | int | None] = [None if size < 0 else size for size in shape]
    value.CopyFrom(helper.make_tensor_value_info(value.name, kind, ["batch", *axes[1:]] if batched else axes))
    dims = shape[1:] if batched else shape
    return {
        "name": value.name,
        "data_type": f"TYPE_{np_to_triton_dtype(helper.tensor_dtype_to_np_dtype(kind))}",
        # Triton has no rows of one bare number, so those travel as rows of length one.
        "dims": dims or [1],
        "reshape": None if dims else {"shape": []},
    }


def _warm_up(inputs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A GPU's first run is slow, so Triton makes it while loading, where the inputs' shapes are known."""
    if any(entry["reshape"] or -1 in entry["dims"] for entry in inputs):
        return []
    zeros = {e["name"]: {"data_type": e["data_type"], "dims": e["dims"], "zero_data": True} for e in inputs}
    return [{"name": "zeros", "batch_size": 1, "inputs": zeros}]
