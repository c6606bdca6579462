"""CFP-FP (Sengupta et al. 2016): frontal faces against profiles, in ten folds judged as LFW's are."""

import numpy as np

from facewire.terminal import output
from facewire.terminal.options import Json, Models, Recognizer, Server
from facewire_training import datasets
from facewire_training.evaluations.probes import central, faces_in
from facewire_training.evaluations.server import served
from facewire_training.evaluations.verification.lfw import accuracy, pair_scores
from facewire_training.kit.metrics import percent
from facewire_training.kit.options import Data


def evaluate(
    data: Data,
    recognizer: Recognizer = None,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """1:1 verification accuracy on CFP-FP. A pair in which a face is not found counts as wrong."""
    folds = datasets.cfp_pairs(data)
    paths = sorted({path for fold in folds for pair in fold for path in (pair.a, pair.b)})
    with served(server, models) as api:
        found = zip(paths, faces_in(api, paths, embeddings=True, recognizer=recognizer), strict=True)
        vectors = {path: face.embedding for path, faces in found if (face := central(faces, path))}
    scores = pair_scores(folds, vectors, vectors)
    same = np.array([[pair.same for pair in fold] for fold in folds])
    row = {
        "accuracy_%": percent(accuracy(scores, same)),
        "pairs": scores.size,
        "faces_not_found": len(paths) - len(vectors),
    }
    output.table([row], as_json)
