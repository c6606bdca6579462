"""Pictures and their faces, to learn from: by their boxes if they have any, else by YuNet."""

import hashlib
import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from filelock import FileLock

from facewire import FacewireError, Reason
from facewire.common import files
from facewire.common.environment import Environment
from facewire.detection import postprocessing, tiling
from facewire.detection.detector import Detector
from facewire.detection.postprocessing import RawDetection
from facewire.imaging import decoding
from facewire.imaging.picture import Picture
from facewire.models.networks import DetectorNetwork
from facewire.runtime.openvino.runtime import OpenVinoRuntime
from facewire.types import Array, Pixels
from facewire_training import datasets
from facewire_training.kit import options, reporting
from facewire_training.kit.crops import detector_in

FACE = np.dtype([("truth", "f4"), ("centre", "c8"), ("size", "f4", 2), ("landmarks", "c8", 5)])
"""`truth` is how likely it is to be a face. `size` is the width and the height. Unknown landmarks are NaN."""

_DOUBTED, _BELIEVED = 0.68, 0.86  # YuNet's scores, between which the truth of an unconfirmed face rises.
_SMALLEST_MARKED = 16

MOST = 7000
TERMS = "Those of the pictures that it was trained on, and of the teacher."

Folders = Annotated[
    list[Path],
    typer.Option(
        "--data",
        metavar="DIR",
        exists=True,
        file_okay=False,
        help="Pictures, or images/ beside labels/ in YOLO's format. Repeat it for each set.",
    ),
]
Teacher = Annotated[
    Path | None,
    options.existing_file(
        "A YuNet file, for landmarks and for pictures without boxes. Default: the engine's detector."
    ),
]
Most = Annotated[int, typer.Option(min=1, help="Pictures of each set, spread evenly.")]


class Scenes:
    """Decoded pictures, mapped from the cache, each with its faces. `boxes` has YOLO files, or None each."""

    def __init__(self, paths: Sequence[Path], boxes: Sequence[Path | None], teacher: DetectorNetwork) -> None:
        sources = [teacher.path, *paths, *filter(None, boxes)]
        self.digest = hashlib.sha256(json.dumps([*map(files.sha256, sources)]).encode()).hexdigest()[:16]
        folder = Environment.read().cache / "scenes" / self.digest
        folder.mkdir(parents=True, exist_ok=True)
        pixels, labels = folder / "pixels", folder / "labels.npz"
        with FileLock(folder / "lock"):
            if not (labels.exists() and pixels.exists()):
                labels.unlink(missing_ok=True)  # Written last, it says that the pixels are whole.
                files.write_atomic(labels, _fill(pixels, paths, boxes, Detector(OpenVinoRuntime(1), teacher)))
        with np.load(labels) as saved:
            self._shapes = saved["shapes"]
            self.faces: list[Array] = np.split(saved["faces"], np.cumsum(saved["counts"])[:-1])
        self._pixels = np.split(np.memmap(pixels, np.uint8, "r"), np.cumsum(self._shapes.prod(1))[:-1])
        self.area = int(self._shapes[:, :2].prod(1).sum())

    def __len__(self) -> int:
        return len(self.faces)

    def pixels(self, row: int) -> Pixels:
        return np.asarray(self._pixels[row]).reshape(self._shapes[row])


class Sets:
    """Several folders' scenes."""

    def __init__(
        self, data: Sequence[Path], most: int, teacher: Path | None, need_faces: bool = True
    ) -> None:
        self._teacher = network = detector_in(teacher)
        self._sets = [Scenes(*_listed(folder, most), network) for folder in data]
        counts = [sum(map(len, scenes.faces)) for scenes in self._sets]
        if need_faces and not any(counts):
            raise FacewireError(Reason.NO_FACE, "No face was found in any of the pictures.")
        self.digests = [scenes.digest for scenes in self._sets]
        self.description = "; ".join(
            f"`{folder.resolve().name}`: {len(scenes):,} pictures, {count:,} faces"
            for folder, scenes, count in zip(data, self._sets, counts, strict=True)
        )
        self.description += (
            f". Landmarks, and faces with no box, are model-labelled by `{network.path.name}`."
        )
        shares = np.sqrt([scenes.area for scenes in self._sets])
        self._shares = shares / shares.sum()

    def __iter__(self) -> Iterator[tuple[Picture, Array]]:
        """Every picture, with its faces."""
        for scenes in self._sets:
            yield from ((Picture(scenes.pixels(row)), faces) for row, faces in enumerate(scenes.faces))

    def mine_hard_negatives(self, student: DetectorNetwork) -> None:
        """Label whatever else `student` takes for a face, as true as the teacher finds it in a close-up."""
        detector, teacher = (Detector(OpenVinoRuntime(1), network) for network in (student, self._teacher))
        for scenes in self._sets:
            for row in reporting.progress(range(len(scenes)), len(scenes), "Mining hard negatives"):
                picture, known = Picture(scenes.pixels(row)), scenes.faces[row]
                extras = [
                    face
                    for face, _ in detector.search(picture)
                    if face.score >= detector.levels.candidate
                    and (abs(known["centre"] - face.centre) > (known["size"][:, 0] + face.width) / 2).all()
                ]
                extras = [
                    extras[i]
                    for i in postprocessing.non_max_suppression(extras, [face.score for face in extras])
                ]
                looks = teacher.refiner.once(picture, [(face, 0.0) for face in extras])
                rows = [
                    _row(seen or face, seen.score if seen else 0)
                    for face, seen in zip(extras, looks, strict=True)
                ]
                scenes.faces[row] = np.concatenate([known, np.array(rows, FACE)])

    def pick(self, random: np.random.Generator) -> tuple[Picture, Array]:
        """A picture and a copy of its faces. A set with four times the pixels gives twice as many."""
        scenes = self._sets[random.choice(len(self._sets), p=self._shares)]
        row = int(random.integers(len(scenes)))
        return Picture(scenes.pixels(row)), scenes.faces[row].copy()


def _listed(folder: Path, most: int) -> tuple[list[Path], list[Path | None]]:
    """A set's pictures, and the file of boxes of each that has one."""
    listings = datasets.yolo(folder)
    paths = datasets.spread([*listings], most)
    return paths, [listings[path] for path in paths]


def _fill(file: Path, paths: Sequence[Path], boxes: Sequence[Path | None], teacher: Detector) -> bytes:
    shapes, faces = [], []
    with file.open("wb") as pixels:
        for path, listing in zip(reporting.progress(paths, len(paths), "Labelling"), boxes, strict=True):
            try:
                whole = decoding.decode(path.read_bytes())
                picture = Picture(whole.reduced(tiling.finest(whole)))
            except FacewireError as error:
                raise FacewireError(error.reason, f"{path}: {error.message}") from error
            pixels.write(picture.reduced().tobytes())
            shapes.append(picture.reduced().shape)
            found = _boxed(picture, listing, teacher) if listing else _pseudo_labels(picture, teacher)
            faces.append(np.array(found, FACE))
    packed = io.BytesIO()
    np.savez(packed, shapes=shapes, faces=np.concatenate(faces), counts=[*map(len, faces)])
    return packed.getvalue()


def _pseudo_labels(picture: Picture, teacher: Detector) -> list[tuple[object, ...]]:
    """What the teacher finds, and what it nearly does, since to call that background would be wrong."""
    hits = teacher.search(picture)
    found = teacher.settle(picture, hits)
    places = [(face, 0.0) for face, _ in hits]
    doubts = [face for face in teacher.refiner.once(picture, places) if face]
    doubts = [face for face in doubts if face.score > _DOUBTED]
    faces = found + doubts
    ranks = [2.0] * len(found) + [face.score for face in doubts]
    return [_row(faces[i], ranks[i]) for i in postprocessing.non_max_suppression(faces, ranks)]


def _row(face: RawDetection, score: float) -> tuple[object, ...]:
    truth = np.interp(score, (_DOUBTED, _BELIEVED), (0, 1))
    return truth, face.centre, (face.width, face.height), face.landmarks


def _boxed(picture: Picture, listing: Path, teacher: Detector) -> list[tuple[object, ...]]:
    """The boxes, with the teacher's landmarks where it sees the face well."""
    faces: list[tuple[object, ...]] = []
    for x, y, width, height in datasets.yolo_boxes(listing, picture.width, picture.height):
        box = RawDetection(1, complex(x, y), width, height, [])
        seen = teacher.refiner.once(picture, [(box, 0)])[0] if width >= _SMALLEST_MARKED else None
        landmarks = seen.landmarks if seen and seen.score >= teacher.levels.promising else [np.nan] * 5
        faces.append((1, box.centre, (width, height), landmarks))
    return faces
