"""Muon (Jordan et al. 2024) for weights, and Adam for the rest, as the one optimiser that the loop takes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

_ADAM_SIZE = 0.2  # The usual root mean square of Adam's update, so that one learning rate serves both.


class Muon(torch.optim.AdamW):
    """Each of `weights` moves along its momentum with all singular values made about equal.

    A vector among them counts as one row, and does not decay.
    """

    def __init__(
        self,
        weights: Sequence[Tensor],
        others: Sequence[Tensor],
        rate: float,
        decay: float,
        precision: str = "float32",
        momentum: float = 0.95,
    ) -> None:
        groups: list[dict[str, Any]] = [{"params": weights, "weight_decay": decay}, {"params": others}]
        super().__init__(groups, rate, weight_decay=0)
        for weight in weights:  # Adam loads no state that lacks a step.
            self.state[weight] = {"momentum": torch.zeros_like(weight), "step": torch.zeros(())}
        self._momentum = momentum
        self._dtype = torch.bfloat16 if precision == "bfloat16" else torch.float32

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for weight in group["params"]:
            momentum = self.state[weight]["momentum"]
            momentum.lerp_(weight.grad, 1 - self._momentum)
            ahead = weight.grad.lerp(momentum, self._momentum).reshape(
                len(weight) if weight.ndim > 1 else 1, -1
            )
            direction = _orthogonal(ahead.to(self._dtype))
            if weight.ndim > 1:
                weight.mul_(1 - group["lr"] * group["weight_decay"])
            size = _ADAM_SIZE * max(direction.shape) ** 0.5
            weight.sub_(direction.reshape(weight.shape), alpha=group["lr"] * size)
            weight.grad = None  # So Adam passes it over.
        super().step()


def weights_and_others(module: nn.Module) -> tuple[list[Tensor], list[Tensor]]:
    """The weights of its dense convolutions and linear layers, and its other parameters."""
    layers = [each for each in module.modules() if isinstance(each, nn.Conv2d | nn.Linear)]
    weights = [each.weight for each in layers if getattr(each, "groups", 1) == 1]
    return weights, [each for each in module.parameters() if all(each is not weight for weight in weights)]


def _orthogonal(matrix: Tensor) -> Tensor:
    """Five Newton–Schulz steps towards the nearest matrix with orthonormal rows or columns."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    x: Tensor = matrix / (matrix.norm() + 1e-7)
    for _ in range(5 if len(x) > 1 else 0):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
