"""The detector as Triton runs it: one model for each of a few fixed shapes, sending back only likely cells.

Triton batches only neighbours in a model's queue that have the same shape, so each shape has a queue of its
own. A tile is sent in the corner of the smallest canvas that holds it, with its size. The graph clears
what lies outside the tile before each convolution, so the answers are those for the tile alone.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import GraphProto, TensorProto, helper, numpy_helper

from facewire.runtime.detector_output import CHANNELS, LOWEST_LOGIT, OBJECT, STRIDES
from facewire.runtime.triton import compatibility
from facewire.types import Array


class Canvas(NamedTuple):
    height: int
    width: int
    batch: int
    padded: bool = True
    """Whether it also takes smaller tiles."""

    def holds(self, height: int, width: int) -> bool:
        return (height <= self.height and width <= self.width) if self.padded else (height, width) == self[:2]

    def inputs(self, tiles: Array) -> list[Array]:
        if not self.padded:
            return [tiles]
        count, height, width = tiles.shape[:3]
        if (height, width) != self[:2]:
            tiles = np.pad(tiles, ((0, 0), (0, self.height - height), (0, self.width - width), (0, 0)))
        return [tiles, np.full((count, 2), (height, width), np.float32)]

    def grids(self, answers: Sequence[list[Array]], height: int, width: int) -> list[Array]:
        """The detector's grids, from each request's answer. Cells that were not sent show no object."""
        shapes = [(self.height // stride, self.width // stride) for stride in STRIDES]
        ends = np.cumsum([rows * columns for rows, columns in shapes])
        count, first = sum(len(places) for _, places in answers), 0
        dense = np.zeros((count, ends[-1], CHANNELS), np.float32)
        dense[..., OBJECT] = -np.inf
        for cells, places in answers:
            likely = (places >= 0).nonzero()
            dense[first + likely[0], places[likely]] = cells[likely]
            first += len(places)
        return [
            part.reshape(count, *shape, CHANNELS)[:, : height // stride, : width // stride]
            for part, shape, stride in zip(np.split(dense, ends[:-1], 1), shapes, STRIDES, strict=True)
        ]

    def onnx(self, detector: bytes) -> bytes:
        """Rewrites what `models.rewriting.detector` made."""
        model = compatibility.extensible(onnx.load_from_string(detector))
        _Rewriter(model.graph, self).rewrite()
        return bytes(model.SerializeToString())


CANVASES = (
    Canvas(96, 96, 64, padded=False),  # A look at one face.
    Canvas(128, 128, 64, padded=False),  # What changed in a video.
    Canvas(256, 256, 32),
    Canvas(256, 640, 16),
    Canvas(640, 256, 16),
    Canvas(640, 640, 8),
)


@cache
def canvas_for(height: int, width: int) -> Canvas:
    return next(canvas for canvas in CANVASES if canvas.holds(height, width))


class _Rewriter:
    def __init__(self, graph: GraphProto, canvas: Canvas) -> None:
        self._graph = graph
        self._canvas = canvas
        self._masks: dict[int, str] = {}

    def rewrite(self) -> None:
        graph, grids = self._graph, [output.name for output in self._graph.output]
        for axis, side in zip(graph.input[0].type.tensor_type.shape.dim[1:3], self._canvas[:2], strict=True):
            axis.dim_value = side
        if self._canvas.padded:
            graph.input.append(helper.make_tensor_value_info("size", TensorProto.FLOAT, ["batch", 2]))
            self._clear_outside()
        del graph.output[:]
        self._keep_likely(grids)

    def _clear_outside(self) -> None:
        """Beyond a tile's edge a convolution must see zeros, and not the features of black pixels."""
        layers, strides = list(self._graph.node), {self._graph.input[0].name: 1}
        del self._graph.node[:]
        for layer in layers:
            stride = strides.get(layer.input[0], 0) if layer.input else 0
            attributes = {attribute.name: attribute.ints for attribute in layer.attribute}
            if layer.op_type == "Conv" and stride > 1 and any(attributes.get("pads", ())):
                layer.input[0] = self._add("Mul", layer.input[0], self._mask(stride))
            self._graph.node.append(layer)
            step = attributes.get("strides", [1])[0]
            strides[layer.output[0]] = stride // 2 if layer.op_type == "Resize" else stride * step

    def _mask(self, stride: int) -> str:
        """1 inside the tile and 0 outside, shaped (batch, 1, rows, columns)."""
        if stride not in self._masks:
            inside = []
            for axis, shape in enumerate(((-1, 1), (1, -1))):
                edge = self._add("Reshape", self._add("Gather", "size", axis, axis=1), [-1, 1, 1, 1])
                starts = np.arange(0, self._canvas[axis], stride, dtype=np.float32).reshape(shape)
                inside.append(self._add("Cast", self._add("Less", starts, edge), to=TensorProto.FLOAT))
            self._masks[stride] = self._add("Mul", *inside)
        return self._masks[stride]

    def _keep_likely(self, grids: list[str]) -> None:
        """Give as many cells a row as the busiest row of the batch needs, and their places, or −1."""
        add = self._add
        cells = add("Concat", *(add("Reshape", grid, [0, -1, CHANNELS]) for grid in grids), axis=1)
        passed = add("GreaterOrEqual", add("Gather", cells, OBJECT, axis=2), np.float32(LOWEST_LOGIT))
        likely = add("Cast", passed, to=TensorProto.FLOAT)
        if self._canvas.padded:
            masks = [add("Reshape", self._mask(stride), [0, -1]) for stride in STRIDES]
            likely = add("Mul", likely, add("Concat", *masks, axis=1))
        most = add("Max", add("ReduceMax", add("ReduceSum", likely, [1], keepdims=0)), np.float32(1))
        count = add("Cast", most, to=TensorProto.INT64)
        self._graph.node.append(helper.make_node("TopK", [likely, count], ["kept", "kept.places"]))
        places = add("Where", add("Greater", "kept", np.float32(0)), "kept.places", -1)
        self._graph.node.append(
            helper.make_node(
                "GatherND", [cells, add("Unsqueeze", "kept.places", [2])], ["cells"], batch_dims=1
            )
        )
        self._graph.node.append(helper.make_node("Cast", [places], ["places"], to=TensorProto.INT32))
        self._graph.output.extend(
            [
                helper.make_tensor_value_info("cells", TensorProto.FLOAT, ["batch", "count", CHANNELS]),
                helper.make_tensor_value_info("places", TensorProto.INT32, ["batch", "count"]),
            ]
        )

    def _add(self, operator: str, *inputs: object, **attributes: Any) -> str:
        """Append a node, and return its output's name. An input is a name, or else a constant."""
        name = f"canvas.{len(self._graph.node)}"
        names = [given if isinstance(given, str) else f"{name}.{i}" for i, given in enumerate(inputs)]
        for given, constant in zip(inputs, names, strict=True):
            if not isinstance(given, str):
                self._graph.initializer.append(numpy_helper.from_array(np.asarray(given), constant))
        self._graph.node.append(helper.make_node(operator, names, [name], **attributes))
        return name
