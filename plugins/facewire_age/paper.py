"""The `dcalbp-siamese` recognizer: the cross-age paper's g = h − μf. It ships without weights."""

from pathlib import Path

import numpy as np

from facewire.plugin import Faces, Floats, Network, Recognizer
from facewire_age import texture

CROP_SIZE = 224
FREQUENCY = 4
"""Radians for each unit of g. It keeps distances about the loss's margin well within half a turn."""

SIAMESE = Network("dcalbp-siamese", Path(__file__).with_name("dcalbp-siamese.onnx"))
"""BGR crops to h."""
CCA = Network("dcalbp-cca", Path(__file__).with_name("dcalbp-cca.onnx"))
"""DCALBP histograms followed by HOG, to μf in the shape of h."""


class DcalbpSiamese(Recognizer):
    name = "dcalbp-siamese"
    version = "1"
    networks = (SIAMESE, CCA)

    def encode(self, faces: Faces) -> Floats:
        crops = faces.crops(CROP_SIZE)
        whole = faces.run(SIAMESE, crops)[0]
        age = faces.run(CCA, np.hstack(texture.features(crops)))[0]
        return for_dot_product(np.asarray(whole - age, np.float32))


def for_dot_product(g: Floats) -> Floats:
    """Unit vectors whose dot product falls as the Euclidean distance d between the rows of `g` grows.

    Each number becomes an angle, so the product is the mean cosine of their differences: close to
    1 − (FREQUENCY × d)² / (2 × dimensions), wherever the origin lies.
    """
    angles = FREQUENCY * g
    return np.asarray(np.hstack([np.cos(angles), np.sin(angles)]) / np.sqrt(g.shape[1]), np.float32)
