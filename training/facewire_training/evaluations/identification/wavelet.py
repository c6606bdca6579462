"""Identification as served, by `wavelet-adaboost` and by the default recognizer."""

import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from facewire import Engine
from facewire.api import Api
from facewire.common import checks
from facewire.terminal import output
from facewire.terminal.options import Aligned, Json, Models, Server
from facewire_training import datasets
from facewire_training.evaluations.identification.protocol import collection_of, identification_rates
from facewire_training.evaluations.probes import central, faces_in
from facewire_training.evaluations.server import served
from facewire_training.kit.metrics import percent
from facewire_training.kit.options import Data
from facewire_training.kit.splits import Enrolled, Seeds, Split, Strangers, split
from facewire_wavelet.recognizer import WaveletAdaBoost

_PHOTOS = 10


def evaluate(
    data: Data,
    aligned: Aligned = False,
    enrolled: Enrolled = 5,
    strangers: Strangers = 0,
    people: Annotated[
        int | None, typer.Option(min=3, help="Use only this many, strangers too, with ten photos of each.")
    ] = None,
    seeds: Seeds = 10,
    default: Annotated[bool, typer.Option(help="Measure the default recognizer too.")] = True,
    speed: Annotated[bool, typer.Option("--speed", help="Instead, time an engine in this process.")] = False,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """Rank-1, TPIR and FPIR, on a folder with one subfolder a person.

    A probe whose face is not found counts as missed, and a photo that is refused is not enrolled.
    """
    trials = defaultdict(list)
    with Engine(":memory:", models, cores=1) if speed else served(server, models) as api:
        for seed in range(seeds):
            with _sample(data, people, seed) as folder:
                drawn = split(folder, seed, enrolled, strangers)
                for recognizer in (WaveletAdaBoost.name, None)[: 1 + default]:
                    with collection_of(api, recognizer, drawn, aligned) as name:
                        trials[recognizer].append((_times if speed else _rates)(api, name, drawn, aligned))
    rows = [
        {
            "recognizer": recognizer or "default",
            **{name: round(float(np.mean([run[name] for run in runs])), 2) for name in runs[0]},
        }
        for recognizer, runs in trials.items()
    ]
    output.table(rows, as_json)


@contextmanager
def _sample(data: Path, people: int | None, seed: int) -> Iterator[Path]:
    """A folder with ten random photos each of so many random people, from those who have ten."""
    if people is None:
        yield data
        return
    photos = defaultdict(list)
    for photo in datasets.labelled(data):
        photos[photo.label].append(photo.path)
    albums, random = (
        [paths for paths in photos.values() if len(paths) >= _PHOTOS],
        np.random.default_rng(seed),
    )
    if len(albums) < people:
        raise checks.invalid(f"Only {len(albums)} people have ten photos or more. Lower --people.")
    with tempfile.TemporaryDirectory() as folder:
        for person in random.permutation(len(albums))[:people]:
            (own := Path(folder, str(person))).mkdir()
            for number in random.permutation(len(albums[person]))[:_PHOTOS]:
                path = albums[person][number]
                shutil.copyfile(path, own / f"{number}-{path.name}")
        yield Path(folder)


def _rates(api: Api, collection: str, drawn: Split, aligned: bool) -> dict[str, float]:
    paths = [photo.path for photo in drawn.probes + drawn.strangers]
    found = zip(faces_in(api, paths, collection=collection, aligned=aligned), paths, strict=True)
    return {
        name: percent(share)
        for name, share in identification_rates(drawn, [central(*each) for each in found]).items()
    }


def _times(api: Api, collection: str, drawn: Split, aligned: bool) -> dict[str, float]:
    """Processor time, from the encoded picture to the answer. The first search includes the fit."""
    pictures, clock = [photo.path.read_bytes() for photo in drawn.probes], [time.process_time()]
    for picture in (pictures[0], *pictures):
        api.analyze(picture, collection=collection, aligned=aligned)
        clock.append(time.process_time())
    first, *others = np.diff(clock)
    return {
        "first_search_s": first,
        "probe_median_ms": 1000 * float(np.median(others)),
        "probe_mean_ms": 1000 * float(np.mean(others)),
    }
