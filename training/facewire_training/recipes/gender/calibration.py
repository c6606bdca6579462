"""Uses the faces that were kept from training: to fit the network's confidence, and to check its answers."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional

from facewire.types import Pixels
from facewire_training.datasets import ADULT
from facewire_training.kit.metrics import percent
from facewire_training.recipes.gender.augmentation import blurred, non_face, view
from facewire_training.recipes.gender.data import Source
from facewire_training.recipes.gender.network import Calibration, GenderNetwork

_CHUNK = 64


def calibrate(network: GenderNetwork, sources: Sequence[Source], seed: int) -> None:
    """Fit `network.calibration`. Each face counts as it is, blurred, and as in training."""
    random, shape = np.random.default_rng(seed), network.shape
    windows, labels = [], []
    for source in sources:
        for crop, label in zip(source.faces(source.held_out), source.labels[source.held_out], strict=True):
            clean = crop[shape.window]
            windows += [clean, blurred(clean, random.uniform(0.2, 1), random), view(crop, shape, random)[0]]
            labels += [label] * 3
    if not (faces := len(windows)):
        return
    windows += [non_face(shape.side, random) for _ in range(faces // 3)]
    with torch.no_grad():
        readings, maps = map(torch.cat, zip(*map(network.evidence, _chunks(np.stack(windows))), strict=True))
    gate = LogisticRegression(alpha=100, max_iter=500).fit(maps.numpy(), np.arange(len(maps)) < faces)
    network.calibration.gate_weights.copy_(torch.tensor(gate.coef_))
    network.calibration.gate_bias.copy_(torch.tensor(gate.intercept_))
    _fit_scale(network.calibration, readings[:faces], maps[:faces], torch.tensor(labels).float()[:, None])


def _fit_scale(calibration: Calibration, readings: Tensor, maps: Tensor, truth: Tensor) -> None:
    """By likelihood, with a standard normal prior, which matters only where there are few faces."""
    fitted = [calibration.weights.requires_grad_(), calibration.bias.requires_grad_()]
    optimizer = torch.optim.LBFGS(fitted, max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        misfit = functional.binary_cross_entropy_with_logits(calibration(readings, maps), truth)
        total = misfit + torch.cat(fitted).square().sum() / (2 * len(truth))
        torch.autograd.backward(total)
        return total

    optimizer.step(loss)  # type: ignore[no-untyped-call]
    calibration.requires_grad_(False)


@torch.no_grad()
def validate(network: GenderNetwork, sources: Sequence[Source]) -> dict[str, float]:
    """The percentage right in each source's held-out faces, and in its adults where it gives ages."""
    results = {}
    for source in sources:
        if len(rows := source.held_out):
            chances = torch.cat([network(chunk) for chunk in _chunks(source.faces(rows))])[:, 0].numpy()
            right = (chances > 0.5) == source.labels[rows]
            results[f"{source.name}_%"] = percent(right.mean())
            if (adults := source.ages[rows] >= ADULT).any():
                results[f"{source.name}_adults_%"] = percent(right[adults].mean())
    return results


def _chunks(pixels: Pixels) -> Sequence[Tensor]:
    return torch.split(torch.tensor(pixels), _CHUNK)
