"""The command-line options that recipes share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

DeviceName = Literal["auto", "cpu", "cuda"]
PrecisionName = Literal["auto", "float32", "bfloat16", "float16"]

TEACHER = (
    "An ONNX embedder for 112×112 crops. Unless it has a manifest, it is given RGB, scaled by ImageNet's "
    "mean and deviation."
)


def existing_file(text: str) -> Any:
    return typer.Option(metavar="FILE", exists=True, dir_okay=False, help=text)


Data = Annotated[
    Path, typer.Option(metavar="DIR", exists=True, file_okay=False, help="The data set's folder.")
]
Out = Annotated[
    Path,
    typer.Option(metavar="DIR", file_okay=False, help="For the result, and the checkpoint to resume from."),
]
Detector = Annotated[
    Path | None,
    existing_file("A YuNet file to align with. Default: the engine's."),
]
Lists = Annotated[
    Path | None,
    typer.Option(metavar="DIR", exists=True, file_okay=False, help="Holds LFW's female*.txt and male*.txt."),
]
Steps = Annotated[int, typer.Option(min=1)]
BatchSize = Annotated[int, typer.Option(min=2, help="Over all processes together.")]
LearningRate = Annotated[float, typer.Option(min=0)]
PresetLength = Annotated[int | None, typer.Option(min=1, help="Default: the preset's.")]
PresetBatchSize = Annotated[
    int | None, typer.Option(min=2, help="Over all processes together. Default: the preset's.")
]
PresetLearningRate = Annotated[float | None, typer.Option(min=0, help="Default: the preset's.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1)]
Device = Annotated[DeviceName, typer.Option(help="auto is CUDA where there is one.")]
Precision = Annotated[PrecisionName, typer.Option(help="auto is mixed on CUDA, and float32 on a CPU.")]
