"""`bench`."""

from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer

from facewire.terminal import output
from facewire.terminal.options import Json, Models, Triton


def bench(
    portraits: Annotated[Path | None, typer.Option(metavar="DIR", help="Pictures of one face each.")] = None,
    groups: Annotated[Path | None, typer.Option(metavar="DIR", help="Pictures of several faces.")] = None,
    large: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Large photos. Default: the groups, enlarged to 12 MP.")
    ] = None,
    video: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A clip. Default: two synthetic ones in 720p.")
    ] = None,
    frames: Annotated[int, typer.Option(min=1, help="How much of each clip to use.")] = 90,
    only: Annotated[
        Literal["photos", "video", "files", "http"] | None,
        typer.Option(
            help="Just this kind. files: each side decodes the whole videos, by default H.264. "
            "http: HTTP against gRPC, on the portraits."
        ),
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="How many times to measure each.")] = 5,
    seconds: Annotated[float, typer.Option(min=0, help="About how long a measurement takes.")] = 1.0,
    as_json: Json = False,
    models: Models = None,
    peer_models: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="YuNet and SFace for OpenCV. Default: --models, or the hub."),
    ] = None,
    triton: Triton = None,
) -> None:
    """Benchmark a server of its own, over gRPC, against OpenCV's YuNet + SFace.

    With --triton there is no comparison: it measures the CPU time that a frame costs the engine itself.
    Pictures that are not given are made from the sample portraits.
    """
    from facewire.bench import comparison, cpu_cost, workloads

    if only == "http":
        from facewire.bench import transports

        output.table(transports.run(workloads.portraits(portraits), triton, models, rounds, seconds), as_json)
        return
    with TemporaryDirectory() as scratch:
        work = workloads.photos(portraits, groups, large) if only in (None, "photos") else []
        work += workloads.videos(video or (), frames) if only in (None, "video") else []
        work += workloads.video_files(video or (), frames, Path(scratch)) if only == "files" else []
        runs = (
            cpu_cost.run(work, triton, models, rounds, seconds)
            if triton
            else comparison.run(work, models, peer_models, rounds, seconds)
        )
        measured = list(output.progress(runs, len(work), "Measuring"))
    for _, rows in groupby([row for both in measured for row in both], lambda row: "clip" in row):
        output.table(list(rows), as_json)
