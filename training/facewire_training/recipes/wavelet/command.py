"""`facewire train wavelet`: the ResNet-14 behind the `wavelet-adaboost` recognizer."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from facewire.common import checks, files
from facewire.terminal import output
from facewire_training.kit import options
from facewire_training.kit.card import write_card
from facewire_training.kit.loop import Run
from facewire_training.recipes.wavelet import general, paper
from facewire_training.recipes.wavelet.runs import Hyperparameters

_PRESETS = {"general": Hyperparameters(28, 128, 8e-3), "paper": Hyperparameters(30, 20, 3e-3)}


def train(
    data: options.Data,
    out: options.Out,
    preset: Annotated[
        Literal["general", "paper"],
        typer.Option(help="general suits people that it never saw; paper learns those in --data."),
    ] = "general",
    teacher: Annotated[
        Path | None,
        options.existing_file("general: a MobileFaceNet to distil from."),
    ] = None,
    enrolled: Annotated[int, typer.Option(min=1, help="paper: each person's training photos.")] = 5,
    epochs: options.PresetLength = None,
    batch_size: options.PresetBatchSize = None,
    learning_rate: options.PresetLearningRate = None,
    detector: options.Detector = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Train on a folder with one subfolder a person, or on CelebA pictures named PERSON_NUMBER.jpg."""
    given = {"epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate}
    chosen = Hyperparameters(
        **{**asdict(_PRESETS[preset]), **{k: v for k, v in given.items() if v is not None}}
    )
    start = Run(out, 0, {}, seed, device, precision)
    settings = {"preset": preset, **asdict(chosen), "seed": seed, "precision": precision}
    if preset == "general":
        trained = general.train(data, teacher, detector, chosen, start)
        settings["detector"] = detector.name if detector else "standard"
        settings["teacher"] = f"{teacher.name}, SHA-256 `{files.sha256(teacher)}`" if teacher else "none"
    elif teacher or detector:
        raise checks.invalid("--preset paper trains on whole pictures, with no --teacher and no --detector.")
    else:
        trained = paper.train(data, enrolled, chosen, start)
    if trained is None:
        return
    write_card(
        trained.path,
        summary="The deep feature of the `wavelet-adaboost` recognizer. Takes aligned crops as uint8 BGR, "
        "shaped (n, 112, 112, 3), and gives unit vectors, shaped (n, 128).",
        data=trained.data,
        terms=trained.terms,
        retrain=f"facewire train wavelet --preset {preset} --data FOLDER --out DIR  # one subfolder a person",
        settings=settings,
        results=trained.results,
    )
    output.table([{"network": trained.path, **trained.results}], False)
