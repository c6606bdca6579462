"""Sends probe pictures to the engine, and picks the face that a protocol scores."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from facewire import Box, Face, FacewireError
from facewire.api import Api
from facewire.imaging import decoding
from facewire.imaging.inputs import to_payload
from facewire_training.kit import reporting


class _Boxed(Protocol):
    @property
    def box(self) -> Box: ...


def faces_in(api: Api, pictures: Sequence[Path | bytes], **options: Any) -> Iterator[list[Face]]:
    for result in reporting.progress(api.stream(pictures, **options), len(pictures), "Analysing"):
        if result.error:
            picture = pictures[result.index]
            if isinstance(picture, Path):
                raise FacewireError(result.error.reason, f"{picture}: {result.error.message}")
            raise result.error
        yield result.faces


def central[F: _Boxed](faces: list[F], file: Path | bytes) -> F | None:
    """The face nearest to the picture's centre."""
    picture = decoding.decode(to_payload(file))
    width, height = picture.width, picture.height

    def distance(face: F) -> float:
        return math.hypot(2 * face.box.x + face.box.width - width, 2 * face.box.y + face.box.height - height)

    return min(faces, key=distance, default=None)
