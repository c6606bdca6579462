"""What other people's networks make of an example. Each gives the log-odds of its being live."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import onnx

from facewire.plugin import Network
from facewire.runtime import Runtime
from facewire.types import Array
from facewire_liveness.inputs import CLOSE, CLOSE_MARGIN
from facewire_training.recipes.liveness.shots import Shot

FEATURES = (128, 8, 8)
"""The shape of the close-up teacher's last feature map."""

_CONTEXT = 80
_CONTEXT_SCALES = (2.7, 4.0)
_BOX = np.array([0.74, 0.96])  # A face box's width and height, in sides of the aligned crop.
_SUREST = 1e-5


class Teachers:
    """`close` is `face_antispoof.onnx`. `context` are MiniFASNet's two networks, the narrower first."""

    def __init__(self, runtime: Runtime, close: Path, context: Sequence[Path]) -> None:
        self._runtime = runtime
        self._close = Network("close-teacher", close, _with_features, bfloat16=True)
        self._context = [Network(path.stem, path, bfloat16=True) for path in context]

    def close(self, shot: Shot) -> tuple[float, Array]:
        """Its log-odds and its feature map. It learnt on pictures that were mirrored past their edges."""
        crop = shot.mirrored_out(round(abs(shot.side) / 2)).crops(CLOSE, margin=CLOSE_MARGIN)
        logits, features = self._runtime.run(
            self._close, cv2.dnn.blobFromImage(crop[0], 1 / 255, swapRB=True)
        )
        return float(logits[0, 0] - logits[0, 1]), features[0]

    def context(self, shot: Shot) -> float:
        """The mean of the two networks' log-odds."""
        chances = [
            self._runtime.run(network, cv2.dnn.blobFromImage(_fitted(shot, scale)))[0].ravel()[1]
            for network, scale in zip(self._context, _CONTEXT_SCALES, strict=True)
        ]
        live = np.clip(np.array(chances, float), _SUREST, 1 - _SUREST)
        return float(np.log(live / (1 - live)).mean())


def _with_features(path: Path) -> bytes:
    model = onnx.load(path)
    last_block = [node for node in model.graph.node if node.op_type == "Add"][-1]
    model.graph.output.append(onnx.ValueInfoProto(name=last_block.output[0]))
    return bytes(model.SerializeToString())


def _fitted(shot: Shot, scale: float) -> Array:
    """So many times the face box, moved and shrunk to fit the picture."""
    frame, box = np.array(shot.pixels.shape[1::-1]), _BOX * abs(shot.side)
    size = box * min(scale, *frame / box)
    corner = np.clip([shot.centre.real, shot.centre.imag] - size / 2, 0, np.maximum(frame - size, 0))
    (left, top), (right, bottom) = corner.astype(int), (corner + size).astype(int)
    return cv2.resize(shot.pixels[top:bottom, left:right], (_CONTEXT, _CONTEXT))
