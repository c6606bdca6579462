"""Layers that a CPU runs and trains quickly. A depthwise convolution with a stride is not one."""

from torch import Tensor, nn


def layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """A convolution and its batch norm. The output is 1/`stride` of the input's size."""
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def active(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(layer(inputs, outputs, kernel, stride), nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(layer(width, width), nn.ReLU(inplace=True), layer(width, width))
        nn.init.constant_(self.layers.get_parameter("2.1.weight"), 0.2)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.layers(x)
        return x + change


class InvertedResidual(nn.Module):
    """MobileNetV2's block (Sandler et al. 2018). It has more nonlinear units a product than `Residual`."""

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        depthwise = nn.Conv2d(inner, inner, 3, padding=1, groups=inner, bias=False)
        narrow = nn.Conv2d(inner, width, 1)
        narrow.weight.data.mul_(0.5)
        self.layers = nn.Sequential(
            nn.Conv2d(width, inner, 1),
            nn.ReLU(inplace=True),
            nn.Sequential(depthwise, nn.BatchNorm2d(inner)),
            nn.ReLU(inplace=True),
            narrow,
        )

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.layers(x)
        return change.add_(x)
