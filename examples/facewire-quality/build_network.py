"""Writes the plugin's network. Its filters are fixed, so there is nothing to train."""

from pathlib import Path

import onnx.checker
import onnx.parser

GRAPH = """
<ir_version: 8, opset_import: ["": 13]>
quality (uint8[N, 64, 64, 3] bgr) => (float[N] sharpness, float[N] crushed, float[N] burnt)
<
    float[1, 3, 1, 1] luma = {0.114, 0.587, 0.299},
    float[1, 1, 3, 3] laplacian = {0, 1, 0, 1, -4, 1, 0, 1, 0},
    float one = {1}, float black = {20}, float white = {245}
>
{
    floats = Cast<to = 1>(bgr)
    planes = Transpose<perm = [0, 3, 1, 2]>(floats)
    grey = Conv(planes, luma)

    # Fine detail as a share of all contrast, so that dim light does not count as blur.
    edges = Conv(grey, laplacian)
    edge_sizes = Abs(edges)
    detail = ReduceMean<axes = [1, 2, 3], keepdims = 0>(edge_sizes)
    mean = ReduceMean<axes = [2, 3]>(grey)
    offsets = Sub(grey, mean)
    offset_sizes = Abs(offsets)
    contrast = ReduceMean<axes = [1, 2, 3], keepdims = 0>(offset_sizes)
    never_zero = Add(contrast, one)
    sharpness = Div(detail, never_zero)

    # The shares of pixels lost at each end. Mean brightness would mostly measure the skin.
    is_black = Less(grey, black)
    blacks = Cast<to = 1>(is_black)
    crushed = ReduceMean<axes = [1, 2, 3], keepdims = 0>(blacks)
    is_white = Greater(grey, white)
    whites = Cast<to = 1>(is_white)
    burnt = ReduceMean<axes = [1, 2, 3], keepdims = 0>(whites)
}
"""

model = onnx.parser.parse_model(GRAPH)
onnx.checker.check_model(model, full_check=True)
onnx.save(model, Path(__file__).parent / "facewire_quality/quality.onnx")
