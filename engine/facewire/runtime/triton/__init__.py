"""Runs networks on NVIDIA's Triton Inference Server. Importing this package needs the `triton` extra."""

from importlib.util import find_spec

from facewire.errors import FacewireError, Reason

if not all(map(find_spec, ("tritonclient", "onnxruntime"))):
    raise FacewireError(Reason.UNSUPPORTED, "Triton needs an extra: pip install 'facewire[triton]'")
