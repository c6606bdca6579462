"""From an exported network back to PyTorch, so that a shipped network can be trained further."""

from __future__ import annotations

from pathlib import Path
from typing import cast

import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import numpy_helper
from torch import nn

from facewire import FacewireError, Reason


def restore(network: nn.Module, path: Path) -> None:
    """Give `network` the weights of the file that `export` made of its kind.

    Export folds each batch norm into the convolution before it. So those norms go, and the convolutions
    get a bias.
    """
    for pair in [each for each in network.modules() if isinstance(each, nn.Sequential)]:
        if [type(part) for part in pair] == [nn.Conv2d, nn.BatchNorm2d]:
            convolution = cast(nn.Conv2d, pair[0])
            convolution.bias, pair[1] = nn.Parameter(torch.zeros(convolution.out_channels)), nn.Identity()
    try:
        saved = {
            tensor.name.removesuffix(".float16").replace("weight_bias", "bias"): numpy_helper.to_array(tensor)
            for tensor in onnx.load(path).graph.initializer
        }
        with torch.no_grad():
            for name, value in network.state_dict().items():
                if value.is_floating_point():
                    value.copy_(torch.tensor(saved[name]))
    except (DecodeError, KeyError, RuntimeError) as error:
        raise FacewireError(Reason.BAD_MODEL, f"{path} was not written by this recipe.") from error
