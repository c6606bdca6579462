"""Turns a float OpenVINO model into an INT8 one.

Every channel of a layer's input gets its own scale, which is folded into that layer's weights. General
tools use one scale a tensor, which on SFace loses more than twice as much at the same speed.
"""

from collections.abc import Callable

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from openvino.passes import ConstantFolding, Manager

from facewire.types import Array

_COLOURS = 3
_HEADROOM = 1.35  # Real input reaches further than the samples, except at the first layer.


def quantize(model: ov.Model, run: Callable[[ov.Model], list[Array]], weight_limit: int) -> ov.Model:
    """A copy of `model` whose convolutions and matrix products work on 8-bit integers.

    `run` gives a model's outputs for the sample inputs. Weights run from −`weight_limit` to `weight_limit`.
    """
    model = model.clone()
    passes = Manager()
    passes.register_pass(ConstantFolding())
    passes.run_passes(model)
    layers = [_as_convolution(node) for node in model.get_ordered_ops() if _has_weights(node)]
    if not layers:
        return model
    summaries = [summary for layer in layers for summary in _summaries(layer.input_value(0))]
    measured = run(ov.Model(summaries, model.get_parameters()))
    for layer, peaks, means in zip(layers, measured[::2], measured[1::2], strict=True):
        headroom = 1 if layer is layers[0] else _HEADROOM
        _quantize_layer(layer, peaks.max(axis=0) * headroom, means.mean(axis=0), weight_limit)
    model.validate_nodes_and_infer_types()
    return model


def _has_weights(node: ov.Node) -> bool:
    kind = node.get_type_name()
    if kind not in ("Convolution", "GroupConvolution", "MatMul"):
        return False
    weights = node.input_value(1)
    if weights.get_node().get_type_name() != "Constant":
        return False
    if kind == "MatMul":
        return bool(node.get_attributes()["transpose_b"]) and len(node.input_value(0).partial_shape) == 2
    return kind == "Convolution" or list(weights.shape)[1:3] == [1, 1]  # Of grouped ones, only depthwise.


def _as_convolution(layer: ov.Node) -> ov.Node:
    """Without VNNI, OpenVINO's integer matrix product is several times slower than its convolution."""
    if layer.get_type_name() != "MatMul":
        return layer
    weights = layer.input_value(1).get_node().get_data()[..., None, None].copy()
    column = ops.unsqueeze(layer.input_value(0), [2, 3])
    convolution = ops.convolution(column, ops.constant(weights), [1, 1], [0, 0], [0, 0], [1, 1])
    layer.output(0).replace(ops.squeeze(convolution, [2, 3]).output(0))
    return convolution


def _summaries(source: ov.Output) -> list[ov.Node]:
    """The largest magnitude and the mean of each channel."""
    channels = ops.reshape(source, [0, 0, -1], special_zero=True)
    return [ops.reduce_max(ops.absolute(channels), [2]), ops.reduce_mean(channels, [2])]


def _quantize_layer(layer: ov.Node, peaks: Array, means: Array, weight_limit: int) -> None:
    source, kind = layer.input_value(0), layer.get_type_name()
    weights = layer.input_value(1).get_node().get_data().astype(np.float32)
    cells = list(source.partial_shape)[2:]
    by_channel = [1, -1] + [1] * len(cells)

    # A channel that the samples leave nearly idle may still be lively on real input.
    steps = np.maximum(peaks, max(np.median(peaks) / 4, 1e-6)) / 127
    # One value each is too little to tell the channels' ranges apart, and colours share theirs.
    one_step = all(side == 1 for side in cells) or len(steps) == _COLOURS
    if one_step:
        steps = np.full_like(steps, steps.max())
    integers = _to_integers(source, np.asarray(steps.max()) if one_step else steps.reshape(by_channel))

    if kind == "GroupConvolution":
        by_channel, weight_limit = [-1] + [1] * (weights.ndim - 1), 127  # Depthwise sums cannot saturate.
    weights = weights * steps.reshape(by_channel)
    scales = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True) / weight_limit + 1e-20
    rounded = _round(weights / scales)
    stored = ops.convert(ops.constant(rounded.astype(np.int8)), "f32")
    layer.input(0).replace_source_output(integers.output(0))
    layer.input(1).replace_source_output(ops.multiply(stored, _constant(scales)).output(0))

    # Rounding shifts each output's mean. Add back what was lost.
    lost = (
        ((weights - rounded * scales) * (means / steps).reshape(by_channel)).reshape(len(weights), -1).sum(1)
    )
    consumers = layer.output(0).get_target_inputs()
    corrected = ops.add(layer, _constant(lost.reshape([1, -1] + [1] * len(cells))))
    for consumer in consumers:
        consumer.replace_source_output(corrected.output(0))


def _to_integers(source: ov.Output, step: Array) -> ov.Node:
    """With one step it goes before a transposition, which OpenVINO can then merge into the next layer."""
    node = source.get_node()
    if node.get_type_name() == "Transpose" and not step.ndim:
        return ops.transpose(_to_integers(node.input_value(0), step), node.input_value(1))
    limits: tuple[Array | float, ...] = -128 * step, 127 * step, -128, 127
    return ops.fake_quantize(source, *map(_constant, limits), levels=256)


def _round(weights: Array) -> Array:
    """Round so that each kernel keeps its sum. Otherwise edge filters answer to brightness, and dark
    faces come out wrong.
    """
    rounded = np.round(weights)
    if weights.ndim < 4 or weights.shape[-2:] == (1, 1):
        return rounded
    errors = (weights - rounded).reshape(*weights.shape[:-2], -1)
    missing = np.round(errors.sum(axis=-1, keepdims=True))
    # Move the weights that were nearest to rounding the other way.
    ranks = (-np.sign(missing) * errors).argsort().argsort()
    moves = np.sign(missing) * (ranks < np.abs(missing))
    return np.asarray(rounded + moves.reshape(weights.shape))


def _constant(value: Array | float) -> ov.Node:
    return ops.constant(np.asarray(value, np.float32))
