"""The faces that examples are made from: everyday photos, and a camera's frames of people and of attacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facewire import FacewireError, Reason
from facewire.imaging import alignment
from facewire.models.networks import DetectorNetwork
from facewire_training import datasets
from facewire_training.datasets import Presentation
from facewire_training.kit.scenes import Scenes
from facewire_training.recipes.liveness.shots import Shot

_NARROWEST = 48  # Pixels.
_SURE = 0.9
_HELD_OUT = 20  # One photo in this many is for validation.
_MOST_PORTRAITS = 1500
_MOST_FRAMES = (1000, 200)  # Of each kind, for training and for validation.
_NUAA_VALIDATION_PEOPLE = (9, 14)


@dataclass(frozen=True)
class Sources:
    """`photos` has a list for each set. `live` and `attacks` are real frames."""

    photos: list[list[Shot]]
    live: list[Shot]
    attacks: list[Shot]


class Reader:
    """Finds the faces in pictures. `digests` covers all that it has read."""

    def __init__(self, detector: DetectorNetwork) -> None:
        self._detector = detector
        self.digests: list[str] = []

    def photos(self, paths: Sequence[Path], boxes: Sequence[Path | None]) -> tuple[list[Shot], list[Shot]]:
        """A set's faces for training, and for validation."""
        pictures = self._faces(paths, boxes)
        held_out = pictures[_HELD_OUT - 1 :: _HELD_OUT]
        del pictures[_HELD_OUT - 1 :: _HELD_OUT]
        return [face for faces in pictures for face in faces], [face for faces in held_out for face in faces]

    def frames(self, paths: Sequence[Path]) -> list[Shot]:
        """Each frame's largest face. The others are people in the background, whatever its label."""
        pictures = self._faces(paths, [None] * len(paths)) if paths else []
        return [max(faces, key=lambda face: abs(face.side)) for faces in pictures]

    def _faces(self, paths: Sequence[Path], boxes: Sequence[Path | None]) -> list[list[Shot]]:
        scenes = Scenes(paths, boxes, self._detector)
        self.digests.append(scenes.digest)
        pictures = []
        for row, faces in enumerate(scenes.faces):
            usable = (faces["truth"] > _SURE) & (faces["size"][:, 0] >= _NARROWEST)
            marks = faces["landmarks"][usable & np.isfinite(faces["landmarks"][:, 0])].tolist()
            if marks:
                pictures.append([Shot(scenes.pixels(row), *alignment.placement(each)) for each in marks])
        if not pictures:
            message = f"No face of {_NARROWEST} pixels or more was found in {paths[0].parent}."
            raise FacewireError(Reason.NO_FACE, message)
        return pictures


def load(
    photos: Sequence[Path], utkface: Path | None, frames: Path | None, most: int, reader: Reader
) -> tuple[Sources, Sources, str]:
    """The sources for training, those for validation, and their description in Markdown."""
    listings = {f"`{folder.resolve().name}`": datasets.yolo(folder) for folder in photos}
    if utkface:
        portraits = datasets.spread(datasets.utkface(utkface)[0], _MOST_PORTRAITS)
        listings["UTKFace's training part"] = dict.fromkeys(each.path for each in portraits)
    sets, lines = [], []
    for name, boxes in listings.items():
        paths = datasets.spread([*boxes], most)
        sets.append(reader.photos(paths, [boxes[path] for path in paths]))
        lines.append(f"- {name}: {len(sets[-1][0]):,} faces, and {len(sets[-1][1]):,} for validation.")
    real = [
        [
            reader.frames(datasets.spread([each.path for each in part if each.live == live], count))
            for live in (True, False)
        ]
        for part, count in zip(_split(frames), _MOST_FRAMES, strict=True)
    ]
    if frames:
        counts = [f"{len(live):,} live frames and {len(attacks):,} of attacks" for live, attacks in real]
        lines.append(f"- `{frames.resolve().name}`: {counts[0]}; for validation, {counts[1]}.")
    training = Sources([faces for faces, _ in sets], *real[0])
    validation = Sources([faces for _, faces in sets if faces] or training.photos, *real[1])
    return training, validation, "\n".join(lines)


def _split(folder: Path | None) -> tuple[list[Presentation], list[Presentation]]:
    """For training and for validation: by person in NUAA, and otherwise the last of each kind by name."""
    frames = datasets.presentations(folder)[0] if folder else []
    held_out = {each for each in frames if each.person in _NUAA_VALIDATION_PEOPLE}
    for live in () if held_out else (True, False):
        kind = [each for each in frames if each.live == live]
        held_out.update(kind[len(kind) - len(kind) // 5 :])
    return [each for each in frames if each not in held_out], [each for each in frames if each in held_out]
