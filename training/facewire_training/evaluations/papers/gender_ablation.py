"""The gender paper's three experiments at the shipped size, judged on the faces kept from training."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import typer

from facewire import FacewireError, Reason
from facewire.terminal import output
from facewire.terminal.options import Json
from facewire_training.kit import options
from facewire_training.recipes.gender import inputs
from facewire_training.recipes.gender.calibration import validate
from facewire_training.recipes.gender.presets import PRESETS, variants
from facewire_training.recipes.gender.recipe import learn

_SLIM = PRESETS["slim"]


def evaluate(
    data: options.Data,
    out: options.Out,
    lfw: inputs.Lfw = None,
    lists: options.Lists = None,
    unlabelled: inputs.Unlabelled = None,
    teacher: inputs.Teacher = None,
    teacher_layer: inputs.TeacherLayer = None,
    steps: Annotated[int, typer.Option(min=1, help="Of each run.")] = _SLIM.steps,
    batch_size: options.BatchSize = _SLIM.batch_size,
    seeds: Annotated[int, typer.Option(min=2)] = 3,
    detector: options.Detector = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    as_json: Json = False,
) -> None:
    """Train each variant with each seed. Gives the mean validation accuracy, and its standard deviation."""
    sources, targets = inputs.gather(data, lfw, lists, unlabelled, teacher, teacher_layer, detector)
    if not any(len(source.held_out) for source in sources):
        raise FacewireError(Reason.INVALID_ARGUMENT, f"{data} has too few faces to keep any for validation.")
    rows = []
    for number, (name, shape) in enumerate(variants(_SLIM.shape).items(), 1):
        settings = replace(_SLIM, shape=shape, steps=steps, batch_size=batch_size)
        networks = [
            network
            for seed in range(seeds)
            if (
                network := learn(
                    settings, sources, targets, out / f"{number}-{seed}", seed, device, precision
                )
            )
        ]
        if networks:
            runs = [validate(network, sources) for network in networks]
            row = {"network": name, "weights": sum(each.numel() for each in networks[0].parameters())}
            for key in runs[0]:
                figures = [run[key] for run in runs]
                row[key] = round(np.mean(figures), 2)
                row[key.replace("%", "deviation")] = round(np.std(figures, ddof=1), 2)
            rows.append(row)
    output.table(rows, as_json)
