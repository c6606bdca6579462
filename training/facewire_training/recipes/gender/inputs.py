"""The options that `train gender` and `eval gender-ablation` share, and the data that they name."""

from pathlib import Path
from typing import Annotated

import typer

from facewire import FacewireError, Reason
from facewire_training.kit import options
from facewire_training.recipes.gender.data import LABELS, Source, lfw_source, main_source, unlabelled_source
from facewire_training.recipes.gender.teacher import Targets, distillation_targets

Lfw = Annotated[
    Path | None,
    typer.Option(metavar="DIR", exists=True, file_okay=False, help="Also learn from LFW, A to H."),
]
Unlabelled = Annotated[
    Path | None,
    typer.Option(metavar="DIR", exists=True, file_okay=False, help="Pictures for the teacher to label."),
]
Teacher = Annotated[
    Path | None,
    options.existing_file("An ONNX embedder of 112×112 RGB, scaled by ImageNet's mean and deviation."),
]
TeacherLayer = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The teacher's tensor to read gender from. Default: its output."),
]


def gather(
    data: Path,
    lfw: Path | None,
    lists: Path | None,
    unlabelled: Path | None,
    teacher: Path | None,
    layer: str | None,
    detector: Path | None,
) -> tuple[list[Source], list[Targets]]:
    """The labelled sources, and distillation targets for each if there is a teacher."""
    if (lfw is None) != (lists is None):
        raise FacewireError(Reason.INVALID_ARGUMENT, "--lfw and --lists go together.")
    if (unlabelled or layer) and not teacher:
        raise FacewireError(Reason.INVALID_ARGUMENT, "--unlabelled and --teacher-layer need a --teacher.")
    sources = [main_source(data, detector)]
    if missing := set(LABELS) - {LABELS[label] for label in sources[0].labels[sources[0].training]}:
        raise FacewireError(Reason.NO_FACE, f"{data} has no face labelled {min(missing)} to train on.")
    if lfw and lists:
        sources.append(lfw_source(lfw, lists, detector))
    if unlabelled:
        sources.append(unlabelled_source(unlabelled, detector))
    return distillation_targets(sources, teacher, layer) if teacher else (sources, [])
