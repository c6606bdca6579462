"""Which nodes ONNX Runtime 1.27 has no CUDA kernel for, and so runs on the CPU.

The CUDA provider's own list is `get_all_opkernel_def()` in onnxruntime-gpu, and docs/OperatorKernels.md in
its source. Only the operators and types that a network for pictures may use are named here.
"""

import onnx
from onnx import TensorProto

VERSION = "1.27"
OPSETS = range(13, 22)

_FLOATS = {TensorProto.FLOAT, TensorProto.FLOAT16}
_SIGNED = _FLOATS | {TensorProto.INT32, TensorProto.INT64}
_NUMBERS = _SIGNED | {TensorProto.UINT8}
_KERNELS = {
    operator: types
    for operators, types in {
        "AveragePool BatchNormalization Conv ConvTranspose DepthToSpace Dropout Einsum Gemm": _FLOATS,
        "GlobalAveragePool GlobalMaxPool InstanceNormalization LayerNormalization LpNormalization": _FLOATS,
        "MatMul MaxPool Pad Resize SpaceToDepth Sum": _FLOATS,
        "Elu HardSigmoid HardSwish LeakyRelu LogSoftmax PRelu Relu Selu Sigmoid Softmax Softplus": _FLOATS,
        "Ceil Cos Erf Exp Floor Log Reciprocal Round Sin Sqrt Tanh": _FLOATS,
        "ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSumExp ReduceMean ReduceProd ReduceSumSquare": _FLOATS,
        "Clip GatherND": _FLOATS | {TensorProto.INT64},
        "CumSum Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mod Neg Pow ReduceSum Tile": _SIGNED,
        "Abs Add Div Mul ReduceMax ReduceMin Sign Sub TopK Where": _NUMBERS,
        "And Not Or Xor": {TensorProto.BOOL},
        "ConstantOfShape Range": {TensorProto.INT64},
        "Cast Concat Expand Flatten Gather GatherElements Identity Reshape ScatterND Shape Size Slice Split "
        "Squeeze Transpose Unsqueeze": _NUMBERS | {TensorProto.BOOL, TensorProto.INT8},
    }.items()
    for operator in operators.split()
}


def on_the_cpu(model):
    """Each such node's operator, with the type of its data."""
    (opset,) = (each.version for each in model.opset_import if not each.domain)
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {v.name: v.type.tensor_type.elem_type for v in (*graph.input, *graph.value_info, *graph.output)}
    types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    nodes = [(n, types[n.input[n.op_type == "Where"]]) for n in graph.node if n.op_type != "Constant"]
    return [
        (node.op_type, TensorProto.DataType.Name(kind))
        for node, kind in nodes
        if node.domain or opset not in OPSETS or kind not in _KERNELS.get(node.op_type, ())
    ]
