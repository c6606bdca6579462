"""Makes an ONNX graph one that Triton's ONNX Runtime loads, and runs on the GPU."""

from contextlib import suppress

from onnx import ModelProto, helper, inliner, version_converter

RELEASE = "26.07"
"""The Triton that the chart runs. The `triton` extra pins the ONNX Runtime that its image holds."""

_OLDEST_OPSET = 13
# The best first. CUDA kernels trail the standard, and a node that has none runs on the CPU: older Tritons
# have them all up to opset 18, and this one up to 21. It reads up to 26.
_OPSETS = (18, 21, 26)
_LOWEST_IR_VERSION = 4  # Below it, every weight must also be an input.


def converted(model: ModelProto) -> ModelProto:
    """In the best opset that has its operators, and the lowest IR version for that."""
    model = inliner.inline_local_functions(model) if model.functions else model
    opset = _opset(model)
    for target in [_OLDEST_OPSET] if opset < _OLDEST_OPSET else [each for each in _OPSETS if each < opset]:
        with suppress(RuntimeError, version_converter.ConvertError):
            model = version_converter.convert_version(model, target)
            break
    needed = helper.find_min_ir_version_for([helper.make_opsetid("", _opset(model))])
    model.ir_version = max(needed, _LOWEST_IR_VERSION)
    return model


def extensible(model: ModelProto) -> ModelProto:
    """In an opset to which nodes can be added in today's form. Most models are, and stay as they are."""
    return converted(model) if _opset(model) < _OLDEST_OPSET else model


def check(graph: bytes) -> None:
    """Raises unless ONNX Runtime loads it. One model that Triton cannot load stops it from starting."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its errors share no other base.
        raise ValueError(f"Triton {RELEASE} would refuse it. {' '.join(str(error).split())}") from error


def _opset(model: ModelProto) -> int:
    return int(next(each.version for each in model.opset_import if each.domain in ("", "ai.onnx")))
