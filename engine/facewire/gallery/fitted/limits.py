"""The sizes of collection that a fitted recognizer takes, and the errors for the others."""

from collections.abc import Mapping

from facewire.errors import FacewireError, Reason
from facewire.plugin import FittedRecognizer

_FEWEST_PEOPLE = 3  # Two people give one difference between people, and nothing about its spread.


def check_room(recognizer: FittedRecognizer, people: int, faces: int) -> None:
    if people > recognizer.most_people or faces > recognizer.most_faces:
        raise FacewireError(
            Reason.COLLECTION_FULL,
            f"The recognizer {recognizer.name!r} takes at most {recognizer.most_people} people and "
            f"{recognizer.most_faces} faces in a collection. Forget some, or use the default recognizer.",
            most_people=str(recognizer.most_people),
            most_faces=str(recognizer.most_faces),
        )


def check_search(recognizer: FittedRecognizer, faces: Mapping[str, int]) -> None:
    """`faces` is the number that each person has."""
    check_room(recognizer, len(faces), sum(faces.values()))
    people, each = max(recognizer.fewest_people + 1, _FEWEST_PEOPLE), recognizer.fewest_faces
    short = [name for name, count in faces.items() if count < each]
    named: dict[str, str] = {}
    if len(faces) < people:
        lack = f"at least {people} people, and the collection has {len(faces)}"
    elif short:
        others = f" and {len(short) - 1} more" if short[1:] else ""
        lack = f"at least {each} faces of each person, and there are fewer of {short[0]!r}{others}"
        named = {"person": short[0]}
    else:
        return
    raise FacewireError(
        Reason.TOO_FEW_FACES,
        f"To search, the recognizer {recognizer.name!r} needs {lack}. Enrol more first.",
        fewest_people=str(people),
        fewest_faces=str(each),
        **named,
    )
