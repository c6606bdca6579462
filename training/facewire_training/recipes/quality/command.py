"""`facewire train legibility`: the face quality network."""

import numpy as np

from facewire.plugin import LEGIBILITY
from facewire_training.kit import options, scenes
from facewire_training.kit.card import write_card
from facewire_training.kit.export import export
from facewire_training.kit.loop import Run, fit
from facewire_training.recipes.quality.data import example
from facewire_training.recipes.quality.recipe import QualityRecipe


def train(
    data: scenes.Folders,
    out: options.Out,
    teacher: scenes.Teacher = None,
    most: scenes.Most = scenes.MOST,
    steps: options.Steps = 4000,
    batch_size: options.BatchSize = 64,
    learning_rate: options.LearningRate = 6e-3,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Train on sharp photos of people and of their surroundings. They need no labels."""
    sets = scenes.Sets(data, most, teacher)
    settings = {"steps": steps, "batch_size": batch_size, "learning_rate": learning_rate}
    run = Run(out, steps, settings | {"pictures": sets.digests}, seed, device, precision)
    recipe = fit(lambda: QualityRecipe(sets, batch_size, learning_rate), run)
    if recipe is None:
        return
    path, random = out / LEGIBILITY.path.name, np.random.default_rng(seed)
    export(recipe.network, np.array([example(sets, random)[0] for _ in range(8)]), path)
    write_card(
        path,
        summary="Estimates face quality. Takes uint8 BGR crops shaped (n, 112, 112, 3). Gives the logit of "
        "each being a face, and the share of it that is lost to blur, noise or occlusion.",
        data=sets.description,
        terms=scenes.TERMS,
        retrain="facewire train legibility --data FOLDER --out DIR\n"
        "facewire models calibrate PEOPLE --weights DIR",
        settings={**settings, "seed": seed, "precision": precision},
        results={},
    )
