"""Makes the reference faces that the engine ships: `python -m facewire_training.reference_faces --help`."""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from facewire.models import reference
from facewire_training.datasets import utkface
from facewire_training.kit import averages
from facewire_training.kit.crops import UTKFACE_PADDING, Aligner

AGE_BANDS = (1, 2, 3, 4, 6, 8, 10, 13, 16, 19, 23, 27, 32, 38, 45, 52, 60, 68, 76, 85)
A_BAND = 20


def main(
    data: Annotated[Path, typer.Option(help="UTKFace's aligned and cropped pictures.")],
    detector: Annotated[Path, typer.Option(help="face_detection_yunet_2023mar.onnx, from YuNet's makers.")],
    out: Path = reference.DATA,
    seed: int = 0,
) -> None:
    """Average UTKFace training faces in fours, evenly over age bands, genders and the set's groups."""
    aligner = Aligner(padding=UTKFACE_PADDING, detector=detector)
    random = np.random.default_rng(seed)
    made = averages.over_groups(utkface(data)[0], AGE_BANDS, A_BAND, aligner, random)
    ages, crops = zip(*sorted(made, key=lambda average: average[0]), strict=True)
    averages.write_sheet(crops, out / reference.SHEET)
    (out / reference.AGES).write_text(json.dumps(ages) + "\n")
    print(f"Wrote {len(crops)} faces, aged {ages[0]} to {ages[-1]}, to {out}")


if __name__ == "__main__":
    typer.run(main)
