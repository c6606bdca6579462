"""The age network: odds for each year of age, of which it gives the median."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from facewire_training.kit.export import normalised
from facewire_training.kit.layers import layer

OLDEST = 100

# The part of the embedder's crop that UTKFace covers: from the forehead to the chin.
TOP, LEFT, SIDE = 28, 16, 80

_LAYERS = ((32, 1), (48, 2), (48, 1), (80, 2), (80, 1), (96, 2))


class AgeNetwork(nn.Module):
    """Takes the embedder's 112×112 BGR crops, which a frame has already, and gives years, shaped (n, 1)."""

    def __init__(self) -> None:
        super().__init__()
        width = 32
        layers = [*layer(3, width, 6, 4), nn.ReLU(inplace=True)]
        for channels, stride in _LAYERS:
            layers.append(_Block(width, channels, stride))
            width = channels
        self.body = nn.Sequential(*layers)
        self.head = nn.Linear(width, OLDEST + 1)

    def logits(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.head(self.body(normalised(windows)).mean((2, 3)))
        return logits.float()

    def forward(self, pixels: Tensor) -> Tensor:
        odds = self.logits(pixels[:, TOP : TOP + SIDE, LEFT : LEFT + SIDE]).softmax(1)
        # The mean would be dragged upwards for children by a small chance of being an adult.
        below_median = ((0.5 - odds.cumsum(1) + odds) / (odds + 1e-6)).clamp(0, 1)
        return (below_median.sum(1, keepdim=True) - 0.5).clamp(0, OLDEST)


def loss(logits: Tensor, ages: Tensor) -> Tensor:
    """Cross-entropy with a bell round the true age, wider for the old, plus the ranked probability score."""
    years, ages = torch.arange(OLDEST + 1, device=ages.device), ages.clamp(max=OLDEST)[:, None]
    bell = (-0.5 * ((years - ages) / (0.6 + 0.06 * ages)) ** 2).softmax(1)
    ranked = (logits.softmax(1).cumsum(1) - (years >= ages).float()).square().sum(1).mean()
    return functional.cross_entropy(logits, bell) + 0.2 * ranked


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.layers = layer(inputs, outputs, 3, stride)
        self.residual = inputs == outputs and stride == 1

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.layers(x) + x if self.residual else self.layers(x), inplace=True)
