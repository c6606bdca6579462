"""Presentation attack detection: APCER and BPCER (ISO/IEC 30107-3), for pictures and for clips of people."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Annotated

import numpy as np
import typer
from sklearn.metrics import roc_auc_score

from facewire import Face, Frame
from facewire.api import Api
from facewire.cameras import sources, video_decoding
from facewire.terminal import output
from facewire.terminal.options import Json, Models, Server, Weights
from facewire.types import Array
from facewire_liveness.gatekeeper import FEWEST_FRAMES
from facewire_training import datasets
from facewire_training.datasets import Presentation
from facewire_training.evaluations.probes import faces_in
from facewire_training.evaluations.server import served
from facewire_training.kit.metrics import percent

_WIDE_ENOUGH = 64  # A track's median width, in pixels.


def evaluate(
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            exists=True,
            file_okay=False,
            help="NUAA, UTKFace, or the folders live/ and spoof/.",
        ),
    ] = None,
    video: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A clip of real people.")] = None,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
    weights: Weights = None,
) -> None:
    """APCER is the share of attacks that pass, and BPCER the share of people who are refused.

    A picture's most prominent face is judged. One in which no face is found counts as an error of either
    kind, and a second row leaves those out. A track is live if most of its frames are.
    """
    if bool(data) == bool(video):
        raise typer.BadParameter("Give either --data or --video.")
    if server and weights:
        raise typer.BadParameter("A server runs its own weights.", param_hint="--weights")
    sets = _sets(data) if data else {}
    with served(server, models, *(("--weights", str(weights)) if weights else ())) as api:
        rows = [row for name, pictures in sets.items() if pictures for row in _pictures(api, name, pictures)]
        rows += [{"clip": path.name, **_tracks(api, path)} for path in video or ()]
    output.table(rows, as_json)


def _sets(folder: Path) -> dict[str, list[Presentation]]:
    """The test part. UTKFace has no attacks, and shows whether every group passes alike."""
    if any(path.is_dir() for path in folder.iterdir()):
        return {folder.resolve().name: datasets.presentations(folder)[1]}
    portraits = datasets.utkface(folder)[1]
    return {
        name: [Presentation(each.path, True) for each in portraits if each.group == group]
        for group, name in enumerate(datasets.UTKFACE_GROUPS)
    }


def _pictures(api: Api, name: str, pictures: Sequence[Presentation]) -> list[dict[str, object]]:
    answers = faces_in(api, [each.path for each in pictures], plugins=["liveness"])
    said = [faces[0].attributes["liveness"] if faces else None for faces in answers]
    live, missed = np.array([each.live for each in pictures]), np.array([each is None for each in said])
    labels = np.array([each.label if each else "" for each in said])
    wrong = missed | ((labels == "live") != live)
    scores = np.where(missed, np.where(live, -1, 2), [(each and each.value) or 0 for each in said])
    parts = {"all": np.ones_like(missed), **({"with a face": ~missed} if missed.any() else {})}
    return [
        {"set": name, "pictures": part, **_rates(live[rows], wrong[rows], scores[rows])}
        for part, rows in parts.items()
    ]


def _rates(live: Array, wrong: Array, scores: Array) -> dict[str, object]:
    return {
        "attacks": int((~live).sum()),
        "people": int(live.sum()),
        "APCER_%": None if live.all() else percent(wrong[~live].mean()),
        "BPCER_%": percent(wrong[live].mean()) if live.any() else None,
        "AUC": round(float(roc_auc_score(live, scores)), 4) if live.any() and not live.all() else None,
    }


def _tracks(api: Api, path: Path) -> dict[str, object]:
    (source,) = sources.parse([str(path.absolute())])
    frames = (Frame(each.image, each.time) for each in video_decoding.frames(source, 0, lambda: None))
    tracks: dict[int | None, list[Face]] = defaultdict(list)
    for result in api.stream(frames, video=True, plugins=["liveness"]):
        if result.error:
            raise result.error
        for face in result.faces:
            tracks[face.track_id].append(face)
    passed = [
        [face.attributes["liveness"].label == "live" for face in faces]
        for faces in tracks.values()
        if median(face.box.width for face in faces) >= _WIDE_ENOUGH
    ]
    return {
        "tracks": len(passed),
        "live_tracks": sum(2 * sum(track) > len(track) for track in passed),
        "too_short_to_judge": sum(len(track) < FEWEST_FRAMES for track in passed),
        "frames": sum(map(len, passed)),
        "live_frames": sum(map(sum, passed)),
    }
