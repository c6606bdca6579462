"""Draws the wavelet paper's tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from facewire_training.evaluations import plots

_CLASSIFIERS = {
    "": ("boosted logistic", "C0", "o-"),
    "_unboosted": ("one logistic", "C9", "x--"),
    "_trees": ("boosted trees", "C3", "s-"),
    "_one_tree": ("one tree", "C1", "+--"),
}
_PANELS = {
    "Features, with boosted logistic regression": {
        "fused": ("fused (as served)", "C2", "o-"),
        "resnet": ("ResNet-14", "C4", "x--"),
        "wavelet": ("wavelet", "C0", "s-"),
        "default": ("default recognizer", "k", ".:"),
    },
    "Classifiers on the wavelet": {f"wavelet{key}": line for key, line in _CLASSIFIERS.items()},
    "Classifiers on ResNet-14": {f"resnet{key}": line for key, line in _CLASSIFIERS.items()},
}


def draw(rows: Sequence[Mapping[str, float]], path: Path) -> None:
    figure, tested = Figure((12, 3.8), layout="constrained"), [row["n"] for row in rows]
    for number, (title, lines) in enumerate(_PANELS.items(), 1):
        axes = figure.add_subplot(1, len(_PANELS), number, title=title, xticks=tested)
        for key, (label, colour, style) in lines.items():
            axes.plot(tested, [row[key] for row in rows], style, color=colour, label=label, markersize=4)
        axes.set(xlabel="Test photos a person, n", ylabel="Rank-1, %", ylim=(None if number == 1 else 0, 102))
        axes.grid(alpha=0.3)
        axes.legend(loc="lower left")
    plots.save(figure, path, dpi=90)
