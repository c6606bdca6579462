"""Rewrites a detector's or an embedder's ONNX file, as its manifest says, into the form that the engine runs.

Both then take uint8 pictures shaped (batch, height, width, 3). The embedder takes RGB and gives one vector a
picture. The detector takes BGR and gives the grids of `runtime.detector_output`.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from facewire.imaging.alignment import CROP_SIZE
from facewire.models.manifest import DetectorManifest, EmbedderInput, EmbedderManifest, Input
from facewire.runtime.detector_output import CHANNELS, STRIDES
from facewire.types import Array

_YUNET_HEADS = ("cls", "obj", "bbox", "kps")


def detector(path: Path, manifest: DetectorManifest) -> bytes:
    """For any picture whose sides are multiples of 32."""
    model = onnx.load(path)
    graph = model.graph
    if manifest.layout == "yunet":
        _require_outputs(graph, [f"{head}_{stride}" for head in _YUNET_HEADS for stride in STRIDES])
    else:
        _require_grids(graph)
        if _is_prepared(graph, manifest.input, "bgr"):
            return bytes(model.SerializeToString())
    weights = _float_weights(graph)
    if manifest.layout == "yunet":
        _join_heads(graph, weights)
    _take_pixels(graph, weights, ["height", "width"], manifest.input, "bgr")
    return _finish(model, weights)


def embedder(path: Path, manifest: EmbedderManifest, also: Sequence[str] = ()) -> bytes:
    """Only the embedding is kept of its outputs. `also` names more values to give."""
    model = onnx.load(path)
    graph = model.graph
    wanted = manifest.output or graph.output[0].name
    _require_outputs(graph, [wanted])
    for other in [output for output in graph.output if output.name != wanted]:
        graph.output.remove(other)
    graph.output.extend(map(helper.make_empty_tensor_value_info, also))
    if _is_prepared(graph, manifest.input, "rgb") and manifest.input.size == CROP_SIZE:
        return bytes(model.SerializeToString())
    weights = _float_weights(graph)
    if manifest.input.size != CROP_SIZE:
        _resize_input(model, weights, manifest.input.size)
    _take_pixels(graph, weights, [CROP_SIZE, CROP_SIZE], manifest.input, "rgb")
    for axis in graph.output[0].type.tensor_type.shape.dim[:1]:
        axis.dim_param = "batch"
    return _finish(model, weights)


def has_yunet_outputs(path: Path) -> bool:
    return any(output.name.partition("_")[0] in _YUNET_HEADS for output in onnx.load(path).graph.output)


def default_input(path: Path) -> EmbedderInput:
    """Of an embedder with no manifest: RGB from −1 to 1, unless its graph begins by scaling 0 to 255."""
    graph = onnx.load(path).graph
    if _takes_uint8(graph) or _first_step(graph, graph.input[0].name) in ("Sub", "Mul", "Div"):
        return EmbedderInput(channels="rgb")
    return EmbedderInput(channels="rgb", mean=127.5, std=127.5)


def expanded(path: Path) -> bytes:
    """The file with float weights and no other change, which is how OpenCV can run it."""
    model = onnx.load(path)
    return _finish(model, _float_weights(model.graph))


def _first_step(graph: GraphProto, value: str) -> str | None:
    """The first operator that changes the value."""
    node = next((node for node in graph.node if value in node.input), None)
    if node and node.op_type in ("Identity", "Cast"):
        return _first_step(graph, node.output[0])
    return node.op_type if node else None


def _takes_uint8(graph: GraphProto) -> bool:
    return graph.input[0].type.tensor_type.elem_type == TensorProto.UINT8


def _is_prepared(graph: GraphProto, wanted: Input, channels: str) -> bool:
    """What `facewire train` writes needs no rewriting."""
    return (
        _takes_uint8(graph)
        and not _channels_first(graph)
        and not _scaled(wanted)
        and wanted.channels == channels
    )


def _scaled(wanted: Input) -> bool:
    return (wanted.mean, wanted.std) != (0, 1)


def _channels_first(graph: GraphProto) -> bool:
    return [axis.dim_value for axis in graph.input[0].type.tensor_type.shape.dim[3:]] != [3]


def _require_outputs(graph: GraphProto, names: Sequence[str]) -> None:
    present = [output.name for output in graph.output]
    if missing := [name for name in names if name not in present]:
        raise ValueError(f"it lacks the outputs {', '.join(missing)}. It has {', '.join(present)}.")


def _require_grids(graph: GraphProto) -> None:
    """The outputs go by their order. One whose shape is not declared is taken on trust."""
    shapes = [[axis.dim_value for axis in output.type.tensor_type.shape.dim] for output in graph.output]
    grids = [not shape or shape[3:] in ([CHANNELS], [0]) for shape in shapes]
    missing = [f"grid_{stride}" for i, stride in enumerate(STRIDES) if i >= len(grids) or not grids[i]]
    if missing or len(grids) > len(STRIDES):
        lack = f"it lacks the outputs {', '.join(missing)}" if missing else "it has too many outputs"
        raise ValueError(
            f"{lack}. A detector gives one grid for each of the strides {STRIDES}, shaped (batch, rows, "
            f"columns, {CHANNELS}), or has YuNet's outputs. It has {', '.join(o.name for o in graph.output)}."
        )


def _float_weights(graph: GraphProto) -> dict[str, Array]:
    """The graph's constants by name, with block-quantised ones expanded and their nodes removed."""
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]
    for node in list(graph.node):
        if node.op_type not in ("DequantizeLinear", "Reshape") or not set(node.input) <= weights.keys():
            continue
        values, *others = (weights[name] for name in node.input)
        attributes = {attribute.name: attribute.i for attribute in node.attribute}
        if node.op_type == "Reshape":
            weights[node.output[0]] = values.reshape(others[0])
        elif "block_size" in attributes:
            axis = attributes.get("axis", 1)
            blocks = np.arange(values.shape[axis]) // attributes["block_size"]
            scale, zero = (other.take(blocks, axis) for other in others)
            weights[node.output[0]] = (values.astype(np.float32) - zero) * scale
        else:
            continue
        graph.node.remove(node)
    del graph.input[:]
    graph.input.append(inputs[0])  # SFace also lists the names that its weights once had.
    return weights


def _join_heads(graph: GraphProto, weights: dict[str, Array]) -> None:
    """Stack each stride's four heads into one: the same numbers, from a quarter of the layers."""
    producers = {name: node for node in graph.node for name in node.output}

    def convolution_before(name: str) -> NodeProto:
        node = producers[name]
        return node if node.op_type == "Conv" else convolution_before(node.input[0])

    def stack(layers: list[NodeProto], source: str, name: str, **attributes: object) -> None:
        for position, part in ((1, "weight"), (2, "bias")):
            weights[f"{name}.{part}"] = np.concatenate([weights[layer.input[position]] for layer in layers])
        inputs = [source, f"{name}.weight", f"{name}.bias"]
        graph.node.append(helper.make_node("Conv", inputs, [name], **attributes))  # type: ignore[arg-type]

    del graph.output[:]
    for stride in STRIDES:
        last = [convolution_before(f"{head}_{stride}") for head in _YUNET_HEADS]
        first = [producers[layer.input[0]] for layer in last]
        grid = f"grid_{stride}"
        stack(first, first[0].input[0], f"{grid}.pointwise")
        stack(last, f"{grid}.pointwise", f"{grid}.depthwise", group=CHANNELS, pads=[1, 1, 1, 1])
        graph.node.append(helper.make_node("Transpose", [f"{grid}.depthwise"], [grid], perm=[0, 2, 3, 1]))
        shape: list[str | int] = ["batch", f"rows_{stride}", f"columns_{stride}", CHANNELS]
        graph.output.append(helper.make_tensor_value_info(grid, TensorProto.FLOAT, shape))


def _resize_input(model: ModelProto, weights: dict[str, Array], size: int) -> None:
    """Make a network for crops of another size take those of `CROP_SIZE`."""
    graph, scale = model.graph, (size + 0.01) / CROP_SIZE  # Resize rounds sizes down.
    axes = [1, 1, scale, scale] if _channels_first(graph) else [1, scale, scale, 1]
    weights["crop.scales"], weights["crop.region"] = np.array(axes, np.float32), np.zeros(0, np.float32)
    opset = next(each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
    inputs = ["crop", "crop.region", "crop.scales"] if opset > 10 else ["crop", "crop.scales"]
    graph.node.insert(0, helper.make_node("Resize", inputs, [graph.input[0].name], mode="linear"))
    graph.input[0].name = "crop"


def _take_pixels(
    graph: GraphProto, weights: dict[str, Array], sides: list[str | int], wanted: Input, channels: str
) -> None:
    """Replace the input by uint8 pixels in the order `channels`, and the steps from those to `wanted`."""
    name, kind = "pixels", graph.input[0].type.tensor_type.elem_type
    if graph.input[0].name == name:
        name = "given.pixels"
    nodes = [helper.make_node("Cast", [name], ["pixels.float"], to=TensorProto.FLOAT)]

    def add(operator: str, output: str, *constants: str, **attributes: object) -> None:
        nodes.append(helper.make_node(operator, [*nodes[-1].output, *constants], [output], **attributes))  # type: ignore[arg-type]

    if wanted.channels != channels:
        weights["pixels.order"] = np.array([2, 1, 0])
        add("Gather", "pixels.swapped", "pixels.order", axis=3)
    if _scaled(wanted):
        weights["pixels.middle"] = np.array(wanted.mean, np.float32)
        weights["pixels.spread"] = np.array(wanted.std, np.float32)
        add("Sub", "pixels.centred", "pixels.middle")
        add("Div", "pixels.scaled", "pixels.spread")
    if kind != TensorProto.FLOAT:
        add("Cast", "pixels.cast", to=kind)
    add("Transpose", graph.input[0].name, perm=[0, 3, 1, 2] if _channels_first(graph) else [0, 1, 2, 3])
    for position, node in enumerate(nodes):
        graph.node.insert(position, node)
    graph.input[0].CopyFrom(helper.make_tensor_value_info(name, TensorProto.UINT8, ["batch", *sides, 3]))


def _finish(model: ModelProto, weights: dict[str, Array]) -> bytes:
    """Drop what no output needs, and the shapes recorded for the old input."""
    graph = model.graph
    needed = {output.name for output in graph.output}
    for position, node in reversed(list(enumerate(graph.node))):
        if needed.isdisjoint(node.output):
            del graph.node[position]
        else:
            needed.update(node.input)
    del graph.value_info[:], graph.initializer[:]
    graph.initializer.extend(
        numpy_helper.from_array(v, name) for name, v in weights.items() if name in needed
    )
    return bytes(model.SerializeToString())
