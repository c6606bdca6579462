"""What tracking reports of a clip, beside what analysing every frame by itself finds."""

import itertools
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from facewire import Box, Frame, FrameResult
from facewire.api import Api
from facewire.bench import workloads
from facewire.terminal import output
from facewire.terminal.options import Json, Models, Server
from facewire_training.evaluations.server import served
from facewire_training.kit.metrics import percent

_CONFIDENT = 0.9
_OVERLOAD = 3  # Times the rate that the engine has just kept up.


def evaluate(
    video: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A clip. Default: those of `facewire bench`.")
    ] = None,
    frames: Annotated[int, typer.Option(min=1, help="How much of each clip to use.")] = 120,
    seconds: Annotated[float, typer.Option(min=0.1, help="How long to overload a live stream.")] = 3,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """The share of confident faces that tracking reports, and the age of a live stream's results."""
    rows = []
    with served(server, models) as api:
        for name, clip, *_ in workloads.videos(video or (), frames):
            alone, start = list(api.stream(clip)), time.perf_counter()
            tracked = list(api.stream(clip * 2, video=True))[: len(clip)]
            capacity = 2 * len(clip) / (time.perf_counter() - start)
            reported = [
                any(_same(face.box, other.box) for other in result.faces)
                for photo, result in zip(alone, tracked, strict=True)
                for face in photo.faces
                if face.confidence >= _CONFIDENT
            ]
            rows.append(
                {
                    "clip": name,
                    "confident_faces": len(reported),
                    "reported_%": percent(np.mean(reported)) if reported else None,
                    "tracks": len({face.track_id for result in tracked for face in result.faces}),
                    "live_age_ms_99th": round(1000 * _live_age(api, clip, _OVERLOAD * capacity, seconds)),
                }
            )
    output.table(rows, as_json)


def _same(a: Box, b: Box) -> bool:
    centres = [(box.x + box.width / 2, box.y + box.height / 2) for box in (a, b)]
    return math.dist(*centres) < a.width / 3


def _live_age(api: Api, clip: Sequence[bytes], rate: float, seconds: float) -> float:
    """From when a camera of this rate would have taken a frame to its result: the 99th percentile."""

    def camera() -> Iterator[Frame]:
        times = time.perf_counter() + np.arange(math.ceil(rate * seconds)) / rate
        for taken, picture in zip(times.tolist(), itertools.cycle(clip)):
            time.sleep(max(taken - time.perf_counter(), 0))
            yield Frame(picture, taken)

    def age(result: FrameResult) -> float:
        return time.perf_counter() - (result.timestamp or 0)

    return float(np.quantile(list(map(age, api.stream(camera(), video=True, live=True))), 0.99))
