"""`visits`."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from facewire.cli import times
from facewire.cli.upkeep import as_enrolled
from facewire.common import files
from facewire.errors import FacewireError, Reason
from facewire.terminal import output
from facewire.terminal.options import CollectionName, Json, Models, Server, Store, connect

if TYPE_CHECKING:
    from facewire.api import Api

_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png")


def _option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help)


def visits(
    collection: CollectionName,
    person: Annotated[str | None, _option("--person", "NAME", "Only this person's.")] = None,
    unknown: Annotated[bool, _option("--unknown", None, "Only strangers'.")] = False,
    source: Annotated[str | None, _option("--source", "NAME", "Only this camera's or file's.")] = None,
    since: Annotated[
        str | None,
        _option("--since", "TIME", "Only arrivals from then: 2027-01-04, 2027-01-04T08:30, yesterday or 2h."),
    ] = None,
    until: Annotated[str | None, _option("--until", "TIME", "Only arrivals before then.")] = None,
    like: Annotated[Path | None, _option("--like", "PICTURE", "Only those of this picture's face.")] = None,
    visit: Annotated[str | None, _option("--visit", "ID", "Only this one.")] = None,
    visitor: Annotated[str | None, _option("--visitor", "ID", "Only this returning stranger's.")] = None,
    daily: Annotated[
        bool, _option("--daily", None, "Show when each person was first and last seen on each day.")
    ] = False,
    as_csv: Annotated[bool, _option("--csv", None, "Print CSV, for a spreadsheet.")] = False,
    as_json: Json = False,
    timezone: Annotated[
        str | None, _option("--timezone", "ZONE", "Such as Europe/Paris. Default: this machine's.")
    ] = None,
    save: Annotated[
        Path | None, _option("--save", "PATH", "Save their faces in a folder; for one visit, also a file.")
    ] = None,
    name: Annotated[
        str | None, _option("--name", "NAME", "Enrol the face of --visit, and name all its visitor's visits.")
    ] = None,
    unname: Annotated[bool, _option("--unname", None, "Take the name off --visit.")] = False,
    forget: Annotated[bool, _option("--forget", None, "Erase the visits that the filters choose.")] = False,
    server: Server = None,
    store: Store = None,
    models: Models = None,
) -> None:
    """List recorded visits, save their faces, name them or erase them."""
    zone = times.zone(timezone)
    start, end = times.moment(since, zone), times.moment(until, zone)
    filters: dict[str, object] = {
        "person": person,
        "unknown": unknown or None,
        "source": source,
        "since": start,
    }
    filters |= {"until": end, "like": like, "visit": visit, "visitor": visitor}
    chosen: dict[str, Any] = {key: value for key, value in filters.items() if value is not None}
    if sum([daily or as_csv, save is not None, name is not None, unname, forget]) > 1 or (as_csv and as_json):
        raise typer.BadParameter("Choose one format, or one of --save, --name, --unname and --forget.")
    if (unname or name is not None) and chosen.keys() != {"visit"}:
        raise typer.BadParameter("--name and --unname take --visit ID, and no other filter.")
    if forget and not chosen:
        raise typer.BadParameter("Say which visits to erase, with --visit, --visitor or another filter.")
    with connect(server, store, models) as api:
        if person is not None:
            chosen["person"] = as_enrolled(api, collection, person)
        if visit is not None and (unname or name is not None):
            named = None if name is None else as_enrolled(api, collection, name)
            api.name_visit(collection, visit, named)
            sentence = f"The visitor is now {named or 'a stranger'}."
            output.report({"visit": visit, "person": named}, sentence, as_json)
        elif forget:
            erased = _forget(api, collection, chosen)
            output.report({"erased": erased}, f"Visits erased: {erased}.", as_json)
        elif save is not None:
            alone = chosen.keys() == {"visit"}
            ids = [chosen["visit"]] if alone else [each.id for each in api.visits(collection, **chosen)]
            _save(api, collection, ids, save, like, as_json)
        else:
            from facewire.cli import visit_reports

            show = visit_reports.show_days if daily else visit_reports.show_visits
            show(api.visits(collection, **chosen), zone, "csv" if as_csv else "json" if as_json else "table")


def _forget(api: Api, collection: str, chosen: dict[str, Any]) -> int:
    if chosen.keys() <= {"visit", "visitor", "until"}:
        visit, visitor, before = map(chosen.get, ("visit", "visitor", "until"))
        return api.forget_visits(collection, visit=visit, visitor=visitor, before=before)
    found = api.visits(collection, **chosen)
    erased = 0
    for each in output.progress(found, len(found), "Erasing"):
        try:
            erased += api.forget_visits(collection, visit=each.id)
        except FacewireError as error:
            if error.reason != Reason.NOT_FOUND:  # One that has expired meanwhile is gone already.
                raise
    return erased


def _save(
    api: Api, collection: str, ids: Sequence[str], path: Path, like: Path | None, as_json: bool
) -> None:
    import PIL.Image

    from facewire.imaging import outputs

    one_file = path.suffix.lower() in _PICTURE_SUFFIXES and not path.is_dir()
    if one_file and len(ids) != 1:
        raise typer.BadParameter(f"A file takes one visit, and the filters choose {len(ids)}. Give a folder.")
    paths = [path] if one_file else [path / f"{quote(id, safe='')}.jpg" for id in ids]
    if like and files.any_shared([*map(outputs.target, paths)], [like]):
        raise typer.BadParameter("--save would replace the picture of --like.")
    for id, each in output.progress(zip(ids, paths, strict=True), len(ids), "Saving"):
        outputs.save(PIL.Image.open(io.BytesIO(api.visit_image(collection, id))), each)
        if as_json:
            output.record({"visit": id, "path": each})
    if not as_json:
        output.say(f"Pictures saved to {path}: {len(ids)}.")
