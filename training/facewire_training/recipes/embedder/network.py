"""The embedder: MobileFaceNet's outline (Chen et al. 2018), with a stem that goes straight to stride 4."""

from torch import Tensor, nn

from facewire_training.kit.export import normalised
from facewire_training.kit.layers import InvertedResidual, active, layer

DIMENSIONS = 256
BORDER = 14
"""Pixels that are left out at the crop's top and left. The cells of each grid then lie on MobileFaceNet's,
less the first seventh of its rows and columns, which show hair and background.
"""

_FINE, _MIDDLE, _COARSE = 64, 192, 256
FEATURES = (_MIDDLE, 12), (_MIDDLE, 12), (_COARSE, 6)
"""The channels and the side of each grid that `trace` gives."""

_HEAD, _EACH_CELL = 512, 48
_LIGHT, _MOST_GAIN = 80, 20


class EmbedderNetwork(nn.Module):
    """Takes uint8 RGB crops shaped (n, 112, 112, 3), and gives vectors of any length."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Sequential(nn.Conv2d(3, _FINE, 6, 4, bias=False), nn.BatchNorm2d(_FINE)),
            nn.ReLU(inplace=True),
            *_blocks(2, _FINE, 128),
        )
        self.stages = nn.ModuleList(
            [
                nn.Sequential(layer(_FINE, _MIDDLE, 3, 2), *_blocks(3, _MIDDLE, 256)),
                nn.Sequential(*_blocks(3, _MIDDLE, 256)),
                nn.Sequential(layer(_MIDDLE, _COARSE, 3, 2), *_blocks(3, _COARSE, 448)),
            ]
        )
        numbers = _EACH_CELL * FEATURES[-1][1] ** 2
        self.head = nn.Sequential(
            active(_COARSE, _HEAD, 1),
            layer(_HEAD, _EACH_CELL, 1),
            nn.Flatten(),
            nn.Linear(numbers, DIMENSIONS),
        )

    def trace(self, pixels: Tensor) -> list[Tensor]:
        """The embeddings, and then the `FEATURES`."""
        features = [self.stem(normalised(pixels[:, BORDER:, BORDER:]))]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return [self.head(features[-1]), *features[1:]]

    def forward(self, pixels: Tensor) -> Tensor:
        """A dark face is brightened first. Training has few, and they would all look alike."""
        levels = pixels.float()
        gain = (_LIGHT / (levels[:, 32:96, 28:84].mean((1, 2, 3), keepdim=True) + 1)).clamp(1, _MOST_GAIN)
        return self.trace((levels * gain).clamp(max=255))[0]


def _blocks(count: int, width: int, inner: int) -> list[nn.Module]:
    return [InvertedResidual(width, inner) for _ in range(count)]
