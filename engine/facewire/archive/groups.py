"""From an archive's photos to groups of faces, and from those to enrolled people's names."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from facewire.archive import crops
from facewire.archive.catalogue import Catalogue, Sighting, Stamp
from facewire.errors import FacewireError
from facewire.recognition import clustering
from facewire.recognition.calibration import Calibration
from facewire.terminal import output
from facewire.types import CalibrationInfo, Image

if TYPE_CHECKING:
    from facewire.api import Api

type Complain = Callable[[Exception, Path], None]

_PHOTOS_A_COMMIT = 200
_WITNESSES = 5


@dataclass(eq=False)
class Group:
    """One person's faces, the best first."""

    faces: list[Sighting]
    person: str | None = None

    @property
    def photos(self) -> set[Path]:
        return {face.photo for face in self.faces}


def analyse(api: Api, catalogue: Catalogue, photos: Sequence[Path], complain: Complain) -> int:
    """Add the photos' faces to the catalogue, and return how many photos could be read."""
    stamps: dict[Path, Stamp] = {}

    def stamped() -> Iterator[Path]:
        for photo in photos:
            with suppress(OSError):  # The stream will say what is wrong.
                if photo.is_file():
                    stamps[photo] = Stamp.of(photo)
            yield photo

    added = 0
    for result in output.progress(api.stream(stamped(), embeddings=True), len(photos), "Analysing"):
        photo = photos[result.index]
        if result.error:
            complain(result.error, photo)
            continue
        catalogue.add(photo, stamps.pop(photo, Stamp(-1, -1, "")), result.faces)
        added += 1
        if added % _PHOTOS_A_COMMIT == 0:
            catalogue.commit()
    catalogue.commit()
    return added


def form(faces: Sequence[Sighting], calibration: CalibrationInfo) -> list[Group]:
    """The largest first."""
    photos = {photo: number for number, photo in enumerate({face.photo for face in faces})}
    numbers = clustering.cluster(
        np.array([face.vector for face in faces]),
        [photos[face.photo] for face in faces],
        [face.poor for face in faces],
        Calibration(calibration.rates, calibration.scores, people=0, pictures=0),
        calibration.cohort,
        output.progress,
    )
    groups = [Group([]) for _ in range(numbers.max(initial=clustering.NONE) + 1)]
    for face, number in sorted(zip(faces, numbers, strict=True), key=lambda e: (e[0].poor, -e[0].quality)):
        if number != clustering.NONE:
            groups[number].faces.append(face)
    return groups


def named(api: Api, collection: str, groups: Sequence[Group], saved: Mapping[str, Path]) -> list[Group]:
    """A group is the person whom most of its best faces match. `saved` has the crops that are on disk.

    Groups of one person become one, but for a smaller one that shares a photo with it, which gets no name.
    """
    witnesses = {group: [face for face in group.faces[:_WITNESSES] if not face.poor] for group in groups}
    asked = [group for group in groups for _ in witnesses[group]]
    pictures = _pictures((face for each in witnesses.values() for face in each), saved)
    votes: dict[Group, Counter[str]] = {group: Counter() for group in groups}
    for result in output.progress(api.stream(pictures, collection=collection), len(asked), "Naming"):
        if result.error:
            raise result.error
        votes[asked[result.index]].update(face.person for face in result.faces[:1] if face.person)

    people: dict[str, Group] = {}
    others = []
    for group in groups:
        person = next((name for name, n in votes[group].items() if 2 * n > len(witnesses[group])), None)
        if person and (known := people.setdefault(person, Group([], person))).photos.isdisjoint(group.photos):
            known.faces += group.faces
        else:
            others.append(group)
    return sorted([*people.values(), *others], key=lambda group: -len(group.faces))


def _pictures(faces: Iterable[Sighting], saved: Mapping[str, Path]) -> Iterator[Image]:
    for face in faces:
        try:
            yield saved.get(face.crop) or crops.cut(crops.read(face.photo), face)
        except FacewireError as error:
            raise FacewireError(error.reason, f"{face.photo}: {error.message}") from error
