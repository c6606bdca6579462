"""The embedders: MobileFaceNet's outline (Chen et al. 2018), with a stem that goes straight to stride 4."""

from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor, nn

from facewire import FacewireError
from facewire_training.kit.export import normalised
from facewire_training.kit.layers import InvertedResidual, Residual, active, layer
from facewire_training.kit.resume import restore

_HEAD, _CELLS = 512, 6
_LIGHT, _MOST_GAIN = 80, 20


class EmbedderNetwork(nn.Module, ABC):
    """Takes uint8 RGB crops shaped (n, 112, 112, 3), and gives vectors of any length."""

    dimensions: int
    features: tuple[tuple[int, int], ...] = ()
    """The channels and the side of each grid that `trace` gives."""

    @abstractmethod
    def trace(self, pixels: Tensor) -> list[Tensor]:
        """The embeddings, and then the `features`."""

    def forward(self, pixels: Tensor) -> Tensor:
        """A dark face is brightened first. Training has few, and they would all look alike."""
        levels = pixels.float()
        gain = (_LIGHT / (levels[:, 32:96, 28:84].mean((1, 2, 3), keepdim=True) + 1)).clamp(1, _MOST_GAIN)
        return self.trace((levels * gain).clamp(max=255))[0]


class MobileEmbedder(EmbedderNetwork):
    """Of inverted residual blocks. A run from scratch trains this one."""

    dimensions = 256
    features = (192, 12), (192, 12), (256, _CELLS)

    def __init__(self) -> None:
        super().__init__()
        fine, each_cell, ((middle, _), _, (coarse, _)) = 64, 48, self.features
        self.stem = nn.Sequential(
            nn.Sequential(nn.Conv2d(3, fine, 6, 4, bias=False), nn.BatchNorm2d(fine)),
            nn.ReLU(inplace=True),
            *_blocks(2, fine, 128),
        )
        self.stages = nn.ModuleList(
            [
                nn.Sequential(layer(fine, middle, 3, 2), *_blocks(3, middle, 256)),
                nn.Sequential(*_blocks(3, middle, 256)),
                nn.Sequential(layer(middle, coarse, 3, 2), *_blocks(3, coarse, 448)),
            ]
        )
        self.head = nn.Sequential(
            active(coarse, _HEAD, 1),
            layer(_HEAD, each_cell, 1),
            nn.Flatten(),
            nn.Linear(each_cell * _CELLS**2, self.dimensions),
        )

    def trace(self, pixels: Tensor) -> list[Tensor]:
        """Its cells lie on MobileFaceNet's, less the first seventh of the rows and of the columns."""
        features = [self.stem(normalised(pixels[:, 14:, 14:]))]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return [self.head(features[-1]), *features[1:]]


class DenseEmbedder(EmbedderNetwork):
    """Of dense convolutions, on the middle 96 pixels. It learns more slowly, so is only fine-tuned."""

    dimensions = 128

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = 48, 96, 176
        self.early = nn.Sequential(
            active(3, fine, 6, 4),
            active(fine, fine),
            layer(fine, middle, 3, 2),
            *(Residual(middle) for _ in range(3)),
        )
        self.late = nn.Sequential(layer(middle, coarse, 4, 2), *(Residual(coarse) for _ in range(3)))
        self.widen = active(coarse, _HEAD, 1)
        self.pooling = nn.Parameter(torch.ones(_CELLS, _CELLS, _HEAD))
        self.head = nn.Sequential(nn.BatchNorm1d(_HEAD), nn.Linear(_HEAD, self.dimensions))

    def trace(self, pixels: Tensor) -> list[Tensor]:
        cells = self.widen(self.late(self.early(normalised(pixels[:, 8:-8, 8:-8])))).permute(0, 2, 3, 1)
        return [self.head((cells * self.pooling.to(cells.dtype)).mean((1, 2)))]


def restored(path: Path) -> EmbedderNetwork:
    """The network that is in an exported file, of either kind."""
    with suppress(FacewireError):
        restore(dense := DenseEmbedder(), path)
        return dense
    restore(mobile := MobileEmbedder(), path)
    return mobile


def _blocks(count: int, width: int, inner: int) -> list[nn.Module]:
    return [InvertedResidual(width, inner) for _ in range(count)]
