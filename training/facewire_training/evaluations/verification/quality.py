"""How often each quality issue is reported, on photos as they are and degraded."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from facewire import Face, FacewireError, Reason
from facewire.api import Api
from facewire.imaging import folders
from facewire.recognition.quality import ISSUES
from facewire.terminal import output
from facewire.terminal.options import Json, Models, Server
from facewire_training import datasets
from facewire_training.evaluations.probes import central, faces_in
from facewire_training.evaluations.server import served, temporary_collection
from facewire_training.evaluations.verification.degradations import DEGRADATIONS, MILD_DEGRADATIONS, degraded
from facewire_training.kit.metrics import percent
from facewire_training.kit.options import Data


def evaluate(
    data: Data,
    also: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR", exists=True, file_okay=False, help="Pictures of one kind. May be repeated."
        ),
    ] = None,
    most: Annotated[int, typer.Option(min=1, help="Pictures of each folder, spread evenly.")] = 400,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """The share of detected faces with each issue, and the share that enrolment refuses as no face.

    The portraits in --data, such as LFW's, are also degraded. Those in --also are not.
    """
    paths, *others = (datasets.spread(folders.pictures([each]), most) for each in (data, *(also or ())))
    random = np.random.default_rng(0)
    with served(server, models) as api:
        clear = _central(api, paths)
        rows = [_row(api, "as they are", paths, clear)]
        for name, degrade in (MILD_DEGRADATIONS | DEGRADATIONS).items():
            sent = [degraded(degrade, paths[i], face, random) for i, face in clear.items()]
            rows.append(_row(api, name, sent, _central(api, sent)))
        for folder, each in zip(also or (), others, strict=True):
            rows.append(_row(api, folder.resolve().name, each, _central(api, each)))
    output.table(rows, as_json)


def _central(api: Api, pictures: Sequence[Path | bytes]) -> dict[int, Face]:
    faces = map(central, faces_in(api, pictures), pictures, strict=True)
    return {i: face for i, face in enumerate(faces) if face}


def _row(api: Api, name: str, pictures: Sequence[Path | bytes], faces: dict[int, Face]) -> dict[str, object]:
    with temporary_collection(api, "plain") as collection:
        refused = [_refused(api, collection, pictures[i], face) for i, face in faces.items()]
    flags = {issue: [issue in face.quality_issues for face in faces.values()] for issue in ISSUES}
    return {
        "pictures": name,
        "sent": len(pictures),
        "found": len(faces),
        "median_quality": round(float(np.median([face.quality or 0 for face in faces.values()] or 0)), 2),
        **{
            f"{flag}_%": percent(np.mean(each)) if each else None
            for flag, each in (flags | {"not_a_face": refused}).items()
        },
    }


def _refused(api: Api, collection: str, picture: Path | bytes, face: Face) -> bool:
    try:
        api.enroll(collection, "somebody", picture, box=face.box, replace=True)
    except FacewireError as error:
        if error.reason not in (Reason.NO_FACE, Reason.LOW_QUALITY):
            raise
        return error.reason == Reason.NO_FACE
    return False
