"""One run over an archive: analyse what is new, group all the faces, name the groups and write them out."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from facewire.archive import catalogue, contact_sheet, groups
from facewire.archive.catalogue import Sighting
from facewire.archive.group_folders import GroupFolders, Labels
from facewire.common import checks
from facewire.errors import FacewireError, Reason
from facewire.imaging import folders, outputs
from facewire.types import Box

if TYPE_CHECKING:
    from facewire.api import Api


@dataclass(frozen=True, slots=True)
class SortedFace:
    """`group` is also the name of the group's folder. `person` is the enrolled person whom it matches."""

    path: Path
    box: Box
    group: str | None
    person: str | None


@dataclass(frozen=True, slots=True)
class Sorted:
    """`analysed` counts the photos that were not known from an earlier run."""

    faces: list[SortedFace]
    analysed: int


def photos_in(paths: Sequence[Path], out: Path | None) -> dict[Path, Path]:
    """Each photo once, by its real path, without what this run or another has written among them."""
    given = [_real(path) for path in paths]
    above = {folder for path in given for folder in (path, *path.parents)}
    target = out and _real(out)
    if target in above:
        raise checks.invalid("--out holds the photos. Give it a folder of its own.")

    @cache
    def is_output(folder: Path) -> bool:
        if folder in above or folder == folder.parent:
            return False
        return folder == target or os.path.lexists(folder / catalogue.FILE) or is_output(folder.parent)

    found: dict[Path, Path] = {}
    for path in folders.pictures(paths):
        if not is_output((real := _real(path)).parent):
            found.setdefault(real, path)
    if not found:
        raise FacewireError(Reason.NOT_FOUND, "No pictures were found there.")
    return found


def sort(
    api: Api, photos: dict[Path, Path], out: Path | None, collection: str | None, complain: groups.Complain
) -> Sorted:
    """`photos` is from `photos_in`. One that cannot be read is passed to `complain`, and skipped."""

    def complain_as_given(error: Exception, photo: Path) -> None:
        complain(error, photos.get(photo, photo))

    if out:
        outputs.target(contact_sheet.path(out))
    if collection is not None:  # Fail now, not after hours.
        api.analyze(np.zeros((32, 32, 3), np.uint8), collection=collection)
    calibration = api.calibration()
    with catalogue.opened(out, calibration.model) as known:
        analysed = groups.analyse(api, known, known.to_analyse(photos), complain_as_given)
        faces = known.sightings()
        found = groups.form(faces, calibration)
        written = GroupFolders(out, known, faces) if out else None
        if collection is not None:
            found = groups.named(api, collection, found, written.saved if written else {})
        if out and written:
            labels = written.update(found, complain_as_given)
            contact_sheet.write(out, _crops_by_label(labels, written.saved))
        else:
            fresh = Labels()
            labels = {
                face: name for each in found for name in [fresh.new(each.person)] for face in each.faces
            }

    people = {face: group.person for group in found for face in group.faces if face in labels}
    rows = [
        SortedFace(photos[face.photo], face.box, labels.get(face), people.get(face))
        for face in faces
        if face.photo in photos
    ]
    return Sorted(rows, analysed)


def _crops_by_label(labels: dict[Sighting, str], saved: dict[str, Path]) -> dict[str, list[Path]]:
    """From the best face to the worst."""
    crops = defaultdict(list)
    for face in sorted(labels, key=lambda face: -face.quality):
        if face.crop in saved:
            crops[labels[face]].append(saved[face.crop])
    return crops


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
