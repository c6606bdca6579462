"""`facewire train age-invariant`: the cross-age paper's method, for the `dcalbp-siamese` recognizer."""

from dataclasses import replace
from typing import Annotated, Literal

import typer

from facewire.terminal import output
from facewire.terminal.options import Json
from facewire_training import datasets
from facewire_training.kit import options
from facewire_training.recipes.age_invariant.data import Album
from facewire_training.recipes.age_invariant.recipe import MU, PRESETS
from facewire_training.recipes.age_invariant.training import learn

Preset = Annotated[Literal["paper", "small"], typer.Option(help="small suits a CPU.")]

_MORPH2_PEOPLE = 6000


def train(
    data: options.Data,
    out: options.Out,
    preset: Preset = "paper",
    layout: Annotated[Literal["fgnet", "morph2"], typer.Option(help="How --data is laid out.")] = "fgnet",
    people: Annotated[
        int | None, typer.Option(min=2, help="How many train. Default: 60, or 6,000 of MORPH2.")
    ] = None,
    epochs: options.PresetLength = None,
    mu: Annotated[float, typer.Option(help="The weight of the age feature in g = h − μf.")] = MU,
    seed: options.Seed = 0,
    detector: options.Detector = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    as_json: Json = False,
) -> None:
    """Train the dcalbp-siamese recognizer on some people, and measure its thresholds on the others."""
    settings = replace(PRESETS[preset], mu=mu)
    if layout == "morph2":
        settings = replace(settings, people=_MORPH2_PEOPLE, widest_gap=True)
    settings = replace(settings, people=people or settings.people, epochs=epochs or settings.epochs)
    album = Album.of(datasets.morph2(data) if layout == "morph2" else datasets.fgnet(data), detector)
    if results := learn(album, settings, out, seed, device, precision):
        output.table([results], as_json)
