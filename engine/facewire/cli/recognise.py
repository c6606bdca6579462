"""`analyze`, `identify` and `verify`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facewire import settings
from facewire.cli import boxes
from facewire.common.files import any_shared
from facewire.errors import PICTURE_REASONS, FacewireError, Reason
from facewire.imaging import folders
from facewire.terminal import output
from facewire.terminal.options import (
    Aligned,
    CollectionName,
    Json,
    MinConfidence,
    Models,
    Pictures,
    Plugins,
    Recognizer,
    Server,
    Store,
    connect,
)

if TYPE_CHECKING:
    from facewire.api import Api
    from facewire.types import Face

_DRAWN = ".faces.jpg"
_VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".3gp", ".ogv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".h264", ".h265"),
}

Draw = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="A folder for annotated pictures; for one picture, also a file."),
]


def analyze(
    paths: Pictures,
    plugins: Plugins = None,
    embeddings: Annotated[bool, typer.Option("--embeddings", help="Add embeddings to --json.")] = False,
    recognizer: Recognizer = None,
    min_confidence: MinConfidence = None,
    aligned: Aligned = False,
    draw: Draw = None,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """Find the faces in pictures."""
    options = {
        "plugins": plugins or (),
        "embeddings": embeddings,
        "recognizer": recognizer,
        "min_confidence": min_confidence,
        "aligned": aligned,
    }
    with connect(server, None, models) as api:
        _report(api, paths, draw, as_json, options)


def identify(
    collection: CollectionName,
    paths: Pictures,
    false_match_rate: Annotated[
        float, typer.Option(help="The share of strangers who may get a name.")
    ] = settings.SEARCH_RATE,
    max_candidates: Annotated[int, typer.Option(help="How many to list in --json.")] = settings.CANDIDATES,
    min_confidence: MinConfidence = None,
    plugins: Plugins = None,
    aligned: Aligned = False,
    draw: Draw = None,
    as_json: Json = False,
    server: Server = None,
    store: Store = None,
    models: Models = None,
) -> None:
    """Say who is in pictures."""
    search = {
        "collection": collection,
        "false_match_rate": false_match_rate,
        "max_candidates": max_candidates,
        "min_confidence": min_confidence,
    }
    with connect(server, store, models) as api:
        _report(api, paths, draw, as_json, {**search, "plugins": plugins or (), "aligned": aligned})


def verify(
    a: Path,
    b: Path,
    false_match_rate: Annotated[
        float, typer.Option(help="The share of pairs of different people that may match.")
    ] = settings.VERIFY_RATE,
    box_a: Annotated[str | None, boxes.option("--box-a", "picture A")] = None,
    box_b: Annotated[str | None, boxes.option("--box-b", "picture B")] = None,
    plugins: Plugins = None,
    recognizer: Recognizer = None,
    aligned: Aligned = False,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """Say whether two pictures show one person. The exit status is 0 if so, 1 if not, and 2 on an error."""
    with connect(server, None, models) as api:
        found = api.verify(
            a,
            b,
            false_match_rate=false_match_rate,
            aligned=aligned,
            recognizer=recognizer,
            plugins=plugins or (),
            box_a=boxes.parse(box_a),
            box_b=boxes.parse(box_b),
        )
    if as_json:
        output.record(found)
    else:
        verdict = "Match" if found.match else "No match"
        output.say(f"{verdict}: the score is {found.score:.3f}, and the threshold {found.threshold:.3f}.")
        if not found.match and found.score >= found.threshold:
            output.say("A plugin refused the face in picture b.")
        for name, face in (("a", found.face_a), ("b", found.face_b)):
            if face.quality_issues:
                output.say(f"The face in picture {name} is {_issues(face)}.")
            if face.attributes:
                from facewire.imaging.drawing import described

                output.say(f"Picture {name}: {', '.join(described(face.attributes))}")
    raise typer.Exit(0 if found.match else 1)


def _report(api: Api, paths: list[Path], draw: Path | None, as_json: bool, options: dict[str, Any]) -> None:
    from facewire.imaging import drawing, outputs

    files, searched, failed = folders.pictures(paths), "collection" in options, False
    if draw:  # A folder may hold an earlier run's drawings, which are not photos to draw on.
        earlier = {file for file in files if file.name.endswith(_DRAWN) and outputs.is_ours(file)} - set(
            paths
        )
        files = [file for file in files if file not in earlier] or files
    targets = _targets(files, draw) if draw else []
    for result in output.progress(api.stream(files, **options), len(files), "Looking"):
        file = files[result.index]
        result.error = result.error and _with_video_advice(result.error, file)
        failed |= result.error is not None
        if as_json:
            output.record({"path": file, "faces": result.faces, "error": result.error})
        elif result.error:
            output.complain(result.error, file)
        else:
            for line in [_line(face, drawing.caption(face, searched)) for face in result.faces] or [
                "no face"
            ]:
                output.say(f"{file}: {line}")
        if draw and not result.error:
            try:
                drawing.draw(file, result.faces, targets[result.index], searched)
            except (FacewireError, OSError) as error:
                output.complain(error, file)
                failed = True
    raise typer.Exit(output.FAILED if failed else 0)


def _with_video_advice(error: FacewireError, file: Path) -> FacewireError:
    if error.reason in PICTURE_REASONS and file.suffix.lower() in _VIDEO_SUFFIXES and file.is_file():
        return FacewireError(error.reason, "This is a video, not a picture. Use `facewire watch` for videos.")
    return error


def _line(face: Face, caption: str) -> str:
    score = f" (score {face.candidates[0].score:.2f})" if face.person and face.candidates else ""
    place = f"{face.box.x},{face.box.y}, {face.box.width}×{face.box.height}"
    return f"{caption or 'face'}{score} at {place}" + (f" ({_issues(face)})" if face.quality_issues else "")


def _issues(face: Face) -> str:
    return ", ".join("in profile" if issue == "profile" else issue for issue in face.quality_issues)


def _targets(files: list[Path], draw: Path) -> list[Path]:
    """Where each annotated picture goes: in the same layout as its source, and over nobody's file."""
    from facewire.imaging import outputs

    sources = [Path(os.path.normpath(file.absolute())) for file in files]
    if draw.suffix.lower() in (".jpg", ".jpeg", ".png") and not draw.is_dir():
        if len(files) > 1:
            raise FacewireError(Reason.INVALID_ARGUMENT, "For several pictures, --draw takes a folder.")
        targets = [draw]
    elif draw.is_file():
        raise FacewireError(Reason.INVALID_ARGUMENT, "--draw takes a folder, or a .jpg or .png file.")
    else:
        root = os.path.commonpath([source.parent for source in sources])
        targets = [draw / f"{source.relative_to(root)}{_DRAWN}" for source in sources]
    if any_shared(targets, files):
        raise FacewireError(Reason.INVALID_ARGUMENT, "--draw would overwrite a picture that is being read.")
    for target in targets:
        outputs.target(target)
    return targets
