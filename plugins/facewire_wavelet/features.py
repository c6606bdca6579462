"""The two features of a face, joined in one vector: the wavelet band, then ResNet-14's."""

from pathlib import Path

import numpy as np

from facewire.plugin import Array, Floats, Network, Pixels

RESNET = Network("resnet14", Path(__file__).parent / "data/resnet14.onnx")
"""From the embedder's crops to unit vectors. `facewire train wavelet` makes it."""

_HEIGHT, _WIDTH, _LEVELS = 112, 92, 2
_BAND = (_HEIGHT >> _LEVELS) * (_WIDTH >> _LEVELS)


def with_mirrors(crops: Pixels) -> Pixels:
    """ResNet-14's input: n crops, then their n mirror images."""
    return np.concatenate([crops, crops[:, :, ::-1]])


def joined(crops: Pixels, outputs: Array) -> Floats:
    """One vector a face, given ResNet-14's `outputs` for `with_mirrors(crops)`. Each part has unit length."""
    bands = np.array([_low_band(crop) for crop in crops])
    deep = outputs[: len(crops)] + outputs[len(crops) :]
    return np.hstack([unit(bands - bands.mean(axis=1, keepdims=True)), unit(deep)], dtype=np.float32)


def parts(vectors: Floats) -> tuple[Floats, Floats]:
    return vectors[:, :_BAND], vectors[:, _BAND:]


def unit(vectors: Array) -> Array:
    """A row of next to nothing, as a blank picture gives, stays so."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-3))


def _low_band(crop: Pixels) -> Array:
    import cv2
    import pywt

    grey = cv2.resize(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), (_WIDTH, _HEIGHT))
    return np.ravel(pywt.wavedec2(grey.astype(float), "haar", level=_LEVELS)[0])
