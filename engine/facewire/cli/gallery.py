"""`enroll`, `people` and `forget`."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from facewire import settings
from facewire.cli import boxes, upkeep
from facewire.common import checks
from facewire.errors import PICTURE_REASONS, FacewireError, Reason
from facewire.imaging import folders
from facewire.terminal import output
from facewire.terminal.options import (
    Aligned,
    CollectionName,
    Json,
    Models,
    Pictures,
    Plugins,
    Recognizer,
    Server,
    Store,
    connect,
)

_NO_PERSON = "in no person's subfolder. Give each person a subfolder, or name one person with --person NAME."


def enroll(
    collection: CollectionName,
    paths: Pictures,
    person: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose pictures they are. Without it, each subfolder is a person."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Make one picture the person's only face.")
    ] = False,
    box: Annotated[str | None, boxes.option("--box", "the one picture")] = None,
    plugins: Plugins = None,
    recognizer: Recognizer = None,
    aligned: Aligned = False,
    audit: Annotated[
        bool, typer.Option(help="Then look for duplicates, wrong photos and poor ones among these faces.")
    ] = True,
    as_json: Json = False,
    server: Server = None,
    store: Store = None,
    models: Models = None,
) -> None:
    """Add faces to a collection, which is made if it is new."""
    checks.name(collection, "collection")
    jobs, chosen = _jobs(paths, person), boxes.parse(box)
    if (replace or box) and len(jobs) > 1:
        raise typer.BadParameter(f"{'--replace' if replace else '--box'} takes one picture.")
    made = threading.Event()

    def attempt(job: tuple[str | None, Path]) -> str | FacewireError:
        name, path = job
        try:
            if name is None:
                raise checks.invalid(f"It is {_NO_PERSON}")
            if not made.is_set():  # Without a face to put in it, no collection is made, nor a store.
                if not api.analyze(path, aligned=aligned, plugins=plugins or ()):
                    raise FacewireError(Reason.NO_FACE, "No face was found.")
                api.create_collection(collection, recognizer=recognizer, exist_ok=True)
                made.set()
            return api.enroll(
                collection, name, path, aligned=aligned, replace=replace, plugins=plugins or (), box=chosen
            )
        except FacewireError as error:
            if error.reason not in (*PICTURE_REASONS, Reason.INVALID_ARGUMENT):
                raise
            return error

    enrolled: dict[str, Path] = {}
    names, refused = set(), 0
    with connect(server, store, models, create=True) as api, ThreadPoolExecutor(2 * settings.cores()) as pool:
        outcomes = zip(jobs, pool.map(attempt, jobs), strict=True)
        for (name, path), outcome in output.progress(outcomes, len(jobs), "Enrolling"):
            face, error = (outcome, None) if isinstance(outcome, str) else (None, outcome)
            if as_json:
                output.record({"path": path, "person": name, "face": face, "error": error})
            elif error and name is not None:
                output.complain(error, path)
            if face is None:
                refused += 1
            else:
                enrolled[face] = path
                names.add(name)
        if not as_json:
            if loose := [path for name, path in jobs if name is None]:
                output.complain(_loose(loose))
            counts = f"faces {len(enrolled)}, people {len(names)}"
            output.say(f"Enrolled in {collection}: {counts}, pictures refused {refused}.")
        if audit:
            with redirect_stdout(sys.stderr) if as_json else nullcontext():  # The records are one a picture.
                upkeep.audit_enrolled(api, collection, enrolled)
    raise typer.Exit(output.FAILED if refused else 0)


def _jobs(paths: list[Path], person: str | None) -> list[tuple[str | None, Path]]:
    """Each picture, after its person."""
    if person is not None:
        return [(checks.name(folders.composed(person), "person"), path) for path in folders.pictures(paths)]
    if any(path.is_file() for path in paths):
        raise typer.BadParameter("Say whose picture it is with --person NAME.")
    jobs = [job for folder in paths for job in folders.people(folder)]
    if all(name is None for name, _ in jobs):
        raise _loose([path for _, path in jobs])
    return jobs


def _loose(paths: list[Path]) -> FacewireError:
    which = f"{paths[0]} is" if len(paths) == 1 else f"{len(paths)} pictures, such as {paths[0]}, are"
    return checks.invalid(f"{which} {_NO_PERSON}")


def people(
    collection: Annotated[str | None, typer.Argument()] = None,
    person: Annotated[str | None, typer.Argument()] = None,
    as_json: Json = False,
    server: Server = None,
    store: Store = None,
) -> None:
    """List the collections, a collection's people, or a person's faces."""
    with connect(server, store) as api:
        if collection is None:
            output.table(api.collections(), as_json)
        elif person is None:
            output.table(api.people(collection), as_json)
        else:
            output.table(api.faces(collection, upkeep.as_enrolled(api, collection, person)), as_json)


def forget(
    collection: CollectionName,
    person: Annotated[str | None, typer.Argument()] = None,
    face: Annotated[str | None, typer.Option(metavar="ID", help="Erase only this face.")] = None,
    everyone: Annotated[bool, typer.Option("--everyone", help="Erase the whole collection.")] = False,
    as_json: Json = False,
    server: Server = None,
    store: Store = None,
    models: Models = None,
) -> None:
    """Erase a person, one of their faces, or a whole collection."""
    if everyone == (person is not None) or (everyone and face is not None):
        raise typer.BadParameter("Name a person, or give --everyone alone.")
    with connect(server, store, models) as api:
        if person is None:
            api.delete_collection(collection)
        else:
            person = upkeep.as_enrolled(api, collection, person)
            api.forget(collection, person, face=face)
    if as_json:
        output.record({"collection": collection, "person": person, "face": face})
    else:
        output.say(f"Erased {face or person or collection}.")
