"""The detector: a small feature pyramid whose grids read as YuNet's do (`facewire.models.graphs`)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from facewire_training.kit.layers import Residual, active, layer

NUMBERS = 16
FIT, OBJECT, PLACE, SIZE, LANDMARKS = 0, 1, slice(2, 4), slice(4, 6), slice(6, 16)


class DetectorNetwork(nn.Module):
    """Takes uint8 BGR whose sides are multiples of 32. Black is zero, so that padding adds nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [
                nn.Sequential(active(3, 16, 6, 4), active(16, 32, 3, 2), Residual(32)),
                nn.Sequential(layer(32, 64, 3, 2), Residual(64)),
                nn.Sequential(layer(64, 80, 3, 2), Residual(80), Residual(80)),
            ]
        )
        self.up = nn.ModuleList([layer(64, 32, 1), layer(80, 64, 1)])
        self.heads = nn.ModuleList([_head(32, 32), _head(64, 64), _head(80, 80)])

    def forward(self, pixels: Tensor) -> list[Tensor]:
        maps = [pixels.float().permute(0, 3, 1, 2)]
        for stage in self.down:
            maps.append(stage(maps[-1]))
        del maps[0]
        for level in (1, 0):
            maps[level] = maps[level] + functional.interpolate(
                self.up[level](maps[level + 1]), scale_factor=2
            )
        return [head(features).permute(0, 2, 3, 1) for head, features in zip(self.heads, maps, strict=True)]

    @torch.no_grad()
    def temper(self) -> None:
        """Lower the scores to where YuNet's are for the same faces, so that one set of floors serves both."""
        for head in self.heads:
            head.get_parameter("1.bias")[FIT] -= 0.4


def _head(inputs: int, width: int) -> nn.Module:
    last = nn.Conv2d(width, NUMBERS, 1)
    assert last.bias is not None
    with torch.no_grad():
        last.weight.mul_(0.1)
        last.bias.fill_(0.5)
        last.bias[OBJECT], last.bias[SIZE] = -4, 1.2
    return nn.Sequential(active(inputs, width), last)
