"""AdaBoost over logistic regression, on one feature."""

from typing import Any

import numpy as np

from facewire.plugin import Array, Floats
from facewire_wavelet.features import unit

ROUNDS = 10
_LEARNING_RATE = 0.1
_COMPONENTS = 128
# scikit-learn's alpha, which the people share. Boosting ends at the first learner that makes no error.
_PENALTY = 0.04


class Space:
    """The enrolled faces' principal components. Faces are centred on the mean person, at unit length."""

    def __init__(self, features: Floats, people: Array) -> None:
        self._mean = np.average(features, axis=0, weights=_shares(people)).astype(np.float32)
        self._axes = np.linalg.svd(features - self._mean, full_matrices=False).Vh[:_COMPONENTS].T

    def __call__(self, features: Floats) -> Array:
        return unit((features - self._mean) @ self._axes)


def boost(learner: Any, points: Array, people: Array, seed: int, rounds: int, rate: float) -> Any:
    """scikit-learn's AdaBoost, fitted with each person starting at the same weight."""
    from sklearn.ensemble import AdaBoostClassifier

    # Repeating every row changes no weight, and keeps scikit-learn from warning of too many classes.
    rows = np.repeat(np.arange(len(people)), 2 if len(people) <= 2 * (people.max() + 1) else 1)
    ensemble = AdaBoostClassifier(learner, n_estimators=rounds, learning_rate=rate, random_state=seed)
    return ensemble.fit(points[rows], people[rows], _shares(people)[rows])


class BoostedLogistic:
    """Gives probabilities, shaped (n, people).

    scikit-learn's own count the learners' votes, and so cannot tell a sure answer from a guess. These come
    from the learners' log-odds, averaged with the weights of the votes, which is also one matrix product.
    """

    def __init__(self, features: Floats, people: Array, seed: int, rounds: int = ROUNDS) -> None:
        from sklearn.linear_model import LogisticRegression

        self._space = Space(features, people)
        points, count = self._space(features), int(people.max()) + 1
        self._weights = np.zeros((count, points.shape[1]))
        # With two classes scikit-learn fits one row, the difference of two, which doubles its penalty.
        penalty = _PENALTY / (4 if count == 2 else count)
        learner = LogisticRegression(alpha=penalty, fit_intercept=False, tol=1e-3)
        try:
            ensemble = boost(learner, points, people, seed, rounds, _LEARNING_RATE)
        except ValueError as error:
            if "worse than random" not in str(error):
                raise
            return  # Everyone has the same pictures, so everyone is equally likely.
        learners = ensemble.estimators_
        votes = ensemble.estimator_weights_[: len(learners)]
        mean = np.average([each.coef_ for each in learners], axis=0, weights=votes)
        self._weights = np.vstack([-mean, mean]) / 2 if count == 2 else mean

    def __call__(self, features: Floats) -> Array:
        odds = np.exp(self._space(features) @ self._weights.T)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _shares(people: Array) -> Array:
    return np.asarray(1 / np.bincount(people)[people])
