"""`facewire train liveness`: the network behind the liveness attribute."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from facewire.common import checks, files
from facewire.runtime.openvino.runtime import OpenVinoRuntime
from facewire.terminal import output
from facewire_training.kit import checkpoint, options, scenes
from facewire_training.kit.card import write_card
from facewire_training.kit.crops import detector_in
from facewire_training.kit.export import export
from facewire_training.kit.loop import Run, fit
from facewire_training.recipes.liveness import data, sources, validation
from facewire_training.recipes.liveness.recipe import FramesRecipe, LivenessRecipe
from facewire_training.recipes.liveness.simulation import Kind, Simulation
from facewire_training.recipes.liveness.teachers import Teachers

_VALIDATION = 18  # Examples for training, to each one for validation.
_SECOND_STAGE = 8  # It is this many times shorter, and slower to learn.


def _folder(text: str) -> Any:
    return typer.Option(metavar="DIR", exists=True, file_okay=False, help=text)


def train(
    photos: scenes.Folders,
    close_teacher: Annotated[Path, options.existing_file("face_antispoof.onnx.")],
    context_teacher: Annotated[list[Path], options.existing_file("MiniFASNet at 2.7, then again at 4.0.")],
    out: options.Out,
    frames: Annotated[Path | None, _folder("Real people and attacks: NUAA, or live/ and spoof/.")] = None,
    utkface: Annotated[Path | None, _folder("UTKFace, for more ages and skin tones.")] = None,
    detector: options.Detector = None,
    most: scenes.Most = 10000,
    examples: Annotated[int, typer.Option(min=_VALIDATION, help="Each takes 78 kB of the cache.")] = 72000,
    steps: options.Steps = 6400,
    batch_size: options.BatchSize = 96,
    learning_rate: options.LearningRate = 4e-3,
    bpcer: Annotated[float, typer.Option(min=0, max=1, help="Share of validation people to refuse.")] = 0.09,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Train on photos of people, on prints and screens simulated from them, and on any real frames."""
    if len(context_teacher) != 2:
        raise checks.invalid("Give --context-teacher twice: MiniFASNet at 2.7, then at 4.0.")
    reader = sources.Reader(detector_in(detector))
    *parts, description = sources.load(photos, utkface, frames, most, reader)
    teachers = Teachers(OpenVinoRuntime(1), close_teacher, context_teacher)
    taught_by = {path.name: files.sha256(path) for path in (close_teacher, *context_teacher)}
    training, held_out = (
        data.cached(Simulation(part), teachers, count, (seed, i), [reader.digests, *taught_by.values()])
        for i, (part, count) in enumerate(zip(parts, (examples, examples // _VALIDATION), strict=True))
    )
    settings = {"steps": steps, "batch_size": batch_size, "learning_rate": learning_rate}
    run = Run(out, steps, {**settings, "examples": training.digest}, seed, device, precision)
    recipe = fit(lambda: LivenessRecipe(training.rows, batch_size, learning_rate), run)
    if (training.rows["kind"] == Kind.LIVE_FRAME).any():
        second = replace(run, out=out / "frames", steps=math.ceil(steps / _SECOND_STAGE))
        rate, start = learning_rate / _SECOND_STAGE, out / checkpoint.NAME
        recipe = fit(lambda: FramesRecipe(training.rows, batch_size, rate, start), second)
    if recipe is None:
        return

    path = out / "liveness.onnx"
    results = validation.calibrate(recipe.network, held_out.rows, bpcer)
    export(recipe.network, np.array(training.rows["pixels"][:16]), path, half=True)
    write_card(
        path,
        summary="Tells a person from a print or a screen. Takes a close-up and a wide view of each face as "
        "uint8 BGR, shaped (n, 160, 128, 3), and gives the log-odds of `live`, shaped (n, 1). A face passes "
        "from 0 up. It deters casual attempts, and does not stop masks or injected video.",
        data=f"{description}\n\nFrom these, {examples:,} examples were made. The live faces are also those "
        "in the simulated prints and screens, and all pass through the same simulated cameras. Landmarks "
        "and the teachers' scores are model-labelled.",
        terms="Those of the pictures that it was trained on, and of the teachers. CelebA (Liu et al. 2015), "
        "Stanford 40 Actions (Yao et al. 2011), WIDER FACE (Yang et al. 2016), UTKFace (Zhang, Song and Qi "
        "2017) and NUAA (Tan et al. 2010) are for non-commercial research. `face_antispoof.onnx` (John "
        "Raiven Olazo, Apache-2.0) learnt from CelebA-Spoof (Zhang et al. 2020), which is too. MiniFASNet "
        "(Minivision, Apache-2.0) does not state its training data.",
        retrain="facewire train liveness --data DIR --frames DIR --close-teacher face_antispoof.onnx \\\n"
        "  --context-teacher minifasnet_2.7.onnx --context-teacher minifasnet_4.0.onnx --out DIR",
        settings={
            **settings,
            "BPCER": bpcer,
            "seed": seed,
            "precision": precision,
            "detector": detector.name if detector else "standard",
            "teachers": "; ".join(f"{name}, SHA-256 `{digest}`" for name, digest in taught_by.items()),
        },
        results=results,
    )
    output.table([{"measure": name, "value": value} for name, value in results.items()], False)
