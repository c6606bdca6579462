"""The `--plot` option, and saving a figure to it."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

import PIL.Image
import typer

from facewire.imaging import outputs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def checked(path: Path | None) -> Path | None:
    """The option's callback, so that a file that cannot be written is refused before the measuring."""
    if path:
        if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
            raise typer.BadParameter("Name a .png or .jpg file.")
        outputs.target(path)
    return path


def save(figure: Figure, path: Path, dpi: int) -> None:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi)
    outputs.save(PIL.Image.open(buffer).convert("RGB"), path)
