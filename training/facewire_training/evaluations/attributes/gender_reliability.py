"""Whether answers are right as often as their confidence says."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facewire.types import Array
from facewire_training.evaluations import plots
from facewire_training.kit.metrics import percent

_EDGES = (0.6, 0.7, 0.8, 0.85, 0.95)
"""Between the bins. The one from 0.85 to 0.95 holds the answers given "at 0.9"."""

_FEWEST_DRAWN = 10


@dataclass(frozen=True)
class Answers:
    """One a picture. Where no face was found, `right` is false and `confidence` is NaN."""

    right: Array
    confidence: Array

    def __getitem__(self, rows: Array) -> Answers:
        return Answers(self.right[rows], self.confidence[rows])

    @property
    def given(self) -> Answers:
        return self[~np.isnan(self.confidence)]

    def bins(self) -> list[Answers]:
        given = self.given
        places = np.digitize(given.confidence, _EDGES)
        return [given[places == place] for place in range(len(_EDGES) + 1)]

    def summary(self) -> dict[str, float | None]:
        """The calibration error is the mean gap between confidence and accuracy, over the bins by size."""
        count, bins = len(self.given.right), self.bins()
        gap = sum(abs(each.right.sum() - each.confidence.sum()) for each in bins)
        at_90 = bins[-2].right
        return {
            "pictures": len(self.right),
            "right_%": percent(self.right.mean()),
            "mean_confidence_%": percent(self.given.confidence.mean()) if count else None,
            "calibration_error_%": percent(gap / count) if count else None,
            "answers_at_0.9": len(at_90),
            "right_at_0.9_%": percent(at_90.mean()) if len(at_90) else None,
            "faces_not_found": len(self.right) - count,
        }


def draw(results: Mapping[str, Answers], path: Path) -> None:
    """A PNG with a panel for each of `results`: accuracy against confidence, with 95% Wilson intervals."""
    from matplotlib.figure import Figure
    from scipy.stats import binomtest

    figure = Figure(figsize=(2.9 * len(results), 3.3), layout="constrained")
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for panel, (name, answers) in zip(panels, results.items(), strict=True):
        panel.plot([0.5, 1], [0.5, 1], color="0.6", linestyle="--", linewidth=1)
        for each in (each for each in answers.bins() if len(each.right) >= _FEWEST_DRAWN):
            count, confidence = len(each.right), each.confidence.mean()
            low, high = binomtest(int(each.right.sum()), count).proportion_ci(method="wilson")
            panel.plot([confidence] * 2, [low, high], color="C0", linewidth=1)
            panel.plot(confidence, each.right.mean(), "o", color="C0", markersize=4)
            panel.text(confidence, low - 0.01, f"{count:,}", ha="center", va="top", fontsize=7)
        panel.set(title=name, xlabel="Confidence", xlim=(0.48, 1.04), ylim=(0.25, 1.03))
    panels[0].set_ylabel("Share that is right")
    plots.save(figure, path, dpi=100)
