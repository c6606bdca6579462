"""Random splits of a small set with one subfolder a person, such as ORL or Yale."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from facewire.common import checks, files
from facewire_training import datasets
from facewire_training.datasets import Labelled

Seeds = Annotated[int, typer.Option(min=1, help="How many random splits to average.")]
Enrolled = Annotated[int, typer.Option(min=1, help="How many photos of each person to enrol.")]
Strangers = Annotated[int, typer.Option(min=0, help="How many people to leave out as strangers.")]


@dataclass(frozen=True)
class Split:
    """`probes` are other photos of the people `enrolled`; `strangers` are all photos of those left out."""

    enrolled: list[Labelled]
    probes: list[Labelled]
    strangers: list[Labelled]


def split(folder: Path, seed: int, enrolled: int = 5, strangers: int = 0) -> Split:
    """Leave out `strangers` random people, and enrol `enrolled` different random photos of each other one.

    Yale holds some pictures twice. Twins stay on one side: the twin of an enrolled photo is never a probe.
    """
    twins: dict[str, dict[str, list[Labelled]]] = defaultdict(lambda: defaultdict(list))
    for photo in datasets.labelled(folder):
        twins[photo.label][files.sha256(photo.path)].append(photo)
    if len(twins) <= strangers or min(map(len, twins.values())) <= enrolled:
        raise checks.invalid(
            f"This needs {strangers + 1} people or more, each with more than {enrolled} different photos."
        )
    random = np.random.default_rng(seed)
    left_out = random.permutation(len(twins))[:strangers]
    drawn = Split([], [], [])
    for person, photos in enumerate(twins.values()):
        for copies, place in zip(photos.values(), random.permutation(len(photos)), strict=True):
            if person in left_out:
                drawn.strangers.extend(copies)
            elif place < enrolled:
                drawn.enrolled.append(copies[0])
            else:
                drawn.probes.extend(copies)
    return drawn
