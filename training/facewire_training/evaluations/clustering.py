"""Clustering, scored by BCubed (Bagga and Baldwin 1998)."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from statistics import fmean
from typing import Annotated, Literal

import typer

from facewire.archive import sorting
from facewire.terminal import output
from facewire.terminal.options import Json, Models, Server
from facewire_training import datasets
from facewire_training.datasets import Labelled
from facewire_training.evaluations.probes import central
from facewire_training.evaluations.server import served
from facewire_training.kit import options

_CHILD = 12
_FIRST_UNTUNED = "L"


def evaluate(
    data: options.Data,
    layout: Annotated[
        Literal["people", "lfw", "fgnet-children"],
        typer.Option(
            help="people: a subfolder each. lfw: the same, with a row for the names from L to Z. "
            "fgnet-children: FG-NET's photos at 12 or under."
        ),
    ] = "people",
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """BCubed precision, recall and F of `facewire cluster`, over every picture's central face."""
    if layout == "fgnet-children":
        pictures = [Labelled(p.path, str(p.person)) for p in datasets.fgnet(data) if p.age <= _CHILD]
    else:
        pictures = datasets.labelled(data)
    faces = defaultdict(list)
    with served(server, models) as api:
        photos = sorting.photos_in([picture.path for picture in pictures], None)
        for face in sorting.sort(api, photos, None, None, output.complain).faces:
            faces[face.path].append(face)
    # A face that is in no group, or was not found, is a group by itself.
    groups = {
        picture: (chosen.group if (chosen := central(faces[picture.path], picture.path)) else None) or picture
        for picture in pictures
    }
    parts = {"all": pictures}
    if layout == "lfw":
        parts["L to Z"] = [picture for picture in pictures if picture.label >= _FIRST_UNTUNED]
    scores = dict(zip(pictures, bcubed([*groups.values()], [each.label for each in pictures]), strict=True))
    rows = []
    for name, part in parts.items():
        precision, recall = (100 * fmean(scores[picture][i] for picture in part) for i in (0, 1))
        people = Counter(group for group, _ in {(groups[picture], picture.label) for picture in part})
        rows.append(
            {
                "part": name,
                "pictures": len(part),
                "precision_%": round(precision, 2),
                "recall_%": round(recall, 2),
                "f_%": round(2 * precision * recall / (precision + recall), 2),
                "most_people_in_a_group": max(people.values()),
            }
        )
    output.table(rows, as_json)


def bcubed(groups: Sequence[Hashable], people: Sequence[str]) -> list[tuple[float, float]]:
    """For each face: the share of its group that is its person, and of its person that is in its group."""
    pairs = list(zip(groups, people, strict=True))
    both, sizes, photos = Counter(pairs), Counter(groups), Counter(people)
    return [(both[pair] / sizes[pair[0]], both[pair] / photos[pair[1]]) for pair in pairs]
