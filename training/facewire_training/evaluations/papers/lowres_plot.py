"""The low-resolution paper's figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from facewire_training.evaluations import plots

type Row = Mapping[str, float]


def plot(rates: Sequence[Row], fidelity: Sequence[Row], path: Path) -> None:
    figure = Figure(figsize=(11, 3.3), layout="constrained")
    panels = (
        (rates, "size", "_%", "Probe size, pixels a side", "Rank-1, %"),
        (fidelity, "K", "_PSNR_dB", "Neighbours, K", "PSNR of features from 8×8, dB"),
        (fidelity, "K", "_SSIM", "Neighbours, K", "SSIM of features from 8×8"),
    )
    for place, (rows, across, suffix, x_label, y_label) in enumerate(panels, 1):
        axes, steps = figure.add_subplot(1, len(panels), place), [row[across] for row in rows]
        for column in (column for column in rows[0] if column.endswith(suffix)):
            axes.plot(
                steps,
                [row[column] for row in rows],
                "o-" if "LLE" in column else "s--",
                color="C1" if "GCCA" in column else "C0",
                label=column.removesuffix(suffix),
                markersize=4,
            )
        axes.set(xlabel=x_label, ylabel=y_label, xticks=steps)
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small", handlelength=3)
    plots.save(figure, path, dpi=90)
