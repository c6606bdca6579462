"""False matches within one group of people who resemble each other."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
import typer

from facewire.api import Api
from facewire.common import checks
from facewire.terminal import output
from facewire.terminal.options import Json, Models, Recognizer, Server
from facewire_training import datasets
from facewire_training.datasets import Labelled
from facewire_training.evaluations.identification.protocol import collection_of, identification_rates
from facewire_training.evaluations.probes import central, faces_in
from facewire_training.evaluations.server import served
from facewire_training.evaluations.verification.pairs import SAMPLE, Sample, Side, Verifier
from facewire_training.kit import options, sunglasses
from facewire_training.kit.crops import Aligner
from facewire_training.kit.metrics import percent
from facewire_training.kit.splits import Split
from facewire_training.recipes.embedder.data import is_held_out

_CHILD, _ADULT = 12, 18
_UTKFACE_GROUPS = {"white": 0, "black": 1, "asian": 2, "indian": 3}
_MOST_PEOPLE = 400

Group = Literal["children", "names", "sunglasses", "white", "black", "asian", "indian"]


class _Protocol(NamedTuple):
    enrolled: int
    each: int
    probes: int
    """The most photos of one person that are looked up."""


def evaluate(
    data: options.Data,
    group: Annotated[
        Group,
        typer.Option(
            help="children: FG-NET's. names: those in --names, of a folder of people. sunglasses: the "
            "wearers in CelebA, or in a folder of people. Any other: that group of UTKFace's adults, whom it "
            "does not name, so that only the false matches are measured."
        ),
    ],
    names: Annotated[Path | None, options.existing_file("One person's name a line.")] = None,
    seeds: Annotated[int, typer.Option(min=1, help="How many random draws to average.")] = 20,
    sample: Sample = SAMPLE,
    detector: options.Detector = None,
    recognizer: Recognizer = None,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """TPIR and FPIR when everyone enrolled and every stranger is of one group, and `verify`'s FMR there."""
    photos: dict[str, list[Labelled]] = defaultdict(list)
    for photo in _members(data, group, names, detector):
        photos[photo.label].append(photo)
    protocol = (
        _Protocol(35, 3, 6)
        if group == "children"
        else _Protocol(100, 1, 1 if group in _UTKFACE_GROUPS else 6)
    )
    if len(photos) <= protocol.enrolled:
        raise checks.invalid(f"This needs more than {protocol.enrolled} people, and found {len(photos)}.")
    with served(server, models) as api:
        trials = [_trial(api, recognizer, _drawn(photos, protocol, seed)) for seed in range(seeds)]
        paths = [each[0].path for each in photos.values()]
        seen = zip(paths, faces_in(api, paths, embeddings=True, recognizer=recognizer), strict=True)
        sides = [Side(path, face) for path, faces in seen if (face := central(faces, path))]
        pairs = Verifier(api, recognizer, sample).matched_among(sides)
    rates = {name: percent(np.mean([trial[name] for trial in trials])) for name in trials[0]}
    row = {"group": group, "people": len(photos), **rates, "pairs_matched_%": round(100 * pairs, 3)}
    output.table([row], as_json)


def _members(data: Path, group: Group, names: Path | None, detector: Path | None) -> Iterable[Labelled]:
    if group == "children":
        return [Labelled(p.path, str(p.person)) for p in datasets.fgnet(data) if p.age <= _CHILD]
    if group == "names":
        if names is None:
            raise checks.invalid("--group names needs --names FILE.")
        wanted = {line.strip() for line in names.read_text("utf-8-sig").splitlines()}
        return [photo for photo in datasets.labelled(data) if photo.label in wanted]
    if group == "sunglasses":
        pictures = datasets.people(data)[0]
        if all(picture.path.parent == data for picture in pictures):
            # This is CelebA itself, whose held-out people are in the cohort.
            people = np.unique([picture.label for picture in pictures], return_inverse=True)[1]
            pictures = [each for each, held in zip(pictures, is_held_out(people), strict=True) if not held]
        crops = Aligner(detector=detector).cached([picture.path for picture in pictures]).pixels
        return [picture for picture, crop in zip(pictures, crops, strict=True) if sunglasses.worn(crop)]
    adults = [p for p in datasets.utkface(data)[0] if p.group == _UTKFACE_GROUPS[group] and p.age >= _ADULT]
    return [Labelled(p.path, p.path.name) for p in datasets.spread(adults, _MOST_PEOPLE)]


def _drawn(photos: dict[str, list[Labelled]], protocol: _Protocol, seed: int) -> Split:
    """Those who have a photo left over to be looked up by are enrolled first."""
    random = np.random.default_rng(seed)
    people = [[own[i] for i in random.permutation(len(own))] for own in photos.values()]
    people = sorted(
        (people[i] for i in random.permutation(len(people))), key=lambda own: len(own) <= protocol.each
    )
    members, others = people[: protocol.enrolled], people[protocol.enrolled :]
    return Split(
        [photo for own in members for photo in own[: protocol.each]],
        [photo for own in members for photo in own[protocol.each :][: protocol.probes]],
        [photo for own in others for photo in own[: protocol.probes]],
    )


def _trial(api: Api, recognizer: str | None, drawn: Split) -> dict[str, float]:
    paths = [photo.path for photo in (*drawn.probes, *drawn.strangers)]
    with collection_of(api, recognizer, drawn, aligned=False) as collection:
        found = zip(faces_in(api, paths, collection=collection), paths, strict=True)
        return identification_rates(drawn, [central(*each) for each in found])
