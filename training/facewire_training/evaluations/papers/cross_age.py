"""The cross-age paper's method, trained afresh for each μ and seed, on FG-NET people that it never saw."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from sklearn.metrics import auc, roc_curve

from facewire import Client, testing
from facewire.terminal import output
from facewire.terminal.options import Json
from facewire.types import Array
from facewire_age.paper import DcalbpSiamese
from facewire_training import datasets
from facewire_training.evaluations import fgnet
from facewire_training.evaluations.probes import central, faces_in
from facewire_training.kit.metrics import percent, rank_1
from facewire_training.kit.options import Data, Device, Precision, PresetLength
from facewire_training.recipes.age_invariant.command import Preset
from facewire_training.recipes.age_invariant.data import Album
from facewire_training.recipes.age_invariant.recipe import PRESETS
from facewire_training.recipes.age_invariant.training import learn

_MUS = (0, 0.24, 0.48, 0.72, 0.96)
_LOWEST_SCORE = -2  # Below any product of unit vectors. An ROC curve takes no −∞.


def evaluate(
    data: Data,
    preset: Preset = "small",
    mu: Annotated[list[float] | None, typer.Option(help=f"Repeat it for several. Default: {_MUS}.")] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs for each μ.")] = 3,
    people: Annotated[int, typer.Option(min=2, help="How many train; the others test.")] = 60,
    epochs: PresetLength = None,
    keep: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Keep the runs here, and resume them.")
    ] = None,
    device: Device = "auto",
    precision: Precision = "auto",
    as_json: Json = False,
) -> None:
    """Every pair of the test people's photos, as a mean over seeds. A face not found matches nobody."""
    photos = datasets.fgnet(data)
    album = Album.of(photos)
    test = [photo for photo, trains in zip(photos, album.for_training(people), strict=True) if not trains]
    settings = replace(PRESETS[preset], people=people, epochs=epochs or PRESETS[preset].epochs)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for weight in mu or _MUS:
            runs = []
            for seed in range(seeds):
                folder = Path(keep or scratch, f"mu-{weight:g}-seed-{seed}")
                learn(album, replace(settings, mu=weight), folder, seed, device, precision)
                runs.append(_scores(test, DcalbpSiamese.name, "--weights", folder))
            rows.append(_row(DcalbpSiamese.name, weight, runs, test))
    output.table([*rows, _row("plain", None, [_scores(test, "plain")], test)], as_json)


def _scores(photos: Sequence[datasets.Photo], recognizer: str, *serve_with: str | Path) -> Array:
    """Each photo's score against each."""
    paths = [photo.path for photo in photos]
    with testing.server(*serve_with) as server, Client(server.address) as api:
        found = zip(faces_in(api, paths, embeddings=True, recognizer=recognizer), paths, strict=True)
        faces = [central(*each) for each in found]
    return fgnet.score_matrix(faces, faces)


def _row(
    recognizer: str, mu: float | None, runs: Sequence[Array], photos: Sequence[datasets.Photo]
) -> dict[str, object]:
    people, ages = np.array([(photo.person, photo.age) for photo in photos]).T
    figures = [_figures(scores, people, ages) for scores in runs]
    return {
        "recognizer": recognizer,
        "mu": mu,
        **{name: percent(np.mean([run[name] for run in figures])) for name in figures[0]},
        "auc_deviation": percent(np.std([run["auc_%"] for run in figures], ddof=1)) if runs[1:] else None,
        "photos": len(photos),
        "faces_not_found": int(np.sum(np.isneginf(runs[0].diagonal()))),
    }


def _figures(scores: Array, people: Array, ages: Array) -> dict[str, float]:
    a, b = np.triu_indices(len(people), 1)
    pairs, same = scores[a, b], people[a] == people[b]
    false_matches, matches, _ = roc_curve(same, pairs.clip(_LOWEST_SCORE))
    return {
        "auc_%": auc(false_matches, matches),
        "equal_error_%": np.interp(1, false_matches + matches, false_matches),
        "rank_1_%": rank_1(scores, people),
        "ten_years_accepted_%": fgnet.accepted_across_years(scores, people, ages),
    }
