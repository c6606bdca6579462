"""Options that choose a face by its box."""

import math
from typing import Any

import typer


def option(name: str, picture: str) -> Any:
    return typer.Option(name, metavar="X,Y,WIDTH,HEIGHT", help=f"Use the face in this box of {picture}.")


def parse(text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        box = [float(part) for part in text.split(",")]
    except ValueError:
        box = []
    if len(box) != 4 or not all(map(math.isfinite, box)) or min(box[2:]) <= 0:
        raise typer.BadParameter(f"A box is X,Y,WIDTH,HEIGHT in pixels, such as 40,25,120,150, not {text!r}.")
    return box
