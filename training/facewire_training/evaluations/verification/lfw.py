"""LFW (Huang et al. 2007): ten folds of pairs, each judged at the best threshold of the other nine."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from facewire.terminal import output
from facewire.terminal.options import Json, Models, Recognizer, Server
from facewire.types import Array, Floats
from facewire_training import datasets
from facewire_training.evaluations.probes import central, faces_in
from facewire_training.evaluations.server import served
from facewire_training.evaluations.verification.pairs import Side, Verifier
from facewire_training.kit.metrics import percent
from facewire_training.kit.options import Data

Pairs = Annotated[Path | None, typer.Option(metavar="FILE", help="Default: pairs.txt in --data.")]


def evaluate(
    data: Data,
    pairs: Pairs = None,
    recognizer: Recognizer = None,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """1:1 verification accuracy on LFW. A pair in which a face is not found counts as wrong.

    The accuracy is that of the central faces' scores. The same-person pairs are also given whole to `verify`,
    and one that it refuses is a miss.
    """
    folds = datasets.lfw_pairs(data, pairs or data / "pairs.txt")
    paths = sorted({path for fold in folds for pair in fold for path in (pair.a, pair.b)})
    with served(server, models) as api:
        found = zip(paths, faces_in(api, paths, embeddings=True, recognizer=recognizer), strict=True)
        sides = {path: Side(path, central(faces, path)) for path, faces in found}
        verifier, listed = Verifier(api, recognizer), [pair for fold in folds for pair in fold]
        answers = verifier.answers((Side(pair.a), Side(pair.b)) for pair in listed if pair.same)
        false = verifier.matched([(sides[pair.a], sides[pair.b]) for pair in listed if not pair.same])

    vectors = {path: side.face.embedding for path, side in sides.items() if side.face}
    scores = pair_scores(folds, vectors, vectors)
    same = np.array([[pair.same for pair in fold] for fold in folds])
    row = {
        "accuracy_%": percent(accuracy(scores, same)),
        "same_matched_by_default_%": percent(np.mean([*map(bool, answers)])),
        "same_refused_%": percent(np.mean([answer is None for answer in answers])),
        "different_matched_by_default_%": percent(false),
        "pairs": scores.size,
        "faces_not_found": len(paths) - len(vectors),
    }
    output.table([row], as_json)


def pair_scores(
    folds: list[list[datasets.Pair]], first: dict[Path, Floats | None], second: dict[Path, Floats | None]
) -> Array:
    """From the vectors of each pair's first and second picture; NaN where one has none."""

    def score(pair: datasets.Pair) -> float:
        a, b = first.get(pair.a), second.get(pair.b)
        return np.nan if a is None or b is None else float(a @ b)

    return np.array([[score(pair) for pair in fold] for fold in folds])


def accuracy(scores: Array, same: Array) -> float:
    """Both are shaped (folds, pairs). A score of NaN is wrong at any threshold."""
    results = []
    for fold in range(len(scores)):
        others, labels = np.delete(scores, fold, axis=0), np.delete(same, fold, axis=0)
        ordered = np.unique(others[~np.isnan(others)])
        thresholds = (ordered[1:] + ordered[:-1]) / 2
        counts = np.array([_right(others, labels, threshold).sum() for threshold in thresholds])
        best = thresholds[counts == counts.max()]
        results.append(_right(scores[fold], same[fold], best[len(best) // 2]).mean())
    return float(np.mean(results))


def _right(scores: Array, same: Array, threshold: float) -> Array:
    return np.where(same, scores >= threshold, scores < threshold)
