"""From an earlier run back to PyTorch, so that its network, or a shipped one, can be trained further."""

from pathlib import Path
from typing import cast

import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import numpy_helper
from torch import Tensor, nn

from facewire import FacewireError, Reason
from facewire.common import files
from facewire.types import Array
from facewire_training.kit import checkpoint

_WEIGHT_SIZE = 0.1  # The root mean square at which our learning rates suit a convolution's weights.


def describe(start: Path | None) -> str | None:
    """For a card, and for a checkpoint's settings."""
    return f"{start.name} {files.sha256(start)[:16]}" if start else None


def begin(network: nn.Module, start: Path, sample: Tensor) -> None:
    """Give `network` the weights of a checkpoint or of an ONNX file. `sample` is a typical batch."""
    if start.suffix == ".onnx":
        restore(network, start)
        _unfold(network, sample)
    else:
        nn.ModuleDict({"network": network}).load_state_dict(checkpoint.saved_part(start, "recipe"))


def restore(network: nn.Module, path: Path) -> None:
    """Give `network` the weights of the file that `export` made of its kind.

    Export folds each batch norm into the convolution before it. So those norms go, and the convolutions
    get a bias.
    """
    for pair in _pairs(network, nn.BatchNorm2d):
        convolution = cast(nn.Conv2d, pair[0])
        convolution.bias, pair[1] = nn.Parameter(torch.zeros(convolution.out_channels)), nn.Identity()
    try:
        saved = _weights(onnx.load(path).graph)
        with torch.no_grad():
            for name, value in network.state_dict().items():
                if value.is_floating_point():
                    value.copy_(torch.tensor(saved[name]))
    except (DecodeError, KeyError, RuntimeError) as error:
        raise FacewireError(Reason.BAD_MODEL, f"{path} was not written by this recipe.") from error


def _weights(graph: onnx.GraphProto) -> dict[str, Array]:
    """By PyTorch's names. A linear layer that became a product and a sum is known by its bias."""
    saved = {
        tensor.name.removesuffix(".float16").replace("weight_bias", "bias"): numpy_helper.to_array(tensor)
        for tensor in graph.initializer
    }
    factors = {node.output[0]: node.input[1] for node in graph.node if node.op_type == "MatMul"}
    for node in graph.node:
        if node.op_type == "Add" and node.input[0] in factors:
            saved[node.input[1].removesuffix("bias") + "weight"] = saved[factors[node.input[0]]].T
    return saved


@torch.no_grad()
def _unfold(network: nn.Module, sample: Tensor) -> None:
    """Put back the batch norms that `restore` took out, set so that they change no answer."""
    pairs = _pairs(network, nn.Identity)
    outputs: dict[nn.Module, tuple[Tensor, Tensor]] = {}
    hooks = [
        pair.register_forward_hook(lambda pair, _, y: outputs.update({pair: torch.var_mean(y, (0, 2, 3))}))
        for pair in pairs
    ]
    network.eval()(sample)
    for hook, pair in zip(hooks, pairs, strict=True):
        hook.remove()
        convolution, (variance, mean) = cast(nn.Conv2d, pair[0]), outputs[pair]
        sizes = convolution.weight.square().mean((1, 2, 3)).sqrt() / _WEIGHT_SIZE + 1e-12
        pair[1] = norm = nn.BatchNorm2d(len(sizes)).eval()
        norm.get_buffer("running_mean").copy_((mean - convolution.get_parameter("bias")) / sizes)
        norm.get_buffer("running_var").copy_(variance / sizes**2)
        norm.weight.copy_((variance + norm.eps * sizes**2).sqrt())
        norm.bias.copy_(mean)
        convolution.weight.div_(sizes[:, None, None, None])
        convolution.bias = None


def _pairs(network: nn.Module, second: type[nn.Module]) -> list[nn.Sequential]:
    """Each convolution with the module of this kind that follows it."""
    sequences = [each for each in network.modules() if isinstance(each, nn.Sequential)]
    return [each for each in sequences if [type(part) for part in each] == [nn.Conv2d, second]]
