"""`cluster`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facewire.terminal import output
from facewire.terminal.options import Json, Models, Pictures, Server, Store, connect

if TYPE_CHECKING:
    from facewire.archive.sorting import SortedFace


def cluster(
    paths: Pictures,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            file_okay=False,
            help="For a folder of crops a group, and a contact sheet. A later run analyses only new photos.",
        ),
    ] = None,
    collection: Annotated[
        str | None, typer.Option(metavar="NAME", help="Name the groups that match someone in it.")
    ] = None,
    as_json: Json = False,
    server: Server = None,
    store: Store = None,
    models: Models = None,
) -> None:
    """Group the faces in unlabelled photos by person."""
    from facewire.archive import sorting

    photos, skipped = sorting.photos_in(paths, out), set()

    def skip(error: Exception, photo: Path) -> None:
        output.complain(error, photo)
        skipped.add(photo)

    with connect(server, store, models) as api:
        found = sorting.sort(api, photos, out, collection, skip)
    if as_json:
        output.table(found.faces, as_json)
    else:
        groups = _groups(found.faces)
        output.table(groups, as_json)
        alone = sum(face.group is None for face in found.faces)
        output.say(
            f"Photos {len(photos)} (analysed {found.analysed}, skipped {len(skipped)}), "
            f"faces {len(found.faces)}, groups {len(groups)}, faces in no group {alone}."
        )
    raise typer.Exit(output.FAILED if skipped else 0)


def _groups(faces: list[SortedFace]) -> list[dict[str, object]]:
    """A row for each, the largest first."""
    members = defaultdict(list)
    for face in faces:
        if face.group is not None:
            members[face.group].append(face)
    return [
        {
            "group": group,
            "faces": len(own),
            "person": next((face.person for face in own if face.person), None),
            "first_photo": own[0].path,
        }
        for group, own in sorted(members.items(), key=lambda item: (-len(item[1]), item[0]))
    ]
