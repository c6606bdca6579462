"""An ONNX network as a frozen PyTorch module, to distil from or to train through."""

import inspect
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor, nn

from facewire import FacewireError, Reason
from facewire_training.kit.operators import OPERATORS


class Teacher(nn.Module):
    """Gives the network's first output. Gradients reach the input; the weights never change.

    It takes any batch size, and floats where the file declares uint8. Checkpoints leave it out.
    """

    def __init__(self, model: Path | bytes) -> None:
        super().__init__()
        try:
            graph = (onnx.load(model) if isinstance(model, Path) else onnx.load_from_string(model)).graph
            constants = {tensor.name: _tensor(tensor) for tensor in graph.initializer}
            self._input = next(value for value in graph.input if value.name not in constants).name
        except (DecodeError, StopIteration) as error:
            raise FacewireError(Reason.BAD_MODEL, "The teacher is not an ONNX network.") from error
        self._output = graph.output[0].name
        self._steps: list[tuple[partial[Tensor], list[str], str]] = []
        for node in graph.node:
            if node.op_type == "Constant":
                constants[node.output[0]] = _tensor(helper.get_attribute_value(node.attribute[0]))
            else:
                self._steps.append((_operator(node), list(node.input), node.output[0]))
        self._names = list(constants)
        for position, constant in enumerate(constants.values()):
            self.register_buffer(f"constant_{position}", constant, persistent=False)
        self._last_use = {name: step for step, (_, names, _) in enumerate(self._steps) for name in names}

    @property
    def stages(self) -> list[str]:
        """The names of the sums that end its residual blocks, in order."""
        return [output for operator, _, output in self._steps if operator.func is OPERATORS["Add"]]

    def forward(self, batch: Tensor) -> Tensor:
        return self.trace(batch, ())[0]

    def trace(self, batch: Tensor, names: Sequence[str]) -> list[Tensor]:
        """The output, and then the values of these `names` on the way to it."""
        values = {name: self.get_buffer(f"constant_{i}") for i, name in enumerate(self._names)}
        values[self._input] = batch
        for step, (operator, inputs, output) in enumerate(self._steps):
            values[output] = operator(*(values[name] if name else None for name in inputs))
            for name in set(inputs) - {"", self._output, *names}:
                if self._last_use[name] == step:
                    del values[name]
        return [values[name] for name in (self._output, *names)]


def _operator(node: NodeProto) -> partial[Tensor]:
    """Refuses an attribute that it would otherwise have to ignore."""
    if node.op_type not in OPERATORS:
        raise FacewireError(Reason.UNSUPPORTED, f"A teacher cannot use the operator {node.op_type}.")
    function = OPERATORS[node.op_type]
    attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    if attributes.get("auto_pad") == b"NOTSET":
        del attributes["auto_pad"]
    if unknown := sorted(attributes.keys() - inspect.signature(function).parameters.keys()):
        raise FacewireError(Reason.UNSUPPORTED, f"A teacher cannot use {node.op_type} with {unknown[0]}.")
    return partial(function, **attributes)


def _tensor(value: object) -> Tensor:
    return torch.tensor(numpy_helper.to_array(value) if isinstance(value, TensorProto) else value)
