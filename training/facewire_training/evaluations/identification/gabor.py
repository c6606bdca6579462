"""Identification as served: sharp photos are enrolled, and the probes are shrunk."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from facewire.api import Api
from facewire.imaging import alignment, decoding
from facewire.settings import MIN_SIDE
from facewire.terminal import output
from facewire.terminal.options import Json, Models, Server
from facewire_training.evaluations.identification.protocol import collection_of, identification_rates
from facewire_training.evaluations.probes import faces_in
from facewire_training.evaluations.server import served
from facewire_training.kit import reporting
from facewire_training.kit.metrics import percent
from facewire_training.kit.options import Data
from facewire_training.kit.splits import Enrolled, Seeds, Split, Strangers, split

_SIZES = (8, 9, 10, 12, 16, 24)

type Probe = Callable[[Path, int | None], bytes]


def evaluate(
    data: Data,
    size: Annotated[
        list[int] | None, typer.Option(min=MIN_SIDE, help="A probe size; repeat it. [default: 8 to 24]")
    ] = None,
    enrolled: Enrolled = 5,
    strangers: Strangers = 0,
    detect: Annotated[
        bool,
        typer.Option("--detect", help="Find the faces, and shrink whole photos until the face is that wide."),
    ] = False,
    seeds: Seeds = 10,
    recognizer: Annotated[str, typer.Option(metavar="NAME", help="The recognizer to measure.")] = "gabor",
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """Rank-1, TPIR and FPIR, by probe size, on a folder with one subfolder a person.

    A probe whose face is not found counts as missed, and a photo that is refused is not enrolled.
    """
    splits = [split(data, seed, enrolled, strangers) for seed in range(seeds)]
    sizes = [*(size or _SIZES), None]
    trials = []
    with served(server, models) as api:
        probe = cache(partial(_shrunk, api if detect else None))
        for drawn in reporting.progress(splits, seeds, "Recognising"):
            with collection_of(api, recognizer, drawn, not detect) as collection:
                trials.append([_rates(api, collection, drawn, not detect, probe, side) for side in sizes])
    rows = [
        {"size": side or "full", **{name: percent(np.mean([t[name] for t in found])) for name in found[0]}}
        for side, found in zip(sizes, zip(*trials, strict=True), strict=True)
    ]
    output.table(rows, as_json)


def _shrunk(finder: Api | None, path: Path, size: int | None) -> bytes:
    """The photo at `size` pixels a side, or with a `finder`, scaled so that its face is that wide."""
    encoded = path.read_bytes()
    if size is None:
        return encoded
    picture, width, height = decoding.decode(encoded), size, size
    if finder:
        faces = finder.analyze(encoded)
        scale = size / faces[0].box.width if faces else 1
        width, height = (max(round(side * scale), MIN_SIDE) for side in (picture.width, picture.height))
    return cv2.imencode(".png", alignment.resize(picture.reduced(), width, height))[1].tobytes()


def _rates(
    api: Api, collection: str, drawn: Split, aligned: bool, probe: Probe, size: int | None
) -> dict[str, float]:
    pictures = [probe(photo.path, size) for photo in drawn.probes + drawn.strangers]
    found = faces_in(api, pictures, collection=collection, aligned=aligned)
    return identification_rates(drawn, [faces[0] if faces else None for faces in found])
