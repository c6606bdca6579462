"""LFW with the second face of each pair made small, or its whole photo made far."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from facewire.terminal import output
from facewire.terminal.options import Json, Models, Recognizer, Server
from facewire_training import datasets
from facewire_training.evaluations import shrinking
from facewire_training.evaluations.probes import central, faces_in
from facewire_training.evaluations.server import served
from facewire_training.evaluations.verification.lfw import Pairs, accuracy, pair_scores
from facewire_training.evaluations.verification.pairs import SAMPLE, Sample, Side, Verifier
from facewire_training.kit.metrics import percent
from facewire_training.kit.options import Data


def evaluate(
    data: Data,
    pairs: Pairs = None,
    size: Annotated[
        list[int] | None, typer.Option(min=8, help="Of a small face. Default: 8, 12 and 16.")
    ] = None,
    far: Annotated[int, typer.Option(min=8, help="A far face's width.")] = 16,
    sample: Sample = SAMPLE,
    recognizer: Recognizer = None,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """Verification accuracy on small and far faces. A pair in which a face is not found counts as wrong."""
    folds = datasets.lfw_pairs(data, pairs or data / "pairs.txt")
    paths = sorted({path for fold in folds for pair in fold for path in (pair.a, pair.b)})
    same = np.array([[pair.same for pair in fold] for fold in folds])
    trials = [(f"small, {n} px", shrinking.small, n, True) for n in size or (8, 12, 16)]
    rows = []
    with served(server, models) as api:
        found = zip(paths, faces_in(api, paths, embeddings=True, recognizer=recognizer), strict=True)
        faces = {path: face for path, seen in found if (face := central(seen, path))}
        sharp = {path: face.embedding for path, face in faces.items()}
        whole = {path: Side(path, face) for path, face in faces.items()}
        verifier = Verifier(api, recognizer, sample)
        genuine = [pair for fold in folds for pair in fold if pair.same]
        seconds = sorted({pair.b for fold in folds for pair in fold} & faces.keys())
        for name, shrink, pixels, aligned in [*trials, (f"far, {far} px", shrinking.far, far, False)]:
            probes = [shrink(path, faces[path], pixels) for path in seconds]
            answers = faces_in(api, probes, embeddings=True, aligned=aligned, recognizer=recognizer)
            seen = zip(seconds, probes, map(central, answers, probes, strict=True), strict=True)
            shrunk = {path: Side(probe, face, aligned) for path, probe, face in seen if face}
            vectors = {path: side.face.embedding for path, side in shrunk.items() if side.face}
            scores = pair_scores(folds, sharp, vectors)
            row = {"second_face": name, "accuracy_%": percent(accuracy(scores, same))}
            if shrunk:
                both = [(whole.get(p.a, Side(p.a)), shrunk.get(p.b, Side(p.b))) for p in genuine]
                row["same_matched_by_default_%"] = percent(verifier.matched(both))
                row["different_matched_in_10000"] = _false_matches(verifier, whole, shrunk)
                row["if_both_are_small"] = _false_matches(verifier, shrunk, shrunk)
            rows.append(row | {"faces_not_found": len(seconds) - len(shrunk)})
    output.table(rows, as_json)


def _false_matches(verifier: Verifier, first: dict[Path, Side], second: dict[Path, Side]) -> float:
    """Among all pairs of different people."""
    a, b = (np.array([hash(path.parent) for path in side]) for side in (first, second))
    return round(1e4 * verifier.matched_across([*first.values()], [*second.values()], a[:, None] != b), 2)
