"""Plants duplicates and wrong photos in a gallery, and counts what `audit` finds."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from facewire import FacewireError
from facewire.api import Api
from facewire.common import checks
from facewire.errors import PICTURE_REASONS
from facewire.imaging import folders
from facewire.terminal import output
from facewire.terminal.options import Json, Models, Recognizer, Server
from facewire_training.evaluations.server import served, temporary_collection
from facewire_training.kit import reporting
from facewire_training.kit.options import Data


def evaluate(
    data: Data,
    enrolled: Annotated[int, typer.Option(min=1, help="How many people to enrol.")] = 500,
    each: Annotated[int, typer.Option(min=1, help="How many photos of each.")] = 3,
    planted: Annotated[int, typer.Option(min=0, help="How many duplicates, and how many wrong photos.")] = 20,
    seeds: Annotated[int, typer.Option(min=1, help="How many random draws to average.")] = 3,
    recognizer: Recognizer = None,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """Audit a gallery with planted errors, made from a folder with one subfolder a person.

    A duplicate is a further photo of someone, under a new name. Half of the wrong photos are of other people
    in the gallery, and half are of strangers. A planted photo that is refused is a miss.
    """
    photos: dict[str, list[Path]] = defaultdict(list)
    for person, path in folders.people(data):
        if person:
            photos[person].append(path)
    eligible = sum(len(paths) > each for paths in photos.values())
    if eligible < enrolled or len(photos) < enrolled + planted or enrolled < 3 * planted:
        raise checks.invalid(
            f"This needs {enrolled} people with {each + 1} photos or more and {planted} others, and "
            "--enrolled must be at least three times --planted."
        )
    trials = []
    with served(server, models) as api:
        for seed in range(seeds):
            with temporary_collection(api, recognizer) as collection:
                random = np.random.default_rng(seed)
                trials.append(_trial(api, collection, photos, enrolled, each, planted, random))
    means = {name: round(float(np.mean([trial[name] for trial in trials])), 1) for name in trials[0]}
    output.table([means], as_json)


def _trial(
    api: Api,
    collection: str,
    photos: dict[str, list[Path]],
    enrolled: int,
    each: int,
    planted: int,
    random: np.random.Generator,
) -> dict[str, int]:
    order = [str(person) for person in random.permutation(list(photos))]
    photos = {
        person: [photos[person][i] for i in random.permutation(len(photos[person]))] for person in order
    }
    members = [person for person in order if len(photos[person]) > each][:enrolled]
    strangers = random.permutation(sorted(set(photos) - set(members)))[:planted].tolist()
    twice, wronged, lenders = (members[i * planted : (i + 1) * planted] for i in range(3))

    def enrol(person: str, path: Path) -> str | None:
        try:
            return api.enroll(collection, person, path)
        except FacewireError as error:
            if error.reason not in PICTURE_REASONS:
                raise
            return None

    right = [(person, path) for person in members for path in photos[person][:each]]
    faces = [enrol(*photo) for photo in reporting.progress(right, len(right), "Enrolling")]
    aliases = {person: f"{person} again" for person in twice}
    copies = [enrol(alias, photos[person][each]) for person, alias in aliases.items()]
    wrong = [
        enrol(person, photos[lenders[i]][each] if i % 2 else photos[strangers[i]][0])
        for i, person in enumerate(wronged)
    ]

    findings, pairs = api.audit(collection), set(map(frozenset, aliases.items()))
    duplicates = [frozenset(found.people) in pairs for found in findings if found.kind == "duplicate"]
    outliers = [found.face in wrong for found in findings if found.kind == "outlier"]
    return {
        "faces": sum(face is not None for face in faces + copies + wrong),
        "duplicates_found": sum(duplicates),
        "wrong_photos_found": sum(outliers),
        "other_duplicates": duplicates.count(False),
        "other_outliers": outliers.count(False),
        "low_quality": len(findings) - len(duplicates) - len(outliers),
        "planted_refused": (copies + wrong).count(None),
    }
