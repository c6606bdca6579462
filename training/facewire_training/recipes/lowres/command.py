"""`facewire train lowres`: face super-resolution, trained through a frozen embedder."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from facewire.common import files
from facewire.terminal import output
from facewire_lowres.restorer import LOWRES
from facewire_training import datasets
from facewire_training.kit import options, resume
from facewire_training.kit.card import write_card
from facewire_training.kit.checkpoint import digest
from facewire_training.kit.crops import Aligner
from facewire_training.kit.export import export
from facewire_training.kit.loop import Run, fit
from facewire_training.kit.tutor import QuickTutor
from facewire_training.recipes.lowres import degradation
from facewire_training.recipes.lowres.data import shrunk, training_set
from facewire_training.recipes.lowres.recipe import LowresRecipe, Settings
from facewire_training.recipes.lowres.validation import validate


def train(
    data: options.Data,
    out: options.Out,
    teacher: Annotated[
        Path,
        options.existing_file(options.TEACHER),
    ],
    steps: options.Steps = 10_000,
    batch_size: options.BatchSize = 32,
    learning_rate: options.LearningRate = 1e-2,
    harsh: Annotated[float, typer.Option(min=0, max=1, help="Scales the share of degraded faces.")] = 1,
    start: Annotated[
        Path | None,
        options.existing_file("An earlier run's checkpoint or lowres.onnx, to go on from."),
    ] = None,
    detector: options.Detector = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Train on sharp portraits: CelebA's, named ID_N.jpg, or a folder with one subfolder a person."""
    pictures, credit, terms = datasets.people(data)
    crops = Aligner(degradation.SOURCE_SIZE, degradation.MARGIN, detector=detector).cached(
        [picture.path for picture in pictures]
    )
    people = np.unique([picture.label for picture in pictures], return_inverse=True)[1]
    embedder = QuickTutor(teacher)
    training = training_set(crops, people, embedder)
    rows, held_out = training.rows, training.held_out

    chosen = Settings(steps, batch_size, learning_rate, harsh, precision, start)
    settings = asdict(chosen) | {"start": resume.describe(start)}
    config = {
        **settings,
        "pictures": crops.digest,
        "people": digest(people),
        "teacher": files.sha256(teacher),
    }
    run = Run(out, steps, config, seed, device, precision)
    recipe = fit(lambda: LowresRecipe(training, teacher, chosen), run)
    if recipe is None:
        return

    path = out / LOWRES.path.name
    export(recipe.network, shrunk(training.sharp[rows[:8]], 12), path, half=True)
    results = validate(recipe.network, training, embedder)
    write_card(
        path,
        summary="Super-resolution of a face of 8 to 24 pixels, for the embedder. Takes uint8 shaped "
        "(n, 112, 112, 4), which is BGR and the face's true size, and gives uint8 BGR. The detail that it "
        "adds is a guess.",
        data=f"{credit} Of {len(people):,} pictures, {len(rows):,} were trained on, and {len(held_out):,} of "
        f"other people were kept for validation. The teacher was `{teacher.name}`.",
        terms=terms,
        retrain="facewire train lowres --data FOLDER --teacher EMBEDDER.onnx --out DIR",
        settings={
            **settings,
            "seed": seed,
            "detector": detector.name if detector else "standard",
        },
        results=results,
    )
    output.table([{"measure": name, "value": value} for name, value in results.items()], False)
