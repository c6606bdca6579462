"""Detection against labelled boxes, in YOLO's format or dlib's XML."""

from pathlib import Path
from typing import Annotated

import typer

from facewire import Box, FacewireError, Reason
from facewire.imaging import decoding, folders
from facewire.terminal import output
from facewire.terminal.options import Json, MinConfidence, Models, Server
from facewire_training import datasets
from facewire_training.evaluations.probes import faces_in
from facewire_training.evaluations.server import served
from facewire_training.kit.metrics import percent
from facewire_training.kit.options import Data

_OVERLAP = 0.3  # dlib's boxes are squares, drawn to another convention than YuNet's.


def evaluate(
    data: Data,
    min_width: Annotated[int, typer.Option(min=0, help="Narrower faces need not be found.")] = 24,
    min_confidence: MinConfidence = None,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """Count the labelled faces that are found, and the detections that are on no labelled face."""
    truth = _truth(data)
    labelled = found = false = 0
    with served(server, models) as api:
        results = faces_in(api, [*truth], min_confidence=min_confidence)
        for boxes, faces in zip(truth.values(), results, strict=True):
            unmatched = [face.box for face in faces]
            false += sum(all(box.overlap(other) < _OVERLAP for box in boxes) for other in unmatched)
            for box in (box for box in boxes if box.width >= min_width):
                labelled += 1
                best = max(unmatched, key=box.overlap, default=None)
                if best and box.overlap(best) >= _OVERLAP:
                    found += 1
                    unmatched.remove(best)
    row = {
        "photos": len(truth),
        "labelled": labelled,
        "found": found,
        "found_%": percent(found / labelled) if labelled else None,
        "false": false,
        "false_per_photo": round(false / len(truth), 3),
    }
    output.table([row], as_json)


def _truth(data: Path) -> dict[Path, list[Box]]:
    """A picture with no YOLO label file is left out. One that no XML file lists is taken to have no face."""
    if boxes := datasets.dlib_boxes(data):
        return {path: boxes.get(path.relative_to(data).as_posix(), []) for path in folders.pictures([data])}
    truth = {path: _yolo(path, listing) for path, listing in datasets.yolo(data).items() if listing}
    if not truth:
        message = f"{data} has no boxes: neither dlib's XML files, nor labels/NAME.txt for images/NAME.jpg."
        raise FacewireError(Reason.NOT_FOUND, message)
    return truth


def _yolo(path: Path, listing: Path) -> list[Box]:
    try:
        picture = decoding.decode(path.read_bytes())
    except FacewireError as error:
        raise FacewireError(error.reason, f"{path}: {error.message}") from error
    return [
        Box(*map(round, (x - width / 2, y - height / 2, width, height)))
        for x, y, width, height in datasets.yolo_boxes(listing, picture.width, picture.height)
    ]
