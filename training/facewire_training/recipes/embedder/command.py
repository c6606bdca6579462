"""`facewire train embedder`: the network that turns a face into a vector."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from facewire import FacewireError, Reason
from facewire.common import files
from facewire.imaging.alignment import to_rgb
from facewire.models.sources import OWN_EMBEDDER
from facewire.terminal import output
from facewire_training import datasets
from facewire_training.kit import checkpoint, options, outputs, resume
from facewire_training.kit.card import write_card
from facewire_training.kit.export import export
from facewire_training.kit.loop import Run, fit
from facewire_training.kit.scenes import Sets
from facewire_training.recipes.embedder.data import is_held_out, load
from facewire_training.recipes.embedder.recipe import EmbedderRecipe, Settings
from facewire_training.recipes.embedder.validation import validate

_MOST_VALIDATED, _MOST_SCENES = 3000, 10_000


def train(
    data: options.Data,
    out: options.Out,
    teacher: Annotated[
        Path | None,
        options.existing_file(f"{options.TEACHER} Without a teacher, a margin loss is used."),
    ] = None,
    utkface: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="Unlabelled faces, for distillation."),
    ] = None,
    scenes: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR",
            exists=True,
            file_okay=False,
            help="Photos whose faces all serve distillation. Repeat it for each set.",
        ),
    ] = None,
    start: Annotated[
        Path | None,
        options.existing_file("An embedder.onnx to fine-tune."),
    ] = None,
    steps: options.Steps = 9000,
    batch_size: options.BatchSize = 80,
    learning_rate: Annotated[
        float | None, typer.Option(min=0, help="By default 0.007, or 0.0001 with --start.")
    ] = None,
    detector: options.Detector = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Train on CelebA's pictures, named ID_N.jpg, or on a folder with one subfolder a person."""
    if (utkface or scenes) and not teacher:
        option = "--utkface" if utkface else "--scenes"
        raise FacewireError(
            Reason.INVALID_ARGUMENT, f"Those faces have no names, so {option} needs --teacher."
        )
    pictures, credit, terms = datasets.people(data)
    people = np.unique([picture.label for picture in pictures], return_inverse=True)[1]
    if not teacher and len(set(people)) < 2:
        raise FacewireError(Reason.INVALID_ARGUMENT, f"{data} needs a subfolder each for two people or more.")
    photos = Sets(scenes, _MOST_SCENES, detector, need_faces=False) if scenes else None
    training = load(pictures, people, utkface, photos, detector)
    if utkface:
        credit += " UTKFace's training part (Zhang, Song and Qi 2017)."
        terms += " UTKFace is for non-commercial research only."
    if scenes:
        credit += f" The faces in {', '.join(f'`{folder.resolve().name}`' for folder in scenes)}."

    rate = (1e-4 if start else 7e-3) if learning_rate is None else learning_rate
    chosen = Settings(steps, batch_size, rate, precision, start)
    settings = asdict(chosen) | {"start": resume.describe(start)}
    config = settings | {
        "pictures": [part.digest for part in training.parts],
        "people": checkpoint.digest(people),
        "teacher": teacher and files.sha256(teacher),
    }
    recipe = fit(
        lambda: EmbedderRecipe(training, teacher, chosen), Run(out, steps, config, seed, device, precision)
    )
    if recipe is None:
        return

    path, held_out = out / OWN_EMBEDDER, training.held_out
    export(recipe.network, to_rgb(training.faces(training.rows[:8])), path, half=True)
    unseen = sorted(
        {picture.label for picture, kept in zip(pictures, is_held_out(people), strict=True) if kept}
    )
    listed = "".join(f"{person}\n" for person in unseen).encode()
    outputs.write(out / "held-out.txt", listed, lambda _: outputs.is_card(path.with_suffix(".md")))
    validated = held_out[:_MOST_VALIDATED]
    results = validate(recipe.network, training.faces(validated), people[validated])
    write_card(
        path,
        summary=f"Turns an aligned face into {recipe.network.dimensions} numbers. "
        "Takes uint8 RGB shaped (n, 112, 112, 3).",
        data=f"{credit} It was trained on {len(training.table):,} faces, and {len(held_out):,} of other "
        "people were kept for validation. "
        + (f"The teacher was `{teacher.name}`." if teacher else "It had no teacher."),
        terms=terms,
        retrain="facewire train embedder --data FOLDER --teacher EMBEDDER.onnx --out DIR\n"
        "facewire models calibrate OTHER_PEOPLE --weights DIR",
        settings={
            **settings,
            "seed": seed,
            "detector": detector.name if detector else "standard",
        },
        results=results,
    )
    output.table([{"measure": name, "value": value} for name, value in results.items()], False)
