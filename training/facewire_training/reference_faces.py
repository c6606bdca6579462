"""Makes the reference faces that the engine ships: `python -m facewire_training.reference_faces --help`."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from facewire.models import reference
from facewire.types import Pixels
from facewire_training.datasets import Portrait, utkface
from facewire_training.kit.crops import UTKFACE_PADDING, Aligner

AGE_BANDS = (1, 2, 3, 4, 6, 8, 10, 13, 16, 19, 23, 27, 32, 38, 45, 52, 60, 68, 76, 85)
A_BAND = 20
AVERAGED = 4


def main(
    data: Annotated[Path, typer.Option(help="UTKFace's aligned and cropped pictures.")],
    detector: Annotated[Path, typer.Option(help="face_detection_yunet_2023mar.onnx, from YuNet's makers.")],
    out: Path = reference.DATA,
    seed: int = 0,
) -> None:
    """Average UTKFace training faces in fours, evenly over age bands, genders and the set's groups."""
    aligner = Aligner(padding=UTKFACE_PADDING, detector=detector)
    random = np.random.default_rng(seed)
    cells: dict[int, dict[tuple[int, int], list[Portrait]]] = defaultdict(lambda: defaultdict(list))
    for portrait in utkface(data)[0]:
        cells[int(np.digitize(portrait.age, AGE_BANDS))][portrait.gender, portrait.group].append(portrait)

    averages: list[tuple[float, Pixels]] = []
    for _, band in sorted(cells.items()):
        sources = [_averages(band[cell], aligner, random) for cell in sorted(band)]
        turns = (next(source, None) for source in islice(cycle(sources), A_BAND * len(sources)))
        averages += islice(filter(None, turns), A_BAND)
    ages, crops = zip(*sorted(averages, key=lambda average: average[0]), strict=True)

    rows = [
        np.hstack(crops[start : start + reference.COLUMNS])
        for start in range(0, len(crops), reference.COLUMNS)
    ]
    out.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(out / reference.SHEET, np.vstack(rows), [cv2.IMWRITE_JPEG_QUALITY, 90])
    (out / reference.AGES).write_text(json.dumps(ages) + "\n")
    print(f"Wrote {len(crops)} faces, aged {ages[0]} to {ages[-1]}, to {out}")


def _averages(
    portraits: list[Portrait], aligner: Aligner, random: np.random.Generator
) -> Iterator[tuple[float, Pixels]]:
    """Mean ages and mean faces. No picture is used twice."""
    ages, crops = [], []
    for position in random.permutation(len(portraits)):
        if (crop := aligner.crop(portraits[position].path)) is not None:
            ages.append(portraits[position].age)
            crops.append(crop)
        if len(crops) == AVERAGED:
            yield float(np.mean(ages)), np.mean(crops, axis=0).round().astype(np.uint8)
            ages, crops = [], []


if __name__ == "__main__":
    typer.run(main)
