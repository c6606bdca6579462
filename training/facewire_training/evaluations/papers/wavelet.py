"""The wavelet paper's tables: rank-1 by feature and by classifier, for each number of test photos."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from sklearn.tree import DecisionTreeClassifier

from facewire.api import Api
from facewire.common import checks
from facewire.terminal import output
from facewire.terminal.options import Json, Models, Server
from facewire.types import Array, Floats
from facewire_training import datasets
from facewire_training.evaluations import plots
from facewire_training.evaluations.papers.wavelet_plot import draw
from facewire_training.evaluations.probes import faces_in
from facewire_training.evaluations.server import served
from facewire_training.kit import reporting
from facewire_training.kit.metrics import percent
from facewire_training.kit.options import Data
from facewire_training.kit.splits import Seeds, Split, split
from facewire_wavelet.boosting import Space, boost
from facewire_wavelet.features import parts
from facewire_wavelet.fusion import Fusion
from facewire_wavelet.recognizer import WaveletAdaBoost

_TREES = 50
type _Vectors = Mapping[Path, Floats]


def evaluate(
    data: Data,
    seeds: Seeds = 10,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, callback=plots.checked, help="Draw the tables here."),
    ] = None,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """On cropped faces such as ORL's, with one subfolder a person: n of ten photos test, the rest train.

    A server gives the vectors; the classifiers that it would fit, and their rivals, are fitted here.
    """
    photos = datasets.labelled(data)
    sizes = Counter(photo.label for photo in photos)
    each, *others = set(sizes.values())
    if others or each < 2 or len(sizes) < 2:
        raise checks.invalid(
            "This needs two people or more, with equally many photos each, and at least two."
        )
    with served(server, models) as api:
        ours, default = (
            _vectors(api, [p.path for p in photos], name) for name in (WaveletAdaBoost.name, None)
        )
    rows = []
    for tested in reporting.progress(range(1, each), each - 1, "Fitting"):
        runs = [_trial(split(data, seed, each - tested), ours, default, seed) for seed in range(seeds)]
        rows.append(
            {"n": tested, **{name: percent(np.mean([run[name] for run in runs])) for name in runs[0]}}
        )
    output.table(rows, as_json)
    if plot:
        draw(rows, plot)


def _vectors(api: Api, paths: list[Path], recognizer: str | None) -> _Vectors:
    found = faces_in(api, paths, aligned=True, embeddings=True, recognizer=recognizer)
    return {path: np.asarray(face.embedding) for path, (face,) in zip(paths, found, strict=True)}


def _trial(drawn: Split, ours: _Vectors, default: _Vectors, seed: int) -> dict[str, float]:
    def sides(vectors: _Vectors) -> list[Floats]:
        return [np.array([vectors[photo.path] for photo in side]) for side in (drawn.enrolled, drawn.probes)]

    names, people = np.unique([photo.label for photo in drawn.enrolled], return_inverse=True)
    enrolled, probes = sides(ours)
    boosted, single = Fusion(enrolled, people, seed), Fusion(enrolled, people, seed, rounds=1)
    answers: dict[str, Array] = {}
    for suffix, fusion in (("", boosted), ("_unboosted", single)):
        for name, odds in zip(
            ("wavelet", "resnet", "fused"), (*fusion.apart(probes), fusion(probes)), strict=True
        ):
            answers[name + suffix] = odds.argmax(axis=1)
    for name, known, asked in zip(("wavelet", "resnet"), parts(enrolled), parts(probes), strict=True):
        answers[f"{name}_trees"], answers[f"{name}_one_tree"] = _trees(known, people, asked, seed)
    enrolled, probes = sides(default)
    answers["default"] = people[(probes @ enrolled.T).argmax(axis=1)]
    truth = [photo.label for photo in drawn.probes]
    shares = {name: float(np.mean(names[answer] == truth)) for name, answer in answers.items()}
    return {**shares, "wavelet_weight_%": boosted.weight}


def _trees(enrolled: Floats, people: Array, probes: Floats, seed: int) -> tuple[Array, Array]:
    """The answers of boosted trees, and of one full tree. That makes no error, so it cannot be boosted."""
    space = Space(enrolled, people)
    points, asked = space(enrolled), space(probes)
    weak = DecisionTreeClassifier(max_leaf_nodes=max(int(people.max()), 2), max_features="sqrt")
    many, one = (
        boost(learner, points, people, seed, rounds, rate=1)
        for learner, rounds in ((weak, _TREES), (DecisionTreeClassifier(), 1))
    )
    return many.predict(asked), one.predict(asked)
