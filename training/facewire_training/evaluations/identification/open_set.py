"""Open-set identification: one photo each of N people is enrolled; they and strangers are then looked up."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from facewire import Face, FacewireError
from facewire.api import Api
from facewire.common import checks
from facewire.errors import PICTURE_REASONS
from facewire.imaging import folders
from facewire.terminal import output
from facewire.terminal.options import Json, Models, Recognizer, Server
from facewire_training.evaluations import shrinking
from facewire_training.evaluations.probes import central, faces_in
from facewire_training.evaluations.server import served
from facewire_training.kit import reporting
from facewire_training.kit.metrics import percent
from facewire_training.kit.options import Data

_MOST_STRANGERS = 2000


def evaluate(
    data: Data,
    enrolled: Annotated[int, typer.Option(min=1, help="How many people to enrol.")] = 500,
    seeds: Annotated[int, typer.Option(min=1, help="How many random draws to average.")] = 5,
    size: Annotated[
        list[int] | None, typer.Option(min=8, help="Also probe with the faces shrunk to this many pixels.")
    ] = None,
    recognizer: Recognizer = None,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """Open-set 1:N identification, on a folder with one subfolder a person.

    TPIR is the share named rightly, and FPIR the share of strangers named. A refused enrolment is a miss.
    TPIR is also given at the one score that 1% of these strangers pass, which compares embedders alone.
    """
    photos: dict[str, list[Path]] = defaultdict(list)
    for person, path in folders.people(data):
        if person:
            photos[person].append(path)
    if len(photos) <= enrolled or sum(len(paths) > 1 for paths in photos.values()) < enrolled:
        raise checks.invalid(f"This needs {enrolled} people with two photos or more, and some others.")
    trials = []
    with served(server, models) as api:
        for seed in range(seeds):
            collection = api.create_collection(f"eval-{uuid.uuid4().hex}", recognizer=recognizer).name
            try:
                random = np.random.default_rng(seed)
                trials.append(_trial(api, collection, photos, enrolled, size or (), random))
            finally:
                api.delete_collection(collection)
    rows = [
        {"enrolled": enrolled, "probes": probes}
        | {name: percent(np.mean([trial[probes][name] for trial in trials])) for name in figures}
        for probes, figures in trials[0].items()
    ]
    output.table(rows, as_json)


def _trial(
    api: Api,
    collection: str,
    photos: dict[str, list[Path]],
    enrolled: int,
    sizes: Sequence[int],
    random: np.random.Generator,
) -> dict[str, dict[str, float]]:
    shuffled = {
        person: [paths[i] for i in random.permutation(len(paths))] for person, paths in photos.items()
    }
    order = [str(person) for person in random.permutation(list(photos))]
    members = [person for person in order if len(photos[person]) > 1][:enrolled]
    others = sorted(set(photos) - set(members))
    strangers = [str(person) for person in random.permutation(others)[:_MOST_STRANGERS]]

    refused = 0
    for person in reporting.progress(members, enrolled, "Enrolling"):
        try:
            api.enroll(collection, person, shuffled[person][0])
        except FacewireError as error:
            if error.reason not in PICTURE_REASONS:
                raise
            reporting.complain(error, shuffled[person][0].name)
            refused += 1

    probes = [shuffled[person][-1] for person in members + strangers]
    found = zip(faces_in(api, probes, collection=collection), probes, strict=True)
    faces = [central(seen, path) for seen, path in found]
    kinds = {"whole": faces}
    for size in sizes:
        small = {i: shrinking.small(probes[i], face, size) for i, face in enumerate(faces) if face}
        answers = dict(
            zip(small, faces_in(api, [*small.values()], collection=collection, aligned=True), strict=True)
        )
        kinds[f"{size} px"] = [answers[i][0] if i in answers else None for i in range(len(faces))]
    return {kind: _figures(members, given, refused) for kind, given in kinds.items()}


def _figures(members: list[str], faces: list[Face | None], refused: int) -> dict[str, float]:
    """`faces` are those of the `members`, and then of strangers."""
    names = [face.person if face else None for face in faces]
    enrolled, answers = len(members), list(zip(members, names, strict=False))
    return {
        "named_rightly_%": sum(name == person for person, name in answers) / enrolled,
        "named_wrongly_%": sum(name not in (person, None) for person, name in answers) / enrolled,
        "strangers_named_%": sum(name is not None for name in names[enrolled:]) / (len(names) - enrolled),
        "named_rightly_at_1%_of_strangers_%": _rate_at_measured_threshold(members, faces),
        "enrolments_refused_%": refused / enrolled,
    }


def _rate_at_measured_threshold(members: list[str], faces: list[Face | None]) -> float:
    best = [face.candidates[0] if face and face.candidates else None for face in faces]
    threshold = np.quantile([each.score if each else -1 for each in best[len(members) :]], 0.99)
    pairs = zip(members, best, strict=False)
    return float(
        np.mean([bool(each and each.person == own and each.score > threshold) for own, each in pairs])
    )
