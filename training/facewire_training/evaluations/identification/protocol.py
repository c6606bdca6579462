"""Enrols a split's photos and measures rank-1, TPIR and FPIR on its probes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from facewire import Face, FacewireError
from facewire.api import Api
from facewire.errors import PICTURE_REASONS
from facewire_training.evaluations.server import temporary_collection
from facewire_training.kit import reporting
from facewire_training.kit.splits import Split


@contextmanager
def collection_of(api: Api, recognizer: str | None, drawn: Split, aligned: bool) -> Iterator[str]:
    """The name of a temporary collection. A photo that is refused is not enrolled."""
    with temporary_collection(api, recognizer) as name:
        for photo in drawn.enrolled:
            try:
                api.enroll(name, photo.label, photo.path, aligned=aligned)
            except FacewireError as error:
                if error.reason not in PICTURE_REASONS:
                    raise
                reporting.complain(error, photo.path.name)
        yield name


def identification_rates(drawn: Split, faces: Sequence[Face | None]) -> dict[str, float]:
    """`faces` are those of the probes and then of the strangers. One that was not found counts as missed."""
    count = len(drawn.probes)
    probes = zip(drawn.probes, faces[:count], strict=True)
    known = [(photo.label, face) for photo, face in probes if face and face.candidates]
    counts = {
        "rank_1_%": sum(face.candidates[0].person == label for label, face in known),
        "named_rightly_%": sum(face.person == label for label, face in known),
        "named_wrongly_%": sum(face.person not in (label, None) for label, face in known),
    }
    found = {name: each / count for name, each in counts.items() if count}
    if drawn.strangers:
        found["strangers_named_%"] = sum(bool(f and f.person) for f in faces[count:]) / len(drawn.strangers)
    return found
