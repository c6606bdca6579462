"""The gender network (Yin and Chen): a deep and a shallow path, joined by one fully connected layer."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from facewire_training.kit.export import normalised
from facewire_training.kit.losses import CosFace


@dataclass(frozen=True)
class Conv:
    """`channels` is counted before max-feature-map halves it. `pool` adds 2×2 max pooling."""

    channels: int
    kernel: int = 3
    stride: int = 1
    pool: bool = False


@dataclass(frozen=True)
class Shape:
    """The paths read the square of the embedder's crop at `top` and `left`, scaled from `side` to `size`."""

    top: int
    left: int
    side: int
    size: int
    deep: tuple[Conv, ...]
    shallow: tuple[Conv, ...]
    features: int
    dropout: float
    shortcuts: bool
    max_feature_map: bool = True
    margin: float | None = 0.1
    """AM-Softmax's m, or None for a plain softmax."""

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.side), slice(self.left, self.left + self.side)


class GenderNetwork(nn.Module):
    """Takes the embedder's 112×112 BGR crops, and gives the chance of `female`, shaped (n, 1)."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.paths = nn.ModuleList([_path(shape.deep, shape.max_feature_map, shape.shortcuts)])
        if shape.shallow:
            self.paths.append(_path(shape.shallow, False, False))
        with torch.no_grad():
            self.width = self.eval().maps(torch.zeros(1, shape.side, shape.side, 3)).numel()
        self.joined = nn.Sequential(
            nn.Linear(self.width, shape.features, bias=False),
            nn.BatchNorm1d(shape.features),
            nn.Dropout(shape.dropout),
        )
        self.head = (
            _Softmax(shape.features) if shape.margin is None else _AmSoftmax(shape.features, shape.margin)
        )
        self.conditions = nn.Linear(self.width, 2)
        """How young the face is, and how much detail it has lost."""
        self.calibration = Calibration(self.width).requires_grad_(False)
        self.train()

    def maps(self, windows: Tensor) -> Tensor:
        """Both paths' feature maps, concatenated."""
        x = normalised(windows)
        if self.shape.size != self.shape.side:
            x = functional.interpolate(x, self.shape.size, mode="bilinear")
        return torch.cat([path(x) for path in self.paths], 1)

    def evidence(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """What `Calibration` takes."""
        maps = self.maps(windows).flatten(1)
        features = self.joined(maps)
        length = features.square().mean(1, keepdim=True).log()
        return torch.cat([self.head.lead(features), self.conditions(maps).clamp(0, 1), length], 1), maps

    def forward(self, pixels: Tensor) -> Tensor:
        return torch.sigmoid(self.calibration(*self.evidence(pixels[:, *self.shape.window])))


class Calibration(nn.Module):
    """From a face's lead, youth, lost detail and feature length, and its maps, to the log odds of `female`.

    It scales the lead by a positive number, so it changes the confidence and never the answer. The gate is
    the chance that the maps show a face at all: a cosine can be large for a picture of nothing.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.zeros(4))
        self.bias = nn.Parameter(torch.zeros(1))
        self.gate_weights = nn.Parameter(torch.zeros(1, width))
        self.gate_bias = nn.Parameter(torch.full((1,), 10.0))

    def forward(self, readings: Tensor, maps: Tensor) -> Tensor:
        lead = readings[:, :1]
        cues = torch.cat([lead.abs().log1p(), readings[:, 1:]], 1)
        gate = functional.linear(maps, self.gate_weights, self.gate_bias).sigmoid()
        return lead * gate * ((cues * self.weights).sum(1, keepdim=True) + self.bias).exp()


class _AmSoftmax(CosFace):
    def __init__(self, features: int, margin: float) -> None:
        super().__init__(features, 2, 30, margin)

    def lead(self, features: Tensor) -> Tensor:
        """The logit of `female` less that of `male`, without the margin."""
        male, female = functional.normalize(self.centres).chunk(2)
        return self.scale * functional.linear(functional.normalize(features), female - male)


class _Softmax(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.logits = nn.Linear(features, 2)

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(self.logits(features).float(), labels)

    def lead(self, features: Tensor) -> Tensor:
        male, female = torch.chunk(self.logits(features), 2, 1)
        return female - male


class _Layer(nn.Module):
    def __init__(self, inputs: int, conv: Conv, max_feature_map: bool, shortcut: bool) -> None:
        super().__init__()
        padding = (conv.kernel - 1) // 2
        self.conv = nn.Conv2d(inputs, conv.channels, conv.kernel, conv.stride, padding, bias=False)
        self.norm = nn.BatchNorm2d(conv.channels)
        self.outputs = conv.channels // 2 if max_feature_map else conv.channels
        self._max_feature_map, self._pool = max_feature_map, conv.pool
        self._shortcut = shortcut and inputs == self.outputs and conv.stride == 1

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(self.conv(x))
        y = max_feature_map(y) if self._max_feature_map else y.relu()
        if self._shortcut:
            y = y + x
        return functional.max_pool2d(y, 2, ceil_mode=True) if self._pool else y


def max_feature_map(x: Tensor) -> Tensor:
    """The paper's Slice and Eltwise-MAX: the larger of each channel and its twin in the other half."""
    if not x.requires_grad:
        half = x.shape[1] // 2
        return torch.maximum(x[:, :half], x[:, half:])
    # The same, in a form whose gradient is many times quicker on a CPU.
    first, second = x.permute(0, 2, 3, 1).chunk(2, 3)
    return (first + (second - first).relu()).permute(0, 3, 1, 2)


def _path(convs: tuple[Conv, ...], max_feature_map: bool, shortcuts: bool) -> nn.Sequential:
    layers, width = [], 3
    for conv in convs:
        layers.append(_Layer(width, conv, max_feature_map, shortcuts))
        width = layers[-1].outputs
    return nn.Sequential(*layers)
