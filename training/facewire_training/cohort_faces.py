"""Makes the cohort that the engine ships: `python -m facewire_training.cohort_faces --help`."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from facewire import Engine
from facewire.models import reference
from facewire.types import Array, Floats, Pixels
from facewire_training import datasets
from facewire_training.kit import averages, sunglasses
from facewire_training.kit.crops import UTKFACE_PADDING, Aligner
from facewire_training.recipes.embedder.data import is_held_out

AGE_BANDS = (3, 7, 13, 20, 28, 36, 50, 65)
A_BAND = 28
IN_SUNGLASSES = 24
FACES = 480


def main(
    utkface: Annotated[Path, typer.Option(help="UTKFace's aligned and cropped pictures.")],
    celeba: Annotated[Path, typer.Option(help="CelebA's pictures, named ID_N.jpg.")],
    detector: Annotated[Path, typer.Option(help="face_detection_yunet_2023mar.onnx, from YuNet's makers.")],
    out: Path = reference.DATA,
    seed: int = 0,
) -> None:
    """Average, in fours, faces that no shipped network has seen: UTKFace's test part and held-out CelebA.

    UTKFace's are grouped by their labels. CelebA's are grouped by likeness, and by wearing sunglasses.
    """
    random, padded = np.random.default_rng(seed), Aligner(padding=UTKFACE_PADDING, detector=detector)
    labelled = averages.over_groups(datasets.utkface(utkface)[1], AGE_BANDS, A_BAND, padded, random)
    faces = [face for _, face in labelled]

    pictures = datasets.people(celeba)[0]
    people = np.unique([picture.label for picture in pictures], return_inverse=True)[1]
    (rows,) = is_held_out(people).nonzero()
    aligned = Aligner(detector=detector).cached([pictures[row].path for row in rows])
    crops, people = aligned.pixels[aligned.found], people[rows][aligned.found]

    (shaded,) = np.array([sunglasses.worn(crop) for crop in crops]).nonzero()
    for _ in range(IN_SUNGLASSES):
        drawn = random.permutation(shaded)
        one_each = drawn[np.sort(np.unique(people[drawn], return_index=True)[1])]
        faces.append(averages.average(crops[one_each[: averages.AVERAGED]]))
    alike = _look_alikes(_embedded(crops), people, random)
    faces += [averages.average(crops[group]) for group in islice(alike, FACES - len(faces))]
    averages.write_sheet(faces, out / reference.COHORT_SHEET)
    print(f"Wrote {len(faces)} faces, {len(labelled)} of them from UTKFace, to {out}")


def _embedded(crops: Pixels) -> Floats:
    with Engine(":memory:", "builtin", int8=False) as engine:
        results = engine.stream(crops, aligned=True, embeddings=True, recognizer="plain")
        return np.array([result.faces[0].embedding for result in results])


def _look_alikes(vectors: Floats, people: Array, random: np.random.Generator) -> Iterator[list[int]]:
    """Groups of different people who resemble each other. No picture is used twice."""
    free = np.ones(len(people), bool)
    for first in random.permutation(len(people)).tolist():
        group = [first] if free[first] else []
        while 0 < len(group) < averages.AVERAGED:
            scores = vectors @ vectors[group].sum(axis=0)
            group.append(int(np.where(free & ~np.isin(people, people[group]), scores, -np.inf).argmax()))
        if group:
            free[group] = False
            yield group


if __name__ == "__main__":
    typer.run(main)
