"""Contact sheets: a row of faces for each group, under its folder's name."""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageOps

from facewire.errors import FacewireError
from facewire.imaging import decoding, fonts, outputs
from facewire.terminal import output

_ROWS, _COLUMNS = 25, 10
_SIDE, _GAP, _TEXT = 104, 6, 18
_HEADING = 2 * _TEXT
_LONGEST_NAME = 60


def path(folder: Path, page: int = 1) -> Path:
    return folder / ("contact-sheet.jpg" if page == 1 else f"contact-sheet-{page}.jpg")


def write(folder: Path, groups: Mapping[str, Sequence[Path]]) -> None:
    """The largest groups come first. Pages that an earlier run needed are removed."""
    rows = sorted(groups.items(), key=lambda row: (-len(row[1]), row[0]))
    pages = [rows[start : start + _ROWS] for start in range(0, len(rows), _ROWS)]
    for number, page in output.progress(enumerate(pages, 1), len(pages), "Drawing"):
        outputs.save(_page(page), path(folder, number))
    for spare in itertools.takewhile(
        outputs.is_ours, (path(folder, n) for n in itertools.count(len(pages) + 1))
    ):
        spare.unlink()


def _page(rows: Sequence[tuple[str, Sequence[Path]]]) -> PIL.Image.Image:
    step, height = _SIDE + _GAP, _HEADING + _SIDE
    sheet = PIL.Image.new("RGB", (_COLUMNS * step + _GAP, len(rows) * height + _GAP), "white")
    pen = ImageDraw.Draw(sheet)
    for row, (name, crops) in enumerate(rows):
        top, left = row * height + _HEADING, float(_GAP)
        name = name[:_LONGEST_NAME].encode(errors="replace").decode()
        for text, file in [*fonts.runs(name), *fonts.runs(f"({len(crops)})")]:
            font = fonts.load(file, _TEXT)
            pen.text((left, top - _GAP), text, "black", font, "ls")
            left += font.getlength(text) + _TEXT / 3
        for column, at in enumerate(np.linspace(0, len(crops) - 1, min(len(crops), _COLUMNS), dtype=int)):
            with suppress(FacewireError):  # Somebody has damaged it.
                face = ImageOps.fit(decoding.to_pil(crops[at]), (_SIDE, _SIDE))
                sheet.paste(face, (_GAP + column * step, top))
    return sheet
