"""The API's operations: the key that each needs, and whether it changes the gallery."""

from dataclasses import dataclass
from enum import IntEnum


class Key(IntEnum):
    """Each allows all that those before it do."""

    NONE = 0
    RECOGNITION = 1
    FULL = 2


@dataclass(frozen=True)
class Operation:
    """`name` is the `method` in logs and metrics, whatever the transport."""

    name: str
    key: Key = Key.FULL
    writes: bool = True


# No listing takes the recognition key: whoever steals a camera's key must not learn who is enrolled.
OPERATIONS = {
    operation.name: operation
    for operation in (
        Operation("Analyze", Key.RECOGNITION, writes=False),
        Operation("StreamAnalyze", Key.RECOGNITION, writes=False),
        Operation("Verify", Key.RECOGNITION, writes=False),
        Operation("ListPlugins", Key.RECOGNITION, writes=False),
        Operation("GetCalibration", Key.FULL, writes=False),
        Operation("ListCollections", Key.FULL, writes=False),
        Operation("ListPeople", Key.FULL, writes=False),
        Operation("ListFaces", Key.FULL, writes=False),
        Operation("GetFaceImage", Key.FULL, writes=False),
        Operation("Audit", Key.FULL, writes=False),
        Operation("ListVisits", Key.FULL, writes=False),
        Operation("GetVisitImage", Key.FULL, writes=False),
        Operation("StreamEvents", Key.FULL, writes=False),
        Operation("CreateCollection", Key.FULL, writes=True),
        Operation("DeleteCollection", Key.FULL, writes=True),
        Operation("Enroll", Key.FULL, writes=True),
        Operation("SetLabels", Key.FULL, writes=True),
        Operation("Forget", Key.FULL, writes=True),
        Operation("Rename", Key.FULL, writes=True),
        Operation("MoveFace", Key.FULL, writes=True),
        Operation("NameVisit", Key.FULL, writes=True),
        Operation("ForgetVisits", Key.FULL, writes=True),
    )
}


def named(name: str) -> Operation:
    """One that is not in the table needs the full key, and counts as a write."""
    return OPERATIONS.get(name) or Operation(name)
