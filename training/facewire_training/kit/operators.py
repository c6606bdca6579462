"""The ONNX operators of MobileFaceNet-like and ResNet-like embedders, in PyTorch.

Each takes a node's inputs by position, and its attributes under their ONNX names.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, cast

import torch
from onnx import helper
from torch import Tensor
from torch.nn import functional

_Pair = tuple[int, ...]


def _conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Sequence[int] = (1, 1),
    pads: Sequence[int] = (0, 0, 0, 0),
    dilations: Sequence[int] = (1, 1),
    group: int = 1,
    kernel_shape: object = None,
) -> Tensor:
    top, left, bottom, right = pads
    if (top, left) != (bottom, right):
        x, top, left = functional.pad(x, (left, right, top, bottom)), 0, 0
    if group == len(weight) == x.shape[1] and set(dilations) == {1} and not weight.requires_grad:
        return cast(Tensor, _Depthwise.apply(x, weight, bias, tuple(strides), (top, left)))
    return functional.conv2d(x, weight, bias, tuple(strides), (top, left), tuple(dilations), group)


class _Depthwise(torch.autograd.Function):
    """Its gradient is worked out as another forward convolution, which a CPU does many times faster."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, strides: _Pair, pads: _Pair
    ) -> Tensor:
        ctx.saved = x.shape, weight, strides, pads
        return functional.conv2d(x, weight, bias, strides, pads, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        shape, weight, strides, pads = ctx.saved
        rest = [kernel - 1 - pad for kernel, pad in zip(weight.shape[2:], pads, strict=True)]
        if strides != (1, 1):
            sides = [side + pad - other for side, pad, other in zip(shape[2:], pads, rest, strict=True)]
            spread = gradient.new_zeros(shape[0], *sides, shape[1]).permute(0, 3, 1, 2)
            spread[..., :: strides[0], :: strides[1]] = gradient
            gradient = spread
        flipped = weight.flip(2, 3).to(gradient.dtype)
        return functional.conv2d(gradient, flipped, None, 1, rest, groups=len(weight)), None, None, None, None


def _clip(x: Tensor, min: Tensor | float | None = None, max: Tensor | float | None = None) -> Tensor:
    """`clamp` gives the same, with a far slower gradient."""
    return functional.hardtanh(
        x, -math.inf if min is None else float(min), math.inf if max is None else float(max)
    )


def _batch_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float = 1e-5,
    momentum: object = None,
    spatial: object = None,
    training_mode: object = None,
) -> Tensor:
    return functional.batch_norm(x, mean, variance, scale, bias, eps=epsilon)


def _gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    product = alpha * ((a.T if transA else a) @ (b.T if transB else b))
    return product if c is None else product + beta * c


def _reshape(x: Tensor, shape: Tensor, *, allowzero: int = 0) -> Tensor:
    sides = [
        x.shape[axis] if side == 0 and not allowzero else side for axis, side in enumerate(shape.tolist())
    ]
    if sides[0] == 1:  # A file made for one picture at a time.
        sides[0] = len(x)
    return x.reshape(sides)


def _reduce_mean(
    x: Tensor,
    given: Tensor | None = None,
    *,
    axes: Sequence[int] = (),
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Tensor:
    chosen = list(axes) if given is None else given.tolist()
    return x if noop_with_empty_axes and not chosen else x.mean(chosen or None, keepdim=bool(keepdims))


def _cast(x: Tensor, *, to: int) -> Tensor:
    dtype: torch.dtype = getattr(torch, helper.tensor_dtype_to_np_dtype(to).name)
    return x.to(dtype)


OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": lambda a, b: a + b,
    "BatchNormalization": _batch_normalization,
    "Cast": _cast,
    "Clip": _clip,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": _conv,
    "Div": lambda a, b: a / b,
    "Dropout": lambda x, *_, ratio=None, seed=None: x,
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Gemm": _gemm,
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (alpha * x + beta).clamp(0, 1),
    "HardSwish": lambda x: functional.hardswish(x),
    "Identity": lambda x: x,
    "LeakyRelu": lambda x, alpha=0.01: functional.leaky_relu(x, alpha),
    "MatMul": lambda a, b: a @ b,
    "Mul": lambda a, b: a * b,
    "PRelu": lambda x, slope: torch.lerp(x.relu(), x, slope.to(x.dtype)),  # Quicker than `prelu` on a CPU.
    "ReduceMean": _reduce_mean,
    "Relu": lambda x: x.relu(),
    "Reshape": _reshape,
    "Sigmoid": lambda x: x.sigmoid(),
    "Sub": lambda a, b: a - b,
    "Transpose": lambda x, perm: x.permute(perm),
}
