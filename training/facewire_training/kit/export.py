"""From a PyTorch network to an ONNX file that the engine is known to run alike."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from facewire import FacewireError, Reason
from facewire.plugin import Network
from facewire.runtime.openvino.runtime import OpenVinoRuntime
from facewire.types import Array
from facewire_training.kit import outputs

TOLERANCE = 1e-3
"""How far an output may stray from PyTorch's, as a share of that output's largest value."""

HALF_TOLERANCE = 1e-2
"""The same, where the weights are rounded to float16."""


def normalised(pixels: Tensor) -> Tensor:
    """The first step of our networks: uint8 (n, height, width, channels) to channels first, −1 to 1."""
    return pixels.to(torch.float32, copy=True).div_(127.5).sub_(1).permute(0, 3, 1, 2)


def export(
    network: nn.Module, samples: Array, path: Path, *, half: bool = False, any_size: bool = False
) -> None:
    """Write `network`, with a free batch axis, if the engine's runtime agrees with it on `samples`.

    `half` stores the weights as float16, which halves the file. They are still run in float32.
    `any_size` frees the height and the width too, of a network that never reshapes.
    """
    batch = torch.tensor(samples)
    data = convert(network.eval(), batch, half, any_size)
    tolerance = HALF_TOLERANCE if half else TOLERANCE
    with torch.no_grad():
        answer = network(batch)
    expected = [answer] if isinstance(answer, Tensor) else answer
    actual = OpenVinoRuntime(1).run(Network(path.stem, path, lambda _: data), samples)
    for ours, theirs in zip((each.double().numpy() for each in expected), actual, strict=True):
        if ours.shape != theirs.shape or not np.abs(ours - theirs).max() <= tolerance * np.abs(ours).max():
            raise FacewireError(
                Reason.BAD_MODEL, f"{path.name} would not give PyTorch's answers, so it was not written."
            )
    outputs.write(path, data, outputs.is_network)


def convert(network: nn.Module, batch: Tensor, half: bool = False, any_size: bool = False) -> bytes:
    for name in "torch.onnx", "onnxscript":
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network,
            (torch.cat([batch[:1], batch[-1:]]),),  # An axis of length one would be fixed.
            input_names=[outputs.INPUT],
            dynamic_shapes=[{0: "batch"}],
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter notes source lines, with the paths of the machine that ran it.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    del graph.value_info[:]
    for value in (*graph.input, *graph.output) if any_size else ():
        for axis, name in zip(value.type.tensor_type.shape.dim[1:3], ("height", "width"), strict=True):
            axis.dim_param = f"{value.name}_{name}"
    if half:
        _store_in_half(graph)
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())


def _store_in_half(graph: onnx.GraphProto) -> None:
    """Biases and other vectors take little room, and are left as they are."""
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) > 1:
            name, stored = tensor.name, f"{tensor.name}.float16"
            graph.node.insert(0, helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT))
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), stored))
