"""`facewire train age`: the small network behind the age attribute."""

import math
from typing import Annotated

import numpy as np
import typer

from facewire.terminal import output
from facewire_training.kit import options
from facewire_training.kit.card import write_card
from facewire_training.kit.checkpoint import digest
from facewire_training.kit.crops import Aligner
from facewire_training.kit.export import export
from facewire_training.kit.loop import Run, fit
from facewire_training.recipes.age.data import load
from facewire_training.recipes.age.recipe import AgeRecipe, validate

_HELD_OUT = 20
"""One face in this many is kept from training, to choose settings on."""


def train(
    data: options.Data,
    out: options.Out,
    epochs: Annotated[int, typer.Option(min=1)] = 120,
    batch_size: options.BatchSize = 64,
    learning_rate: options.LearningRate = 3e-3,
    detector: options.Detector = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Train on UTKFace's training part, or on a folder with one subfolder an age in years."""
    source = load(data)
    crops = Aligner(padding=source.padding, detector=detector).cached(source.paths)
    ages, usable = np.array(source.ages), np.flatnonzero(crops.found)
    held_out = usable[_HELD_OUT - 1 :: _HELD_OUT]
    rows = np.setdiff1d(usable, held_out)
    settings = {"epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate}
    config = {**settings, "pictures": crops.digest, "ages": digest(ages)}
    run = Run(out, math.ceil(epochs * len(rows) / batch_size), config, seed, device, precision)
    recipe = fit(lambda: AgeRecipe(crops.pixels, ages, rows, batch_size, learning_rate), run)
    if recipe is None:
        return

    path = out / "age.onnx"
    export(recipe.network, crops.pixels[rows[:: math.ceil(len(rows) / 16)]], path)
    results = validate(recipe.network, crops.pixels[held_out], ages[held_out]) if len(held_out) else {}
    write_card(
        path,
        summary="Estimates age from a face. Takes aligned crops as uint8 BGR, shaped (n, 112, 112, 3), and "
        "gives years, shaped (n, 1). It is an estimate, often years out: do not use it to check a legal age.",
        data=f"{source.credit} Of {len(ages):,} pictures, {len(rows):,} were trained on, {len(held_out):,} "
        f"were kept for validation, and {len(ages) - len(usable):,} showed no face to the detector.",
        terms=source.terms,
        retrain="facewire train age --data FOLDER --out DIR  # UTKFace, or one subfolder an age: 7/, 34/",
        settings={
            **settings,
            "seed": seed,
            "precision": precision,
            "detector": detector.name if detector else "standard",
        },
        results=results,
    )
    output.table([{"network": path, **results}], False)
