"""What one frame shows of one face, and how a track's observations are fused into one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facewire.recognition.quality import Quality
from facewire.types import Attribute, Floats


@dataclass(frozen=True, slots=True, eq=False)
class Observation:
    """`vector` is the recognizer's, if one was asked for. `width` is the face's, in pixels."""

    attributes: dict[str, Attribute]
    vector: Floats | None
    width: float
    quality: Quality


def fused(observations: Sequence[Observation], weights: Sequence[float], average: bool) -> Observation:
    """The vector and the width are weighted means, or without `average` those of the heaviest.

    The quality is that of the last.
    """
    said: dict[str, list[tuple[float, Attribute]]] = defaultdict(list)
    for weight, observation in zip(weights, observations, strict=True):
        for name, attribute in observation.attributes.items():
            said[name].append((weight, attribute))
    attributes = {name: _voted(opinions) for name, opinions in said.items()}
    best = observations[weights.index(max(weights))]
    quality = observations[-1].quality
    if best.vector is None or not average:
        return Observation(attributes, best.vector, best.width, quality)
    vectors, widths = np.array([each.vector for each in observations]), [each.width for each in observations]
    return Observation(attributes, *mean_face(vectors, widths, weights), quality)


def mean_face(vectors: Floats, widths: Sequence[float], weights: Sequence[float]) -> tuple[Floats, float]:
    """The weighted means of several views' vectors and widths."""
    return np.average(vectors, 0, weights).astype(np.float32), float(np.average(widths, 0, weights))


def _voted(opinions: list[tuple[float, Attribute]]) -> Attribute:
    """The label by a vote, numbers by their mean, and the vector from the heaviest."""
    votes: dict[str | None, float] = defaultdict(float)
    for weight, said in opinions:
        votes[said.label] += weight * (1 if said.confidence is None else said.confidence)
    label = max(votes, key=lambda label: votes[label])
    # An observation that gave another label left, at most, the rest of its confidence for this one.
    sure = [
        (w, a.confidence if a.label == label else 1 - a.confidence)
        for w, a in opinions
        if a.confidence is not None
    ]
    values = [(weight, said.value) for weight, said in opinions if said.value is not None]
    return Attribute(
        label, _mean(sure), _mean(values), max(opinions, key=lambda opinion: opinion[0])[1].vector
    )


def _mean(weighted: list[tuple[float, float]]) -> float | None:
    return sum(w * value for w, value in weighted) / sum(w for w, _ in weighted) if weighted else None
