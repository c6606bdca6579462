"""The low-resolution paper's tables and figures. Its parts are called directly, with no engine."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, get_args

import numpy as np
import typer
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from skimage.util import montage

from facewire.imaging import alignment, decoding
from facewire.terminal import output
from facewire.terminal.options import Json
from facewire.types import Array, Floats
from facewire_lowres import gabor, hallucination, paper
from facewire_training import datasets
from facewire_training.evaluations import plots
from facewire_training.evaluations.papers.lowres_plot import Row, plot
from facewire_training.kit import reporting
from facewire_training.kit.metrics import percent
from facewire_training.kit.options import Data
from facewire_training.kit.splits import Seeds, split

_PROTOCOLS = {"orl": (range(10, 21, 2), 40), "yale": (range(9, 20, 2), 30)}  # Probe sizes, and K.
_YALE_PEOPLE = 15
_FIDELITY_SIZE, _FIDELITY_NEIGHBOURS = 8, range(10, 71, 10)


@dataclass(frozen=True)
class _Trial:
    """Row numbers of one seed's photos."""

    seed: int
    train: list[int]
    test: list[int]


def evaluate(
    data: Data,
    protocol: Annotated[
        Literal["orl", "yale"] | None,
        typer.Option(help="Whose probe sizes and K to use. By default Yale's for 15 people, or else ORL's."),
    ] = None,
    seeds: Seeds = 10,
    plot_file: Annotated[
        Path | None,
        typer.Option(
            "--plot", metavar="FILE", dir_okay=False, callback=plots.checked, help="Draw the tables here."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Rank-1 of the four pairings by probe size, then PSNR and SSIM of the hallucinated features by K.

    DIR has one subfolder a person, with six or more cropped faces in each.
    """
    photos = datasets.labelled(data)
    rows = {photo: row for row, photo in enumerate(photos)}
    trials = [
        _Trial(seed, [rows[photo] for photo in drawn.enrolled], [rows[photo] for photo in drawn.probes])
        for seed, drawn in enumerate(split(data, seed) for seed in range(seeds))
    ]
    names, people = np.unique([photo.label for photo in photos], return_inverse=True)
    sizes, neighbours = _PROTOCOLS[protocol or ("yale" if len(names) == _YALE_PEOPLE else "orl")]
    faces = np.array([_read(photo.path) for photo in photos])
    sharp = paper.sharp_features(faces)

    rates = [
        {"size": size, **_rates(paper.small_features(faces, size), sharp, people, trials, neighbours)}
        for size in reporting.progress(sizes, len(sizes), "Recognising")
    ]
    output.table(rates, as_json)
    fidelity = _fidelity(paper.small_features(faces, _FIDELITY_SIZE), sharp, trials)
    if not as_json:
        output.say("")
    output.table(fidelity, as_json)
    if plot_file:
        plot(rates, fidelity, plot_file)


def _read(path: Path) -> Floats:
    return gabor.grey(alignment.fit(decoding.decode(path.read_bytes()), gabor.SHARP))


def _rates(small: Floats, sharp: Floats, people: Array, trials: list[_Trial], neighbours: int) -> Row:
    def rank_1(trial: _Trial, hallucinating: paper.Hallucination, correlating: paper.Correlation) -> float:
        train = sorted(trial.train, key=lambda row: people[row])
        scores = paper.matcher(
            small[train], sharp[train], people[train], trial.seed, hallucinating, correlating, neighbours
        )
        return float(np.mean(scores(small[trial.test]).argmax(axis=1) == people[trial.test]))

    return {
        f"{'+'.join(pairing)}_%": percent(np.mean([rank_1(trial, *pairing) for trial in trials]))
        for pairing in itertools.product(get_args(paper.Hallucination), get_args(paper.Correlation))
    }


def _fidelity(small: Floats, sharp: Floats, trials: list[_Trial]) -> list[Row]:
    def measure(name: str, learn: Callable[[Floats, Floats], hallucination.Hallucinator]) -> Row:
        scores = [
            _psnr_and_ssim(true, guess)
            for trial in trials
            for true, guess in zip(
                sharp[trial.test],
                learn(small[trial.train], sharp[trial.train])(small[trial.test]),
                strict=True,
            )
        ]
        psnr, ssim = np.mean(scores, axis=0).tolist()
        return {f"{name}_PSNR_dB": round(psnr, 2), f"{name}_SSIM": round(ssim, 4)}

    baseline = measure("LLR", hallucination.llr)
    return [
        {"K": count, **measure("LLE", partial(hallucination.lle, neighbours=count)), **baseline}
        for count in _FIDELITY_NEIGHBOURS
    ]


def _psnr_and_ssim(true: Floats, guess: Floats) -> tuple[float, float]:
    """PSNR and SSIM of a face's 40 maps, laid out as one picture of scales by orientations."""
    grid = gabor.SCALES, gabor.ORIENTATIONS
    a, b = (montage(maps, fill=0, grid_shape=grid) for maps in (true, guess))
    peak = float(a.max())
    return peak_signal_noise_ratio(a, b, data_range=peak), structural_similarity(a, b, data_range=peak)
