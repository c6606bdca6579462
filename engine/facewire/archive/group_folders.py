"""The folder of groups: a subfolder of crops for each. What the user has changed there stands."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from facewire import settings
from facewire.archive import crops, names
from facewire.archive.catalogue import Catalogue, Sighting
from facewire.archive.groups import Complain, Group
from facewire.common import files
from facewire.errors import FacewireError
from facewire.imaging import folders, outputs
from facewire.terminal import output


class Labels:
    """Gives each group a name that no other has, even where case does not count."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {folders.composed(name).casefold() for name in taken}
        self._numbered = names.numbered(self._taken)

    def new(self, person: str | None) -> str:
        choices = names.of_person(person) if person else self._numbered
        name = next(name for name in choices if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name


class GroupFolders:
    """`saved` is where each crop is now, by the name that it was given."""

    def __init__(self, root: Path, catalogue: Catalogue, faces: Sequence[Sighting]) -> None:
        self._root = root
        self._catalogue = catalogue
        self._faces = faces
        self._written = catalogue.crops()
        self.saved = self._find_crops()
        self._remove_orphans()
        self._by_person = {folders.composed(path.name): path for path in self._subfolders()}

    def _subfolders(self) -> list[Path]:
        return sorted(
            path for path in self._root.iterdir() if path.is_dir() and not folders.is_skipped(path.name)
        )

    def _find_crops(self) -> dict[str, Path]:
        """By name, or by content if one has been renamed."""
        pictures = [path for each in self._subfolders() for path in sorted(each.rglob("*")) if path.is_file()]
        known = self._written.keys() | {face.crop for face in self._faces}
        found = {name: path for path in pictures if (name := folders.composed(path.name)) in known}
        missing = {digest: name for name, digest in self._written.items() if name not in found}
        for path in pictures if missing else ():
            with suppress(OSError):
                unknown = folders.composed(path.name) not in known and outputs.is_ours(path)
                if unknown and (name := missing.get(files.sha256(path), "")):
                    found[name] = path
        return found

    def _remove_orphans(self) -> None:
        """A crop goes with its photo, unless somebody has named its group or touched it."""
        orphans = self._catalogue.orphans()
        for name in orphans & self.saved.keys():
            path = self.saved.pop(name)
            untouched = path.name == name and files.sha256(path) == self._written[name]
            if untouched and self._is_numbered(path.parent):
                path.unlink()
                with suppress(OSError):  # It holds more.
                    path.parent.rmdir()
        self._catalogue.drop_crops(orphans)

    def _is_numbered(self, folder: Path) -> bool:
        return folder.parent == self._root and bool(names.NUMBERED.fullmatch(folder.name))

    def update(self, groups: Sequence[Group], complain: Complain) -> dict[Sighting, str]:
        """Write the new crops, and return each grouped face's folder, relative to the root."""
        homes = {face: self.saved[face.crop].parent for face in self._faces if face.crop in self.saved}
        taken = {(home, face.photo) for face, home in homes.items()}
        labels = Labels(path.name for path in self._root.iterdir())
        renamed: dict[Path, Path] = {}
        new: dict[Sighting, Path] = {}
        for group in groups:
            members: dict[Path, list[Sighting]] = defaultdict(list)
            for face in filter(homes.__contains__, group.faces):
                members[homes[face]].append(face)
            # A crop that is missing from among its fellows was deleted as wrong.
            joining = [f for f in group.faces if f not in homes and not (members and f.crop in self._written)]
            means = {home: np.mean([f.vector for f in faces], axis=0) for home, faces in members.items()}
            means = means or {self._new_home(group.person, labels): group.faces[0].vector}
            for face in joining:
                home = max(means, key=lambda home: float(means[home] @ face.vector))
                if (home, face.photo) not in taken:
                    taken.add((home, face.photo))
                    new[face] = home
            if group.person and members:
                largest = max(members, key=lambda home: len(members[home]))
                mostly = 2 * len(members[largest]) > sum(1 for _ in largest.iterdir())
                if mostly and self._is_numbered(largest) and not self._folder_of(group.person):
                    renamed[largest] = self._root / labels.new(group.person)

        self._write({face: home for face, home in new.items() if crops.is_enrollable(face)}, complain)
        for old, name in renamed.items():
            old.rename(name)
        self.saved = {k: renamed.get(path.parent, path.parent) / path.name for k, path in self.saved.items()}
        return {
            face: renamed.get(home, home).relative_to(self._root).as_posix()
            for face, home in (homes | new).items()
        }

    def _new_home(self, person: str | None, labels: Labels) -> Path:
        return (self._folder_of(person) if person else None) or self._root / labels.new(person)

    def _folder_of(self, person: str) -> Path | None:
        """The folder that `enroll` would read as exactly this person."""
        return None if names.NUMBERED.fullmatch(person) else self._by_person.get(folders.composed(person))

    def _write(self, homes: dict[Sighting, Path], complain: Complain) -> None:
        by_photo: dict[Path, list[Sighting]] = defaultdict(list)
        for face in homes:
            by_photo[face.photo].append(face)

        def write(photo: Path) -> FacewireError | None:
            try:
                picture = crops.read(photo)
            except FacewireError as error:
                return error
            for face in by_photo[photo]:
                outputs.save(crops.cut(picture, face), homes[face] / face.crop)
            return None

        with ThreadPoolExecutor(settings.cores()) as pool:
            outcomes = zip(by_photo, pool.map(write, by_photo), strict=True)
            for photo, error in output.progress(outcomes, len(by_photo), "Saving"):
                if error:
                    complain(error, photo)
                    continue
                for face in by_photo[photo]:
                    self.saved[face.crop] = path = homes[face] / face.crop
                    self._catalogue.add_crop(face.crop, files.sha256(path))
