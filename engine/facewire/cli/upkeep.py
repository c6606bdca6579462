"""`audit`, and the commands that put a gallery right: `rename`, `label`, `move-face` and `face-image`."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from facewire import settings
from facewire.common import files
from facewire.errors import FacewireError, Reason
from facewire.imaging import folders
from facewire.terminal import output
from facewire.terminal.options import CollectionName, Json, Models, Server, Store, connect

if TYPE_CHECKING:
    from facewire.api import Api
    from facewire.types import Finding

PersonName = Annotated[str, typer.Argument(metavar="PERSON")]
_PNG = b"\x89PNG"


def audit(
    collection: CollectionName,
    as_json: Json = False,
    server: Server = None,
    store: Store = None,
    models: Models = None,
) -> None:
    """Look for one person under two names, wrong photos and poor ones."""
    with connect(server, store, models) as api:
        findings = api.audit(collection)
    if as_json:
        output.table(findings, as_json)
        return
    for finding in findings:
        output.say(_described(finding))
    output.say(f"Audited {collection}: findings {len(findings)}.")


def audit_enrolled(api: Api, collection: str, pictures: Mapping[str, Path]) -> None:
    """Print the findings among the faces that were enrolled from `pictures`, which is by face id.

    Each face costs a search, so their number is limited: a whole gallery would cost the square of its size.
    """
    most = settings.MAX_CHOSEN_FACES
    try:
        findings = api.audit(collection, faces=islice(pictures, most))
    except FacewireError as error:  # The enrolment has succeeded all the same.
        output.complain(error, "Enrolled, but not audited")
        return
    for finding in findings:
        output.say(f"{pictures[finding.face]}: {_described(finding)}")
    if len(pictures) > most:
        output.say(f"Only the first {most:,} faces were audited. `facewire audit` examines them all.")


def _described(finding: Finding) -> str:
    person, *others = finding.people
    if finding.kind == "duplicate":
        what = f"{person} and {others[0]} seem to be one person"
    elif finding.kind == "outlier":
        what = f"this does not look like {person}" + "".join(f", but like {other}" for other in others)
    else:
        what = f"this photo of {person} is too poor to match well"
    return f"{finding.kind}: {what} (face {finding.face}, score {finding.score:.2f})"


def rename(
    collection: CollectionName,
    person: PersonName,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")],
    merge: Annotated[
        bool, typer.Option("--merge", help="If the name is taken, give its owner this person's faces.")
    ] = False,
    as_json: Json = False,
    server: Server = None,
    store: Store = None,
) -> None:
    """Give a person another name, or merge two people."""
    with connect(server, store) as api:
        person, new_name = (as_enrolled(api, collection, name) for name in (person, new_name))
        api.rename(collection, person, new_name, merge=merge)
    done = {"collection": collection, "person": person, "new_name": new_name}
    output.report(done, f"{person} is now {new_name}.", as_json)


def label(
    collection: CollectionName,
    person: PersonName,
    labels: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...")] = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="A label to remove; may be repeated.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Remove all the other labels.")] = False,
    as_json: Json = False,
    server: Server = None,
    store: Store = None,
) -> None:
    """Set or remove a person's labels."""
    if not (labels or remove or replace) or not all("=" in each for each in labels or ()):
        raise typer.BadParameter("Give labels as KEY=VALUE, or --remove KEY. `facewire people` shows them.")
    changes: dict[str, str | None] = dict.fromkeys(remove if remove and not replace else ())
    changes |= {key: value for key, _, value in (each.partition("=") for each in labels or ())}
    with connect(server, store) as api:
        person = as_enrolled(api, collection, person)
        api.set_labels(collection, person, changes, merge=not replace)
    output.report(
        {"collection": collection, "person": person, "labels": changes}, f"Labelled {person}.", as_json
    )


def move_face(
    collection: CollectionName,
    face: Annotated[str, typer.Argument(metavar="FACE", help="An id that `audit` or `people` shows.")],
    person: PersonName,
    as_json: Json = False,
    server: Server = None,
    store: Store = None,
) -> None:
    """Give a face to another person, who is made if new."""
    with connect(server, store) as api:
        person = as_enrolled(api, collection, person)
        api.move_face(collection, face, person)
    output.report(
        {"collection": collection, "face": face, "person": person}, f"Moved {face} to {person}.", as_json
    )


def face_image(
    collection: CollectionName,
    faces: Annotated[
        list[str], typer.Argument(metavar="FACE...", help="Ids that `audit` or `people` shows.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="Where to write FACE.jpg or FACE.png.")
    ] = Path(),
    as_json: Json = False,
    server: Server = None,
    store: Store = None,
) -> None:
    """Save the pictures that are kept of faces."""
    with connect(server, store) as api:
        for face in faces:
            path = _save(api.face_image(collection, face), out, face)
            output.report({"collection": collection, "face": face, "path": path}, str(path), as_json)


def _save(image: bytes, folder: Path, face: str) -> Path:
    """An imported face's id may have any characters."""
    path = folder / f"{quote(face, safe='')}.{'png' if image.startswith(_PNG) else 'jpg'}"
    real = files.replaceable(path, lambda old: old.read_bytes() == image, "this face's picture")
    folder.mkdir(parents=True, exist_ok=True)
    with files.atomic_private_file(real) as file:
        file.write(image)
    return path


def as_enrolled(api: Api, collection: str, person: str) -> str:
    """`enroll` composes a name's accents, whereas a program's names are kept just as it gave them."""
    if person != folders.composed(person):
        try:
            api.faces(collection, person)
        except FacewireError as error:
            if error.reason != Reason.NOT_FOUND:
                raise
            return folders.composed(person)
    return person
