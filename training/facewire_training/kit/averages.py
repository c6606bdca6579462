"""Averaged faces, which can be shipped because none shows a real person."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from facewire.models import reference
from facewire.types import Pixels
from facewire_training.datasets import Portrait
from facewire_training.kit.crops import Aligner

AVERAGED = 4


def average(crops: Sequence[Pixels] | Pixels) -> Pixels:
    return np.asarray(np.mean(crops, axis=0).round(), np.uint8)


def over_groups(
    portraits: Sequence[Portrait],
    bands: Sequence[int],
    a_band: int,
    aligner: Aligner,
    random: np.random.Generator,
) -> list[tuple[float, Pixels]]:
    """Mean ages and mean faces: up to `a_band` for each age band, in which genders and groups take turns."""
    cells: dict[int, dict[tuple[int, int], list[Portrait]]] = defaultdict(lambda: defaultdict(list))
    for portrait in portraits:
        cells[int(np.digitize(portrait.age, bands))][portrait.gender, portrait.group].append(portrait)
    averages: list[tuple[float, Pixels]] = []
    for _, band in sorted(cells.items()):
        sources = [_of_one_group(band[cell], aligner, random) for cell in sorted(band)]
        turns = (next(source, None) for source in islice(cycle(sources), a_band * len(sources)))
        averages += islice(filter(None, turns), a_band)
    return averages


def write_sheet(crops: Sequence[Pixels], path: Path) -> None:
    rows = [
        np.hstack(crops[start : start + reference.COLUMNS])
        for start in range(0, len(crops), reference.COLUMNS)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(path, np.vstack(rows), [cv2.IMWRITE_JPEG_QUALITY, 90])


def _of_one_group(
    portraits: list[Portrait], aligner: Aligner, random: np.random.Generator
) -> Iterator[tuple[float, Pixels]]:
    """No picture is used twice."""
    ages, crops = [], []
    for position in random.permutation(len(portraits)):
        if (crop := aligner.crop(portraits[position].path)) is not None:
            ages.append(portraits[position].age)
            crops.append(crop)
        if len(crops) == AVERAGED:
            yield float(np.mean(ages)), average(crops)
            ages, crops = [], []
