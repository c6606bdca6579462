"""`bench`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from facewire.cli import output
from facewire.cli.options import Json, Models


def bench(
    portraits: Annotated[Path | None, typer.Option(metavar="DIR", help="Pictures of one face each.")] = None,
    groups: Annotated[Path | None, typer.Option(metavar="DIR", help="Pictures of several faces.")] = None,
    large: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Large photos. Default: the groups, enlarged to 12 MP.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="How many turns each side has.")] = 5,
    seconds: Annotated[float, typer.Option(min=0, help="About how long a turn is.")] = 1.0,
    as_json: Json = False,
    models: Models = None,
) -> None:
    """Race a server of its own, over gRPC, against OpenCV's YuNet + SFace.

    Pictures that are not given are made from the sample portraits.
    """
    from facewire.bench import race, workloads

    pictures = workloads.gather(portraits, groups, large)
    rows = race.run(pictures, models, rounds, seconds)
    output.table([row for both in output.progress(rows, len(pictures), "Racing") for row in both], as_json)
