"""Re-identification of strangers: each of N people is recorded twice, from two photos, in a random order."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from facewire.api import Api
from facewire.common import checks
from facewire.imaging import folders
from facewire.terminal import output
from facewire.terminal.options import Json, Models, Server
from facewire_training.evaluations.probes import central
from facewire_training.evaluations.server import served, temporary_collection
from facewire_training.kit import reporting
from facewire_training.kit.metrics import percent
from facewire_training.kit.options import Data


def evaluate(
    data: Data,
    visitors: Annotated[int, typer.Option(min=1, help="How many people come twice.")] = 1000,
    seed: Annotated[int, typer.Option(help="Draws the people, their photos and their order.")] = 0,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """Returning strangers, on a folder with one subfolder a person. Each photo is a visit of one frame.

    A visit is linked wrongly if its visitor was first another person's. A missed face is not linked.
    """
    photos: dict[str, list[Path]] = defaultdict(list)
    for person, path in folders.people(data):
        if person:
            photos[person].append(path)
    random, people = np.random.default_rng(seed), [name for name, own in photos.items() if len(own) > 1]
    if len(people) < visitors:
        raise checks.invalid(f"This needs {visitors} people with two photos or more.")
    chosen = [people[i] for i in random.permutation(len(people))[:visitors]]
    visits = [(name, photos[name][i]) for name in chosen for i in random.permutation(len(photos[name]))[:2]]
    visits = [visits[i] for i in random.permutation(len(visits))]

    first: dict[str, str | None] = {}
    owners: dict[str, str] = {}
    linked = wrong = 0
    with served(server, models, "--record") as api, temporary_collection(api, None) as collection:
        for name, path in reporting.progress(visits, len(visits), "Recording"):
            if visitor := _visitor(api, collection, path):
                linked += first.get(name) == visitor
                wrong += owners.setdefault(visitor, name) != name
            first[name] = visitor
    figures = {
        "returns_linked_%": percent(linked / visitors),
        "linked_wrongly_%": percent(wrong / len(visits)),
    }
    output.table([{"visitors": visitors, **figures}], as_json)


def _visitor(api: Api, collection: str, path: Path) -> str | None:
    """That of the central face. People in the background are recorded too."""
    frame, last = api.stream([path], collection=collection, record=True, final_result=True)
    face = central(frame.faces, path)
    return next((event.visit.visitor for event in last.events if face and event.box == face.box), None)
