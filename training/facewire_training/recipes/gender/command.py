"""`facewire train gender`: the network behind the gender attribute."""

import math
from dataclasses import replace
from typing import Annotated

import typer

from facewire.common import files
from facewire.terminal import output
from facewire_gender.estimator import GENDER
from facewire_training.kit import options
from facewire_training.kit.card import write_card
from facewire_training.kit.export import export
from facewire_training.recipes.gender import inputs
from facewire_training.recipes.gender.calibration import calibrate, validate
from facewire_training.recipes.gender.data import Source
from facewire_training.recipes.gender.presets import PRESETS, PresetName
from facewire_training.recipes.gender.recipe import learn

_SUMMARY = (
    "Estimates whether a face looks female or male, as its training data labelled faces. That is appearance, "
    "not anyone's identity. Takes aligned crops as uint8 BGR, shaped (n, 112, 112, 3), and gives the chance "
    "of `female`, shaped (n, 1)."
)
_CALIBRATED = "It is calibrated on the validation faces."
_NOT_CALIBRATED = "It is **not calibrated**: there were too few faces to keep any for validation."
_TERMS = (
    "Those of the pictures that it was trained on, and of the teacher, if any. UTKFace, LFW and CelebA (Liu "
    "et al. 2015) are for non-commercial research. For any other use, train on your own data."
)


def train(
    data: options.Data,
    out: options.Out,
    preset: Annotated[PresetName, typer.Option(help="slim is what ships; paper needs a GPU.")] = "slim",
    lfw: inputs.Lfw = None,
    lists: options.Lists = None,
    unlabelled: inputs.Unlabelled = None,
    teacher: inputs.Teacher = None,
    teacher_layer: inputs.TeacherLayer = None,
    steps: options.PresetLength = None,
    batch_size: options.PresetBatchSize = None,
    learning_rate: options.PresetLearningRate = None,
    detector: options.Detector = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Train on UTKFace's training part, or on a folder with the subfolders female and male."""
    settings = PRESETS[preset]
    settings = replace(
        settings,
        steps=steps or settings.steps,
        batch_size=batch_size or settings.batch_size,
        learning_rate=settings.learning_rate if learning_rate is None else learning_rate,
    )
    sources, targets = inputs.gather(data, lfw, lists, unlabelled, teacher, teacher_layer, detector)
    network = learn(settings, sources, targets, out, seed, device, precision)
    if network is None:
        return

    calibrate(network, sources, seed)
    path, rows = out / GENDER.path.name, sources[0].training
    export(network, sources[0].faces(rows[:: math.ceil(len(rows) / 16)]), path, half=True)
    results = {f"validation_{name}": value for name, value in validate(network, sources).items()}
    write_card(
        path,
        summary=f"{_SUMMARY} {_CALIBRATED if results else _NOT_CALIBRATED}",
        data="\n".join(map(_line, sources)),
        terms=_TERMS,
        retrain="facewire train gender --data FOLDER --out DIR  # UTKFace, or subfolders female/ and male/",
        settings={
            "preset": preset,
            "steps": settings.steps,
            "batch_size": settings.batch_size,
            "learning_rate": settings.learning_rate,
            "seed": seed,
            "precision": precision,
            "detector": detector.name if detector else "standard",
            "teacher": f"{teacher.name}, SHA-256 `{files.sha256(teacher)}`" if teacher else "none",
            **({"teacher_layer": f"`{teacher_layer}`"} if teacher_layer else {}),
        },
        results=results,
    )
    output.table([{"network": path, **results}], False)


def _line(source: Source) -> str:
    return (
        f"- {source.name} ({source.credit}). Of {len(source.labels):,} pictures, {len(source.training):,} "
        f"were trained on, {len(source.held_out):,} were kept for validation, and "
        f"{(~source.crops.found).sum():,} showed no face to the detector."
    )
