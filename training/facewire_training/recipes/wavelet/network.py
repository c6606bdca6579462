"""The wavelet paper's ResNet-14: 13 convolutions and one fully connected layer."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from facewire.imaging.alignment import CROP_SIZE
from facewire_training.kit.export import normalised

DIMENSIONS = 128
_UNITS = 6
_GRID = 6


@dataclass(frozen=True)
class Shape:
    """`trim` pixels go from each side of a crop and twice that from its top; the rest is scaled to
    `height` by `width`. `stride` is the first convolution's."""

    trim: int
    height: int
    width: int
    stride: int
    channels: int


class ResNet14(nn.Module):
    """Takes 112×112 BGR crops, looks at them in grey, and gives unit vectors, shaped (n, 128)."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, channels = shape, shape.channels
        # Windows that overlap as far as it takes to leave a grid of 6×6.
        sides = [side // shape.stride // 2 for side in (shape.height, shape.width)]
        (down, tall), (across, wide) = ((s // _GRID, s - s // _GRID * (_GRID - 1)) for s in sides)
        self.layers = nn.Sequential(
            nn.Conv2d(1, channels, 5, shape.stride, 2),
            nn.ReLU(inplace=True),
            nn.AvgPool2d(2),
            *(_Unit(channels) for _ in range(_UNITS)),
            *_activation(channels),
            nn.AvgPool2d((tall, wide), (down, across)),
            nn.Flatten(),
            nn.Linear(channels * _GRID**2, DIMENSIONS, bias=False),
            nn.BatchNorm1d(DIMENSIONS),
        )

    def features(self, faces: Tensor) -> Tensor:
        """From uint8 BGR faces that are already trimmed, at any size and of any brightness."""
        luma = torch.tensor([0.114, 0.587, 0.299], device=faces.device)[:, None, None]
        grey = (normalised(faces) * luma).sum(1, keepdim=True)
        grey = functional.interpolate(grey, (self.shape.height, self.shape.width), mode="bilinear")
        centred = grey - grey.mean((2, 3), keepdim=True)
        features: Tensor = self.layers(centred / (centred.square().mean((2, 3), keepdim=True) + 1e-3).sqrt())
        return features.float()

    def forward(self, pixels: Tensor) -> Tensor:
        trim = self.shape.trim
        return functional.normalize(self.features(pixels[:, 2 * trim :, trim : CROP_SIZE - trim]))


class _Unit(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for _ in range(2):
            self.layers.extend([*_activation(channels), nn.Conv2d(channels, channels, 3, 1, 1, bias=False)])

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.layers(x)
        return x + change


def _activation(channels: int) -> tuple[nn.Module, nn.Module]:
    return nn.BatchNorm2d(channels), nn.ReLU(inplace=True)
