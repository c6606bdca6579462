"""The gender attribute's accuracy and calibration, on the test part of UTKFace or of LFW."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import PIL.ImageFilter
import typer

from facewire.api import Api
from facewire.imaging import decoding
from facewire.terminal import output
from facewire.terminal.options import Aligned, Json, Models, Server
from facewire.types import Array
from facewire_training import datasets
from facewire_training.datasets import ADULT, UTKFACE_GROUPS
from facewire_training.evaluations import plots
from facewire_training.evaluations.attributes.gender_reliability import Answers, draw
from facewire_training.evaluations.probes import central, faces_in
from facewire_training.evaluations.server import served
from facewire_training.kit.options import Data, Lists

_BANDS = ((0, 4), (5, 9), (10, 17), (18, 39), (40, 59))
_BLURS = (0.02, 0.05, 0.1)


def evaluate(
    data: Data,
    lists: Lists = None,
    aligned: Aligned = False,
    blur: Annotated[bool, typer.Option(help="Also send blurred copies, as aligned faces.")] = False,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", dir_okay=False, callback=plots.checked, help="Draw the reliability plot here."
        ),
    ] = None,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """Accuracy on UTKFace's test part or, with --lists, on LFW's names I to K.

    A face that is not found counts as wrong. It has no confidence, so it is not in the calibration figures.
    """
    paths, labels, parts = _lfw(data, lists) if lists else _utkface(data)
    if not paths:
        raise typer.BadParameter("They name nobody from I to K.", param_hint="--lists")
    with served(server, models) as api:
        answers = _ask(api, paths, labels, aligned)
        parts = {"all": labels != "", "female": labels == "female", "male": labels == "male", **parts}
        results = {name: answers[rows] for name, rows in parts.items() if rows.any()}
        for share in _BLURS if blur else ():
            with tempfile.TemporaryDirectory() as folder:
                copies = [_blurred(path, share, Path(folder, f"{i}.bmp")) for i, path in enumerate(paths)]
                results[f"blur {share:.0%}"] = _ask(api, copies, labels, aligned=True)
    output.table([{"faces": name, **each.summary()} for name, each in results.items()], as_json)
    if plot:
        shown = ("all", "under ten", "blur 5%", "blur 10%")
        draw({name: results[name] for name in shown if name in results}, plot)


def _utkface(folder: Path) -> tuple[list[Path], Array, dict[str, Array]]:
    portraits = datasets.utkface(folder)[1]
    ages, genders, groups = np.array([(each.age, each.gender, each.group) for each in portraits]).T
    parts = {
        "adults": ages >= ADULT,
        "under ten": ages < 10,
        **{f"ages {low}-{high}": (low <= ages) & (ages <= high) for low, high in _BANDS},
        "ages 60+": ages >= 60,
        **{name: groups == group for group, name in enumerate(UTKFACE_GROUPS)},
        **{
            f"{name} adults": (groups == group) & (ages >= ADULT) for group, name in enumerate(UTKFACE_GROUPS)
        },
    }
    return [each.path for each in portraits], np.where(genders, "female", "male"), parts


def _lfw(folder: Path, lists: Path) -> tuple[list[Path], Array, dict[str, Array]]:
    pictures = datasets.lfw_genders(folder, lists)[1]
    return [each.path for each in pictures], np.array([each.label for each in pictures]), {}


def _ask(api: Api, paths: Sequence[Path], labels: Array, aligned: bool) -> Answers:
    found = zip(faces_in(api, paths, plugins=["gender"], aligned=aligned), paths, strict=True)
    given = [face.attributes["gender"] if (face := central(*each)) else None for each in found]
    return Answers(
        np.array([each.label if each else "" for each in given]) == labels,
        np.array([each.confidence if each else None for each in given], float),
    )


def _blurred(path: Path, share: float, copy: Path) -> Path:
    """A Gaussian whose deviation is `share` of the picture's width."""
    picture = decoding.to_pil(path)
    picture.filter(PIL.ImageFilter.GaussianBlur(share * picture.width)).save(copy)
    return copy
