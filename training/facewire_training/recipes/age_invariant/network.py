"""The two halves of the cross-age paper's g = h − μf: a ResNet for h, and CCA for f."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import Tensor, nn

from facewire.types import Array, Floats
from facewire_training.kit.export import normalised
from facewire_training.kit.layers import layer

DIMENSIONS = 128
_COMPONENTS = 32
_PHOTOS_A_COMPONENT = 8


class Residual(nn.Module):
    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(layer(before, after, 3, stride), nn.ReLU(), layer(after, after, 3, 1))
        self.shortcut = nn.Identity() if (before, stride) == (after, 1) else layer(before, after, 1, stride)

    def forward(self, maps: Tensor) -> Tensor:
        return torch.relu(self.body(maps) + self.shortcut(maps))


class ResNet(nn.Module):
    """h, from BGR 0–255 shaped (n, side, side, 3). `depth` is the number of blocks at each width."""

    def __init__(self, widths: Sequence[int], depth: int) -> None:
        super().__init__()
        layers: list[nn.Module] = [layer(3, widths[0], 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
        before = widths[0]
        for stage, width in enumerate(widths):
            for block in range(depth):
                layers.append(Residual(before, width, 2 if stage and not block else 1))
                before = width
        self.body = nn.Sequential(*layers)
        self.head = nn.Linear(before, DIMENSIONS)
        # Distances that start far beyond the margin make the first steps collapse the network.
        self.head.weight.data *= 0.2

    def forward(self, pixels: Tensor) -> Tensor:
        maps = self.body(normalised(pixels))
        h: Tensor = self.head(maps.mean(dim=(2, 3)))
        return h


class Shrink(nn.Module):
    """Averages squares of `factor` pixels, in pictures shaped (n, side, side, 3)."""

    def __init__(self, factor: int) -> None:
        super().__init__()
        self.pool = nn.AvgPool2d(factor)

    def forward(self, pixels: Tensor) -> Tensor:
        small: Tensor = self.pool(pixels.permute(0, 3, 1, 2).float())
        return small.permute(0, 2, 3, 1)


def fuse(texture: Floats, shape: Floats, ages: Array) -> tuple[Floats, float]:
    """Weights on X followed by Y, and a bias, that give f = aᵀX + bᵀY from the top canonical pair.

    CCA sees only each side's leading principal components, or with more features than photos it would
    correlate them perfectly by chance. `ages` choose only the sign of f, whose variance is 1.
    """
    components = max(min(_COMPONENTS, len(ages) // _PHOTOS_A_COMPONENT), 1)
    whitening = []
    for side in (texture, shape):
        pca = PCA(components, random_state=0).fit(side)
        whitening.append(pca.components_.T / np.sqrt(pca.explained_variance_))
    x, y = (texture - texture.mean(axis=0)) @ whitening[0], (shape - shape.mean(axis=0)) @ whitening[1]
    a, _, b = np.linalg.svd(x.T @ y)
    weights = np.concatenate([whitening[0] @ a[:, 0], whitening[1] @ b[0]])
    f = np.hstack([texture, shape]) @ weights
    scale = np.copysign(1 / f.std(), np.cov(f, ages)[0, 1])
    return np.asarray(weights * scale, np.float32), float(-f.mean() * scale)


def age_term(weights: Floats, bias: float, mu: float) -> nn.Module:
    """μf in the shape of h: the same amount in every dimension, making a vector of length |μf|."""
    f, spread = nn.Linear(len(weights), 1), nn.Linear(1, DIMENSIONS, bias=False)
    f.load_state_dict({"weight": torch.from_numpy(weights)[None], "bias": torch.tensor([bias])})
    nn.init.constant_(spread.weight, mu / DIMENSIONS**0.5)
    return nn.Sequential(f, spread).requires_grad_(False)
