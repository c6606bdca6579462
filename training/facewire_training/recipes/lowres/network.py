"""The super-resolution network: a small U-Net that learns what to add to an enlarged face."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from facewire.imaging.alignment import CROP_SIZE
from facewire_training.kit.export import normalised
from facewire_training.kit.layers import Residual, layer

_PATCH = 4  # A small face has no detail finer than this, so the work is done on a coarser grid.
_WIDTHS = (40, 64, 120)


class RestorerNetwork(nn.Module):
    """Takes what `facewire_lowres.restorer.with_sides` makes, and gives uint8 BGR crops."""

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = _WIDTHS
        cells = CROP_SIZE // _PATCH
        self.stem = layer(4, fine, _PATCH, _PATCH)
        self.down = nn.Sequential(layer(fine, middle, 3, 2), _Place(middle, cells // 2), Residual(middle))
        self.bottom = nn.Sequential(
            layer(middle, coarse, 3, 2),
            _Place(coarse, cells // 4),
            Residual(coarse),
            _Across(coarse, cells // 4),
            Residual(coarse),
            _Across(coarse, cells // 4),
            _enlarge(coarse, middle),
        )
        self.up = nn.Sequential(Residual(middle), Residual(middle), _enlarge(middle, fine))
        last = nn.Conv2d(fine, 3 * 2 * 2, 3, padding=1)
        self.head = nn.Sequential(Residual(fine), last, nn.PixelShuffle(2))
        nn.init.zeros_(last.weight)

    def restored(self, pixels: Tensor) -> Tensor:
        """BGR from about −1 to 1, channels first."""
        given = normalised(pixels)
        fine = self.stem(given)
        middle = self.down(fine)
        detail = self.head(fine + self.up(middle + self.bottom(middle)))
        # Detail at half size leaves no room for the fine patterns that would sway only the teacher.
        half = functional.avg_pool2d(given[:, :3], 2) + detail
        return functional.interpolate(half, scale_factor=2, mode="bilinear")

    def forward(self, pixels: Tensor) -> Tensor:
        return (self.restored(pixels) * 127.5 + 128).clamp(0, 255).permute(0, 2, 3, 1).to(torch.uint8)


def _enlarge(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, 4 * outputs, 1), nn.PixelShuffle(2))


class _Place(nn.Module):
    """Faces are aligned, so each cell may learn which part of a face it shows."""

    def __init__(self, width: int, cells: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.randn(1, cells, cells, width).permute(0, 3, 1, 2) * 0.2)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.bias.to(x.dtype)


class _Across(nn.Module):
    """Lets every cell see the whole face."""

    def __init__(self, width: int, cells: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(nn.Linear(cells**2, 96), nn.ReLU(), nn.Linear(96, cells**2))

    def forward(self, x: Tensor) -> Tensor:
        mixed: Tensor = self.mix(x.flatten(2))
        return x + mixed.reshape(x.shape)
