"""Searching people by name, and many faces' pictures in one call."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from operator import attrgetter

from facewire import settings
from facewire.common import checks
from facewire.engine import Engine
from facewire.errors import PICTURE_REASONS, FacewireError, Reason
from facewire.imaging.inputs import to_payload
from facewire.server import paging
from facewire.server.http.console import pictures
from facewire.types import Image, Person


def search_people(
    engine: Engine, collection: str, text: str = "", page_size: int = 0, page_token: str = ""
) -> paging.Page[Person]:
    """Those whose name and labels hold every word of `text`, whatever the case and accents."""
    words = _folded(text).split()

    def matching(after: str, limit: int) -> Iterator[Person]:
        while batch := engine.people_after(collection, after, settings.MAX_PAGE_SIZE if words else limit):
            after = batch[-1].name
            for person in batch:
                about = _folded(" ".join([person.name, *person.labels.values()]))
                if all(word in about for word in words):
                    yield person

    def listing(after: str, limit: int) -> list[Person]:
        return list(islice(matching(after, limit), limit))

    return paging.page(listing, attrgetter("name"), page_size, page_token)


def person(engine: Engine, collection: str, name: str) -> Person:
    return engine.store.person(*checks.collection_and_person(collection, name))


def thumbnails(
    engine: Engine,
    collection: str,
    people: Sequence[str] = (),
    faces: Sequence[str] = (),
    visits: Sequence[str] = (),
) -> dict[str, list[str | None]]:
    """JPEGs in base64, in the order asked. A person's is their first face. None for what is gone."""
    if len(people) + len(faces) + len(visits) > settings.MAX_NAMES:
        raise checks.invalid(f"Ask for at most {settings.MAX_NAMES} thumbnails at once.")

    def first_face(name: str) -> bytes:
        first = engine.faces_after(collection, name, "", 1)
        return engine.face_image(collection, first[0].id) if first else b""

    return {
        "people": [_thumbnail(first_face, name) for name in people],
        "faces": [_thumbnail(partial(engine.face_image, collection), face) for face in faces],
        "visits": [_thumbnail(partial(engine.visit_image, collection), visit) for visit in visits],
    }


def preview(engine: Engine, image: Image) -> pictures.Preview:
    """For a file that a browser cannot show, or might turn otherwise than the engine does."""
    return pictures.preview(to_payload(image))


def _thumbnail(read: Callable[[str], bytes], which: str) -> str | None:
    try:
        return pictures.preview(read(which), pictures.THUMBNAIL_SIDE).jpeg
    except FacewireError as error:
        if error.reason not in (Reason.NOT_FOUND, *PICTURE_REASONS):
            raise
        return None


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
