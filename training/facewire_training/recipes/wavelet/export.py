"""Writes ResNet-14 with its weights in a byte each, and encodes faces with the file."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from facewire.common import files
from facewire.plugin import Network
from facewire.runtime.openvino.runtime import OpenVinoRuntime
from facewire.types import Floats, Pixels
from facewire_training.kit.export import export
from facewire_training.recipes.wavelet.network import ResNet14
from facewire_wavelet import features

_SMALL = 2000  # Tensors of fewer numbers stay as they are.


def write(network: ResNet14, samples: Pixels, out: Path) -> Path:
    """The file still computes in float: its weights are expanded when it is loaded."""
    path = out / features.RESNET.path.name
    export(network, samples, path)
    model = onnx.load(path)
    graph = model.graph
    for tensor in list(graph.initializer):
        weights, name = numpy_helper.to_array(tensor), tensor.name
        if weights.size >= _SMALL:
            scales = np.abs(weights).max(tuple(range(1, weights.ndim)), keepdims=True, initial=1e-12) / 127
            tensor.CopyFrom(numpy_helper.from_array((weights / scales).round().astype(np.int8), f"{name}.8"))
            graph.initializer.append(numpy_helper.from_array(scales, f"{name}.scales"))
            graph.node.insert(0, helper.make_node("Mul", [f"{name}.32", f"{name}.scales"], [name]))
            graph.node.insert(
                0, helper.make_node("Cast", [tensor.name], [f"{name}.32"], to=onnx.TensorProto.FLOAT)
            )
    onnx.checker.check_model(model)
    files.write_atomic(path, model.SerializeToString())
    return path


def encode(path: Path, crops: Pixels) -> Floats:
    """The vectors that the recognizer would store for `crops`, with this file as its network."""
    outputs = OpenVinoRuntime(1).run(Network(path.stem, path), features.with_mirrors(crops))
    return features.joined(crops, outputs[0])
