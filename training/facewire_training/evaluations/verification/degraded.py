"""False matches between low-quality pictures: degraded photos, profiles and non-faces."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from facewire import Face
from facewire.api import Api
from facewire.imaging import alignment, folders
from facewire.terminal import output
from facewire.terminal.options import Json, Models, Recognizer, Server
from facewire_training import datasets
from facewire_training.evaluations.probes import central, faces_in
from facewire_training.evaluations.server import served
from facewire_training.evaluations.verification.degradations import DEGRADATIONS, degraded, read, to_jpeg
from facewire_training.evaluations.verification.pairs import SAMPLE, Sample, Side, Verifier
from facewire_training.kit.metrics import percent
from facewire_training.kit.options import Data

_NON_FACES = 300
_PROFILE_YAW = 0.5


def evaluate(
    data: Data,
    scenes: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", exists=True, file_okay=False, help="Photos to cut non-faces and profiles from."
        ),
    ] = None,
    people: Annotated[int, typer.Option(min=2, help="How many, of those with two pictures or more.")] = 400,
    sample: Sample = SAMPLE,
    recognizer: Recognizer = None,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """What `verify` matches by default, among all pairs of different people whose faces are still found."""
    by_person: dict[str, list[Path]] = {}
    for picture in datasets.labelled(data):
        by_person.setdefault(picture.label, []).append(picture.path)
    pairs = datasets.spread([paths[:2] for paths in by_person.values() if len(paths) > 1], people)
    random = np.random.default_rng(0)
    with served(server, models) as api:
        firsts, seconds = (_central(api, [pair[i] for pair in pairs], recognizer) for i in (0, 1))
        verifier = Verifier(api, recognizer, sample)
        rows = [_row(verifier, "clear", len(pairs), firsts, seconds)]
        for name, degrade in DEGRADATIONS.items():
            sent = [
                degraded(degrade, pairs[i][0], side.face, random) for i, side in firsts.items() if side.face
            ]
            found = {list(firsts)[i]: side for i, side in _central(api, sent, recognizer).items()}
            rows.append(_row(verifier, name, len(sent), found, seconds))
        if scenes:
            paths = datasets.spread(folders.pictures([scenes]), 8 * _NON_FACES)
            seen = list(faces_in(api, paths, embeddings=True, recognizer=recognizer))
            turned = {
                i: Side(paths[i], faces[0]) for i, faces in enumerate(seen) if faces and _is_profile(faces[0])
            }
            rows.append(_row(verifier, "profiles", len(turned), turned, {}))
            non_faces = [
                _non_face(path, random) for path, faces in zip(paths, seen, strict=True) if not faces
            ]
            found = _central(api, non_faces[:_NON_FACES], recognizer, aligned=True)
            rows.append(_row(verifier, "things", len(found), found, {}))
    output.table(rows, as_json)


def _row(
    verifier: Verifier, name: str, sent: int, sides: dict[int, Side], clear: dict[int, Side]
) -> dict[str, object]:
    pairs = [(side, clear[i]) for i, side in sides.items() if i in clear]
    same = verifier.matched(pairs) * len(pairs) if pairs else 0
    return {
        "pictures": name,
        "sent": sent,
        "found": len(sides),
        "different_matched_%": percent(verifier.matched_among([*sides.values()])) if len(sides) > 1 else None,
        "same_matched_to_a_clear_photo_%": percent(same / sent) if clear else None,
    }


def _central(
    api: Api, pictures: Sequence[Path | bytes], recognizer: str | None, aligned: bool = False
) -> dict[int, Side]:
    seen = faces_in(api, pictures, embeddings=True, aligned=aligned, recognizer=recognizer)
    return {
        i: Side(pictures[i], face, aligned)
        for i, face in enumerate(map(central, seen, pictures, strict=True))
        if face
    }


def _is_profile(face: Face) -> bool:
    return face.box.width >= 48 and float(alignment.yaw(np.array(face.landmarks))) > _PROFILE_YAW


def _non_face(path: Path, random: np.random.Generator) -> bytes:
    pixels = read(path)
    side = min(int(random.integers(48, 200)), *pixels.shape[:2])
    top, left = (random.integers(whole - side + 1) for whole in pixels.shape[:2])
    return to_jpeg(pixels[top : top + side, left : left + side])
