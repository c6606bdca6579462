"""The `wavelet-adaboost` recognizer, after Huang Jian's method of wavelets, a ResNet and AdaBoost."""

import numpy as np

from facewire.plugin import Array, Faces, FittedRecognizer, Floats, Scorer
from facewire_wavelet import features
from facewire_wavelet.fusion import Fusion
from facewire_wavelet.similarity import Similarity

_STEP = 0.1  # What a candidate's score loses for being e times less probable than the first.


class WaveletAdaBoost(FittedRecognizer):
    """The paper's fused probabilities order the people. The first one's score is its similarity to the probe,
    so that the engine's threshold can turn strangers away.
    """

    name = "wavelet-adaboost"
    version = "1"
    networks = (features.RESNET,)
    most_people = 100
    most_faces = 1000

    def encode(self, faces: Faces) -> Floats:
        crops = faces.crops()
        return features.joined(crops, faces.run(features.RESNET, features.with_mirrors(crops))[0])

    def fit(self, vectors: Floats, people: Array, seed: int) -> Scorer:
        fusion, similarity = Fusion(vectors, people, seed), Similarity(vectors, people)

        def score(probes: Floats) -> Array:
            probabilities = fusion(probes)
            first = np.arange(len(probes))[:, None], probabilities.argmax(axis=1, keepdims=True)
            return np.asarray(
                similarity(probes)[first] + _STEP * np.log(probabilities / probabilities[first])
            )

        return score
