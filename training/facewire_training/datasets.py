"""Readers for data sets in their official layouts."""

import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from facewire import Box, FacewireError, Reason
from facewire.common import files
from facewire.imaging import folders

ADULT = 18
"""The age from which a face counts among the adults in a result."""

UTKFACE_GROUPS = ("White", "Black", "Asian", "Indian", "Others")  # The set's own names.
NUAA_TEST_PEOPLE = (4, 8, 12, 16)


@dataclass(frozen=True)
class Portrait:
    """A UTKFace picture. `gender` is 0 for male and 1 for female; `group` is the set's own 0 to 4."""

    path: Path
    age: int
    gender: int
    group: int


@dataclass(frozen=True)
class Photo:
    """A picture of a known person at a known age."""

    path: Path
    person: int
    age: int


@dataclass(frozen=True)
class Labelled:
    path: Path
    label: str


@dataclass(frozen=True)
class Pair:
    a: Path
    b: Path
    same: bool


@dataclass(frozen=True)
class Presentation:
    """A camera's picture of a `live` person, or of an attack. `person` is None if the set does not say."""

    path: Path
    live: bool
    person: int | None = None


def spread[T](items: list[T], most: int) -> list[T]:
    """At most so many, evenly spaced."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


def utkface(folder: Path) -> tuple[list[Portrait], list[Portrait]]:
    """The training and the test part: with repeats dropped, every tenth file in name order is for testing."""
    distinct: dict[str, Portrait] = {}
    for path in sorted(folder.glob("*.jpg")):
        if labels := re.match(r"(\d+)_([01])_([0-4])_\d", path.name):
            distinct.setdefault(files.sha256(path), Portrait(path, *map(int, labels.groups())))
    portraits = list(distinct.values())
    if not portraits:
        raise FacewireError(Reason.NOT_FOUND, f"{folder} has no files named like AGE_GENDER_GROUP_DATE.jpg.")
    return [portrait for i, portrait in enumerate(portraits) if i % 10], portraits[::10]


def fgnet(folder: Path) -> list[Photo]:
    """The pictures in name order: `images/012A07.JPG` is person 12 at the age of 7."""
    return _photos(folder, "images/*", r"(\d{3})A(\d\d)[a-z]?\.jpg", "images/012A07.JPG")


def morph2(folder: Path) -> list[Photo]:
    """MORPH Album 2, at any depth: `012345_01M27.JPG` is person 12345 at the age of 27."""
    return _photos(folder, "**/*", r"(\d+)_\d+[MF](\d+)\.jpg", "012345_01M27.JPG")


def _photos(folder: Path, glob: str, name: str, example: str) -> list[Photo]:
    """The files whose names match `name`, whose groups are the person and the age."""
    photos = [
        Photo(path, *map(int, labels.groups()))
        for path in sorted(folder.glob(glob))
        if (labels := re.fullmatch(name, path.name, re.IGNORECASE))
    ]
    if not photos:
        raise FacewireError(Reason.NOT_FOUND, f"{folder} has no files named like {example}.")
    return photos


def labelled(folder: Path) -> list[Labelled]:
    """The pictures in a folder with one subfolder a label."""
    pictures = []
    for label, path in folders.people(folder):
        if label is None:
            raise FacewireError(Reason.INVALID_ARGUMENT, f"{path} has no label: move it into a subfolder.")
        pictures.append(Labelled(path, label))
    return pictures


def people(folder: Path) -> tuple[list[Labelled], str, str]:
    """Pictures labelled by person, their credit and their terms: CelebA's `ID_N.jpg`, or a subfolder each."""
    flat = [path for path in sorted(folder.glob("*.jpg")) if re.fullmatch(r"\d+_\d+", path.stem)]
    # Phones name photos in this way too, and a stray one must not hide the people in subfolders.
    if flat and not any(person for person, _ in folders.people(folder)):
        return (
            [Labelled(path, path.stem.split("_")[0]) for path in flat],
            "CelebA (Liu, Luo, Wang and Tang 2015), or a sample of it.",
            "CelebA is for non-commercial research only. For any other use, retrain on your own data.",
        )
    return (
        labelled(folder),
        f"The folder `{folder.resolve().name}`.",
        "Those of the pictures that it was trained on, and of any teacher.",
    )


def lfw_pairs(folder: Path, listing: Path) -> list[list[Pair]]:
    """The folds of `pairs.txt`."""

    def photo(person: str, number: str) -> Path:
        return folder / person / f"{person}_{int(number):04}.jpg"

    try:
        (folds, half), *rows = filter(None, map(str.split, listing.read_text("utf-8-sig").splitlines()))
        pairs = [
            Pair(photo(r[0], r[1]), photo(r[0] if len(r) == 3 else r[2], r[-1]), len(r) == 3) for r in rows
        ]
        size = 2 * int(half)
        if len(pairs) != int(folds) * size:
            raise ValueError(f"it promises {int(folds) * size} pairs and has {len(pairs)}")
    except (OSError, ValueError, IndexError) as error:
        raise FacewireError(Reason.INVALID_ARGUMENT, f"{listing} is not LFW's pairs.txt: {error}") from error
    if missing := next((path for pair in pairs for path in (pair.a, pair.b) if not path.exists()), None):
        raise FacewireError(Reason.NOT_FOUND, f"{listing.name} names {missing}, which does not exist.")
    return [pairs[start : start + size] for start in range(0, len(pairs), size)]


def cfp_pairs(folder: Path) -> list[list[Pair]]:
    """The frontal-profile folds, from the folder that holds `Data` and `Protocol`."""
    protocol = folder / "Protocol"

    def rows(path: Path, separator: str | None = None) -> list[list[str]]:
        return [line.split(separator) for line in path.read_text("utf-8-sig").splitlines() if line.strip()]

    try:
        frontal, profile = (
            {int(number): protocol / path for number, path in rows(protocol / f"Pair_list_{view}.txt")}
            for view in "FP"
        )
        return [
            [
                Pair(frontal[int(a)], profile[int(b)], kind == "same")
                for kind in ("same", "diff")
                for a, b in rows(fold / f"{kind}.txt", ",")
            ]
            for fold in sorted(filter(Path.is_dir, (protocol / "Split/FP").iterdir()))
        ]
    except (OSError, ValueError, KeyError) as error:
        raise FacewireError(
            Reason.INVALID_ARGUMENT, f"{folder} is not laid out as CFP is: {error}"
        ) from error


def lfw_genders(folder: Path, lists: Path) -> tuple[list[Labelled], list[Labelled]]:
    """The training part (names A to H) and the test part (I to K), labelled `female` or `male`.

    `lists` holds `female*.txt` and `male*.txt` (Afifi and Abdelhamed 2017), which name one picture a line,
    not always with its extension. Anyone who is in both lists is left out.
    """
    labels: dict[str, set[str]] = {}
    pictures = set()
    for label in ("female", "male"):
        listings = sorted(lists.glob(f"{label}*.txt"))
        if not listings:
            raise FacewireError(Reason.NOT_FOUND, f"{lists} has no file named like {label}_names.txt.")
        for name in (name for each in listings for name in each.read_text("utf-8-sig", "replace").split()):
            stem = name.removesuffix(".jpg")
            person = stem.rpartition("_")[0]
            labels.setdefault(person, set()).add(label)
            pictures.add((person, stem, label))

    def part(first: str, last: str) -> list[Labelled]:
        return [
            Labelled(folder / person / f"{stem}.jpg", label)
            for person, stem, label in sorted(pictures)
            if first <= person[:1] <= last and len(labels[person]) == 1
        ]

    training, test = part("A", "H"), part("I", "K")
    if not training + test:
        raise FacewireError(Reason.NOT_FOUND, f"The lists in {lists} name nobody from A to K.")
    if missing := next((each.path for each in training + test if not each.path.exists()), None):
        raise FacewireError(Reason.NOT_FOUND, f"The lists name {missing}, which does not exist.")
    return training, test


def presentations(folder: Path) -> tuple[list[Presentation], list[Presentation]]:
    """The training and the test part of NUAA, or all of `live/` and `spoof/` as both.

    NUAA has `ClientRaw/PERSON/` and `ImposterRaw/PERSON/`. Every fourth person is for testing.
    """
    parts = {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
    if {"clientraw", "imposterraw"} <= parts.keys():
        frames = [
            Presentation(path, name == "clientraw", int(path.parent.name))
            for name in ("clientraw", "imposterraw")
            for path in sorted(parts[name].glob("[0-9][0-9][0-9][0-9]/*.jpg"))
        ]
        test = {frame for frame in frames if frame.person in NUAA_TEST_PEOPLE}
        return [frame for frame in frames if frame not in test], [frame for frame in frames if frame in test]
    if {"live", "spoof"} <= parts.keys():
        frames = [
            Presentation(path, name == "live")
            for name in ("live", "spoof")
            for path in folders.pictures([parts[name]])
        ]
        return frames, frames
    message = f"{folder} has neither the folders live and spoof, nor NUAA's ClientRaw and ImposterRaw."
    raise FacewireError(Reason.NOT_FOUND, message)


def dlib_boxes(folder: Path) -> dict[str, list[Box]]:
    """The boxes in a folder's XML files, by picture name."""
    return {
        image.attrib["file"]: [
            Box(*(int(box.attrib[key]) for key in ("left", "top", "width", "height")))
            for box in image.iter("box")
        ]
        for listing in sorted(folder.glob("*.xml"))
        for image in ElementTree.parse(listing).iter("image")
    }


def yolo(folder: Path) -> dict[Path, Path | None]:
    """Each picture with its label file, if it has one: `images/NAME.jpg` has `labels/NAME.txt`."""
    root = folder / "images" if (folder / "labels").is_dir() else folder
    listings = {
        path: folder / "labels" / path.relative_to(root).with_suffix(".txt")
        for path in folders.pictures([root])
    }
    return {path: listing if listing.exists() else None for path, listing in listings.items()}


def yolo_boxes(listing: Path, width: int, height: int) -> list[list[float]]:
    """Each box's centre x and y, width and height, in the pixels of a picture of this size."""
    try:
        lines = filter(None, map(str.split, listing.read_text("utf-8-sig").splitlines()))
        rows = [[*map(float, words[1:5])] for words in lines]
        boxes = np.array(rows).reshape(len(rows), 4) * ([width, height] * 2)
    except ValueError as error:
        raise FacewireError(
            Reason.INVALID_ARGUMENT, f"{listing} is not a YOLO label file: {error}"
        ) from error
    return [box for box in boxes.tolist() if min(box[2:]) > 0]
