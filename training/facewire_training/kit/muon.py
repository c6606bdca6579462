"""Muon (Jordan et al. 2024), which gets much further than Adam in a short run.

PyTorch's own takes only matrices, so it can train neither convolutions nor a whole network.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

_ITERATIONS = 5
_POLYNOMIAL = 3.4445, -4.7750, 2.0315


class Muon(torch.optim.AdamW):
    """Muon for the weights of convolutions and linear layers, and AdamW for the rest, at one rate."""

    def __init__(self, network: nn.Module, rate: float, weight_decay: float) -> None:
        layers = (layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear))
        self._weights = [layer.weight for layer in layers]
        others = [each for each in network.parameters() if all(each is not w for w in self._weights)]
        groups: list[dict[str, object]] = [
            {"params": self._weights, "weight_decay": weight_decay},
            {"params": others},
        ]
        super().__init__(groups, rate, weight_decay=0)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for weight in self._weights:
            assert weight.grad is not None
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            self.state[weight].setdefault("step", torch.zeros(()))  # AdamW looks for it when it resumes.
            momentum.lerp_(weight.grad, 0.05)
            update = _orthogonal(weight.grad.lerp(momentum, 0.95).flatten(1))
            size = 0.2 * max(update.shape) ** 0.5  # That of a step of Adam's.
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * size)
            weight.grad = None  # So that AdamW leaves it alone.
        super().step()


def _orthogonal(matrix: Tensor) -> Tensor:
    """About the nearest matrix whose singular values are all one, by Newton–Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    a, b, c = _POLYNOMIAL
    x: Tensor = matrix / (torch.linalg.matrix_norm(matrix) + 1e-12)
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = a * x + (b * gram + c * gram @ gram) @ x
    return x
