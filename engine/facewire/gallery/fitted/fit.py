"""One fit of a collection, and the threshold that keeps its strangers unknown."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from facewire.gallery.fitted.tail import Tail
from facewire.gallery.fitted.threads import one_thread
from facewire.plugin import FittedRecognizer, Scorer
from facewire.plugin_host.origins import ContractError, blame, invoke
from facewire.plugin_host.watchdog import Allowance
from facewire.recognition.calibration import WIDTHS
from facewire.recognition.thresholds import rate_an_attempt
from facewire.types import Array, Floats

type Shrink = Callable[[str, int], Floats | None]
"""The vector of a stored face, by id, when seen at so many pixels a side; None if it is gone."""

_SEED = 0
_FOLDS = 4
_MOST_SHRUNK = 400


class Fit:
    """A scorer of everyone, and some that each leave people out, to whom those people are strangers."""

    def __init__(self, recognizer: FittedRecognizer, members: Mapping[int, Mapping[str, Floats]]) -> None:
        self.keys = list(members)
        self._faces = [face for faces in members.values() for face in faces]
        self._people = np.repeat(np.arange(len(members)), [len(faces) for faces in members.values()])
        count = len(members)
        folds = math.ceil(count / min(max(count // _FOLDS, 1), count - recognizer.fewest_people))
        self._folds = self._people % folds
        # The strangers meet only part of the collection, and so have fewer chances to be mistaken.
        self._share = (1 - 1 / folds) / recognizer.caution
        with blame(recognizer):
            vectors = np.stack([vector for faces in members.values() for vector in faces.values()])
        self.scores = _fitted(recognizer, vectors, self._people)
        self._without = [
            _fitted(recognizer, vectors[self._folds != fold], self._people[self._folds != fold])
            for fold in range(folds)
        ]
        self._tails = {WIDTHS[-1]: self._strangers(np.arange(len(vectors)), vectors)}

    def knows(self, sizes: Floats) -> bool:
        """Whether `threshold` can answer for faces of these widths."""
        return all(width in self._tails for size in sizes for width in _around(size))

    def learn(self, sizes: Floats, shrink: Shrink) -> None:
        """Try the strangers at these widths too."""
        every = len(self._faces)
        rows = np.linspace(0, every - 1, min(every, _MOST_SHRUNK)).round().astype(int)
        for width in {width for size in sizes for width in _around(size)} - self._tails.keys():
            with one_thread():
                small = {row: v for row in rows if (v := shrink(self._faces[row], width)) is not None}
            self._tails[width] = self._strangers(np.array(list(small), int), np.array(list(small.values())))

    def threshold(self, size: float, rate: float, attempts: int | None) -> float:
        """The score that the share `rate` of strangers of this width reach."""
        rate = rate_an_attempt(rate, attempts) * self._share
        return max(self._tails[width].threshold(rate) for width in _around(size))

    def _strangers(self, rows: Array, vectors: Floats) -> Tail:
        best = np.empty(len(rows))
        for fold, scorer in enumerate(self._without):
            if (left_out := self._folds[rows] == fold).any():
                best[left_out] = scorer(vectors[left_out]).max(axis=1)
        return Tail(best, self._people[rows])


def _around(size: float) -> set[int]:
    """The nearest calibrated width on each side of `size`."""
    below = max((width for width in WIDTHS if width <= size), default=WIDTHS[0])
    return {below, min((width for width in WIDTHS if width >= size), default=below)}


def _fitted(recognizer: FittedRecognizer, vectors: Floats, people: Array) -> Scorer:
    """The plugin's scorer, held to one thread and to its contract."""
    distinct, people = np.unique(people, return_inverse=True)
    vectors.flags.writeable = False
    scorer = invoke(recognizer, partial(one_thread()(recognizer.fit), vectors, people, _SEED), Allowance.FIT)

    @one_thread()
    def checked(probes: Floats) -> Array:
        shape, scores = (len(probes), len(distinct)), np.asarray(scorer(probes), np.float32)
        if scores.shape != shape or not np.isfinite(scores).all():
            raise ContractError(f"a scorer must return finite scores shaped {shape}; got {scores.shape}.")
        return scores

    return lambda probes: invoke(recognizer, partial(checked, probes))
