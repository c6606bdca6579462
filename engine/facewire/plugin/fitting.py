"""The contract for a recognizer that learns from each collection's own faces."""

from abc import abstractmethod
from collections.abc import Callable

from facewire.plugin.contracts import Recognizer
from facewire.types import Array, Floats

type Scorer = Callable[[Floats], Array]
"""Takes n probes' vectors and gives finite scores shaped (n, people). Higher is more alike.

A row's scores must not depend on the other rows. The engine extends the tail of strangers' scores to find a
threshold, so they should have no ceiling: log-odds serve better than probabilities. They should also fall
for a probe that is unlike all the enrolled faces, where a linear classifier's may grow without limit.
"""


class FittedRecognizer(Recognizer):
    """`encode` gives what is stored for each face, and `fit` turns a collection's vectors into a scorer.

    The engine fits when a search needs it. It also fits on parts of the collection, to see how the people
    left out score as strangers, so this kind of recognizer needs no calibration and cannot `verify`.
    """

    fewest_people: int = 2
    """The fewest that `fit` can take. A search needs one more than this, and at least three."""

    fewest_faces: int = 1
    """For each person."""

    most_people: int = 100
    most_faces: int = 1000
    """In the whole collection."""

    caution: float = 1
    """The false-match rate is divided by this. Raise it if more strangers are named than the rate allows."""

    @abstractmethod
    def fit(self, vectors: Floats, people: Array, seed: int) -> Scorer:
        """`vectors` is read-only, shaped (faces, dimensions). `people` says whose each is: it counts from 0,
        in rising order and without gaps. Draw all randomness from `seed`, and keep nothing on `self`.
        """
