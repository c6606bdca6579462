"""Muon (Jordan et al. 2024): momentum, with all of a weight matrix's directions moved equally far."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_DECAY = 0.1
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Muon(torch.optim.Optimizer):
    """A step's root mean square is about a fifth of `rate`, as AdamW's is. Vectors count as one row."""

    def __init__(self, module: nn.Module, rate: float) -> None:
        super().__init__([each for each in module.parameters() if each.requires_grad], {"lr": rate})

    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        with torch.no_grad():
            for weight in group["params"]:
                velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
                ahead = weight.grad.lerp(velocity.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
                rows = ahead.reshape(len(weight) if weight.ndim > 1 else 1, -1)
                if weight.ndim > 1:
                    weight.mul_(1 - group["lr"] * _DECAY)
                distance = 0.2 * group["lr"] * math.sqrt(max(rows.shape))
                weight.sub_(_orthogonal(rows).reshape(weight.shape), alpha=distance)


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near to 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5 if len(matrix) > 1 else 0):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix
