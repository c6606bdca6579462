"""`facewire train quality-issues`: the network behind `Face.quality_issues`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from facewire.models import networks
from facewire_training.kit import options, scenes
from facewire_training.kit.card import write_card
from facewire_training.kit.crops import detector_in
from facewire_training.kit.export import export
from facewire_training.kit.loop import Run, fit
from facewire_training.recipes.quality_issues.data import Examples
from facewire_training.recipes.quality_issues.recipe import IssuesRecipe

_FAINTEST = 0.3


def _folders(name: str, holding: str) -> Any:
    return typer.Option(name, metavar="DIR", exists=True, file_okay=False, help=f"{holding} May be repeated.")


def _credulous(detector: networks.DetectorNetwork) -> networks.DetectorNetwork:
    """Where there are no people, its faintest proposals are sure to be mistakes too."""
    levels = detector.manifest.confidence.model_copy(update={"candidate": _FAINTEST})
    return replace(detector, manifest=detector.manifest.model_copy(update={"confidence": levels}))


def train(
    clear: Annotated[list[Path], _folders("--clear", "Sharp, well-lit portraits with nothing covered.")],
    occluded: Annotated[list[Path], _folders("--occluded", "Portraits with masks, sunglasses or hands.")],
    photos: Annotated[list[Path], _folders("--scenes", "Everyday photos, with faces of any quality.")],
    non_faces: Annotated[list[Path], _folders("--non-faces", "Animals and objects, with no people.")],
    out: options.Out,
    teacher: scenes.Teacher = None,
    most: scenes.Most = scenes.MOST,
    steps: options.Steps = 7000,
    batch_size: options.BatchSize = 64,
    learning_rate: options.LearningRate = 6e-3,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Train on four kinds of pictures, each in folders of its own. They need no other labels."""
    folders = {"Clear": clear, "Occluded": occluded, "Scenes": photos, "Non-faces": non_faces}
    sets = {
        kind: scenes.Sets(each, most, teacher, need_faces=each is not non_faces)
        for kind, each in folders.items()
    }
    builtin = networks.detector(networks.BUILTIN_FOLDER / "detector.onnx")
    sets["Scenes"].mine_hard_negatives(builtin)
    for student in (detector_in(teacher), builtin):
        sets["Non-faces"].mine_hard_negatives(_credulous(student))
    examples = Examples(*sets.values())
    settings = {"steps": steps, "batch_size": batch_size, "learning_rate": learning_rate}
    digests = [each.digests for each in sets.values()]
    run = Run(out, steps, settings | {"pictures": digests}, seed, device, precision)
    recipe = fit(lambda: IssuesRecipe(examples, batch_size, learning_rate), run)
    if recipe is None:
        return
    path, random = out / networks.QUALITY_ISSUES.path.name, np.random.default_rng(seed)
    export(recipe.network, np.array([examples.draw(random)[0] for _ in range(8)]), path)
    counts = ", ".join(f"{len(samples):,} {kind}" for kind, samples in examples.kinds.items())
    write_card(
        path,
        summary="Names a face's quality issues. Takes uint8 BGR crops shaped (n, 112, 112, 3). Gives the "
        "logits of each being a face, blurred, dark, occluded and a profile.",
        data="".join(f"- {kind}: {each.description}\n" for kind, each in sets.items())
        + f"\nThe crops: {counts}.",
        terms=scenes.TERMS,
        retrain="facewire train quality-issues --clear DIR --occluded DIR --scenes DIR --non-faces DIR "
        "--out DIR",
        settings={**settings, "seed": seed, "precision": precision},
        results={},
    )
