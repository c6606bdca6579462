"""`facewire train detector`: the network that finds faces and their five landmarks."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import numpy as np

from facewire.models.sources import OWN_DETECTOR
from facewire_training.kit import options, resume, scenes
from facewire_training.kit.card import write_card
from facewire_training.kit.export import export
from facewire_training.kit.loop import Run, fit
from facewire_training.recipes.detector.data import view
from facewire_training.recipes.detector.recipe import TILE, DetectorRecipe, Settings


def train(
    data: scenes.Folders,
    out: options.Out,
    teacher: scenes.Teacher = None,
    most: scenes.Most = scenes.MOST,
    steps: options.Steps = 26_000,
    batch_size: options.BatchSize = 16,
    learning_rate: options.LearningRate = 6e-3,
    start: Annotated[
        Path | None,
        options.existing_file(
            "A checkpoint or a detector.onnx, to go on from with more views of its false positives."
        ),
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Train on photos with faces of all sizes, and with none. They need no labels."""
    sets = scenes.Sets(data, most, teacher)
    chosen = Settings(steps, batch_size, learning_rate, precision, start)
    settings = asdict(chosen) | {"start": resume.describe(start)}
    config = settings | {"pictures": sets.digests}
    recipe = fit(lambda: DetectorRecipe(sets, chosen), Run(out, steps, config, seed, device, precision))
    if recipe is None:
        return

    path, random = out / OWN_DETECTOR, np.random.default_rng(seed)
    samples = np.array([view(sets, TILE, False, random)[0] for _ in range(4)])
    recipe.network.temper()
    export(recipe.network, samples, path, half=True, any_size=True)
    write_card(
        path,
        summary="Finds faces and five landmarks. Takes uint8 BGR shaped (n, height, width, 3), whose "
        "sides are multiples of 32, and gives a grid for each of the strides 8, 16 and 32.",
        data=sets.description,
        terms=scenes.TERMS,
        retrain="facewire train detector --data FOLDER --out DIR",
        settings={**settings, "seed": seed},
        results={},
    )
