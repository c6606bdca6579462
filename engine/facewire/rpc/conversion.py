"""Every conversion between facewire's types and protobuf: `to_*` makes a message, `from_*` reads one."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, cast

import numpy as np
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from facewire import settings, types
from facewire.common import checks
from facewire.errors import FacewireError, Reason
from facewire.v1 import gallery_pb2 as gallery
from facewire.v1 import image_pb2 as image
from facewire.v1 import recognition_pb2 as recognition
from facewire.v1 import visits_pb2 as visits

MAX_MESSAGE_BYTES = 2 * settings.MAX_IMAGE_BYTES + 2**20  # Verify carries two pictures.

_TO_FORMAT: dict[types.PixelFormat, image.PixelFormat.ValueType] = {
    "bgr": image.PIXEL_FORMAT_BGR,
    "rgb": image.PIXEL_FORMAT_RGB,
    "grey": image.PIXEL_FORMAT_GREY,
    "i420": image.PIXEL_FORMAT_I420,
}
_FROM_FORMAT = {number: name for name, number in _TO_FORMAT.items()}


def field(message: Message, name: str, default: Any = None) -> Any:
    """An optional field's value, or `default` if it is unset."""
    return getattr(message, name) if message.HasField(name) else default


def to_image(payload: types.Payload) -> Any:
    """An `Image` as a dictionary, which the enclosing message reads without copying the pixels twice."""
    if isinstance(payload, bytes):
        return {"encoded": payload}
    size = {"width": payload.width, "height": payload.height}
    return {"raw": {"data": payload.data, "format": _TO_FORMAT[payload.format], **size}}


def from_image(message: image.Image) -> types.Payload:
    if not message.HasField("raw"):
        return message.encoded
    raw = message.raw
    return types.RawImage(raw.data, raw.width, raw.height, _FROM_FORMAT.get(raw.format, ""))  # type: ignore[arg-type]


def to_options(options: types.Options) -> recognition.AnalyzeOptions:
    return recognition.AnalyzeOptions(**asdict(options))


def from_options(message: recognition.AnalyzeOptions) -> dict[str, Any]:
    """The keyword arguments of `analyze`."""
    return {
        "collection": field(message, "collection"),
        "plugins": message.plugins,
        "embeddings": message.embeddings,
        "aligned": message.aligned,
        "false_match_rate": field(message, "false_match_rate", settings.SEARCH_RATE),
        "max_candidates": field(message, "max_candidates", settings.CANDIDATES),
        "recognizer": field(message, "recognizer"),
        "min_confidence": field(message, "min_confidence"),
    }


def to_box(box: types.Box | None) -> recognition.Box | None:
    return box and recognition.Box(**box._asdict())


def from_box(message: Message, name: str) -> types.Box | None:
    box = field(message, name)
    return box and types.Box(box.x, box.y, box.width, box.height)


def _to_attributes(attributes: Mapping[str, types.Attribute]) -> dict[str, recognition.Attribute]:
    return {name: recognition.Attribute(**asdict(value)) for name, value in attributes.items()}


def _from_attributes(messages: Mapping[str, recognition.Attribute]) -> dict[str, types.Attribute]:
    return {
        name: types.Attribute(field(a, "label"), field(a, "confidence"), field(a, "value"), tuple(a.vector))
        for name, a in messages.items()
    }


def to_face(face: types.Face) -> recognition.Face:
    return recognition.Face(
        box=to_box(face.box),
        confidence=face.confidence,
        landmarks=[recognition.Point(x=x, y=y) for x, y in face.landmarks],
        person=face.person,
        candidates=[
            recognition.Candidate(person=c.person, labels=c.labels, score=c.score) for c in face.candidates
        ],
        track_id=face.track_id,
        attributes=_to_attributes(face.attributes),
        embedding=None if face.embedding is None else face.embedding.tolist(),
        model=face.model,
        quality=face.quality,
        quality_issues=face.quality_issues,
        threshold=face.threshold,
        visit=face.visit,
    )


def from_face(message: recognition.Face) -> types.Face:
    box = message.box
    return types.Face(
        box=types.Box(box.x, box.y, box.width, box.height),
        confidence=message.confidence,
        landmarks=tuple(types.Point(point.x, point.y) for point in message.landmarks),
        person=field(message, "person"),
        candidates=[types.Candidate(c.person, dict(c.labels), c.score) for c in message.candidates],
        track_id=field(message, "track_id"),
        attributes=_from_attributes(message.attributes),
        embedding=np.array(message.embedding[:], np.float32) if message.embedding else None,
        model=field(message, "model"),
        quality=field(message, "quality"),
        quality_issues=tuple(message.quality_issues),
        threshold=field(message, "threshold"),
        visit=field(message, "visit"),
    )


def to_result(result: types.FrameResult) -> recognition.StreamAnalyzeResponse:
    return recognition.StreamAnalyzeResponse(
        index=result.index,
        timestamp=result.timestamp,
        faces=map(to_face, result.faces),
        dropped=result.dropped,
        ended_tracks=result.ended_tracks,
        error=None if result.error is None else to_error(result.error),
        events=[*map(to_event, result.events)] if result.events else None,
        final=result.final,
    )


def from_result(message: recognition.StreamAnalyzeResponse) -> types.FrameResult:
    error = field(message, "error")
    return types.FrameResult(
        index=message.index,
        timestamp=field(message, "timestamp"),
        faces=[from_face(face) for face in message.faces],
        dropped=message.dropped,
        ended_tracks=list(message.ended_tracks),
        error=error and from_error(error.reason, error.message, dict(error.metadata)),
        events=[*map(from_event, message.events)],
        final=message.final,
    )


def to_error(error: FacewireError) -> recognition.FrameError:
    return recognition.FrameError(reason=error.reason, message=error.message, metadata=error.metadata)


def from_error(reason: str, message: str, metadata: dict[str, str]) -> FacewireError:
    """A newer server's unknown reason becomes INTERNAL."""
    return FacewireError(Reason.__members__.get(reason, Reason.INTERNAL), message, **metadata)


def to_verification(found: types.Verification) -> recognition.VerifyResponse:
    a, b = to_face(found.face_a), to_face(found.face_b)
    return recognition.VerifyResponse(
        match=found.match, score=found.score, threshold=found.threshold, face_a=a, face_b=b
    )


def from_verification(message: recognition.VerifyResponse) -> types.Verification:
    faces = from_face(message.face_a), from_face(message.face_b)
    return types.Verification(message.match, message.score, message.threshold, *faces)


def to_calibration(info: types.CalibrationInfo) -> recognition.GetCalibrationResponse:
    cohort = [recognition.Embedding(values=row) for row in info.cohort.tolist()]
    return recognition.GetCalibrationResponse(
        model=info.model, rates=info.rates, scores=info.scores, cohort=cohort
    )


def from_calibration(message: recognition.GetCalibrationResponse) -> types.CalibrationInfo:
    cohort = np.array([row.values[:] for row in message.cohort], np.float32)
    return types.CalibrationInfo(message.model, list(message.rates), list(message.scores), cohort)


def to_plugin(plugin: types.PluginInfo) -> recognition.Plugin:
    return recognition.Plugin(**asdict(plugin))


def from_plugin(message: recognition.Plugin) -> types.PluginInfo:
    kinds = {
        kind: tuple(getattr(message, kind)) for kind in ("recognizers", "analyzers", "restorers", "commands")
    }
    return types.PluginInfo(message.name, message.version, error=field(message, "error"), **kinds)


def to_collection(collection: types.Collection) -> gallery.Collection:
    return gallery.Collection(**asdict(collection))


def from_collection(message: gallery.Collection) -> types.Collection:
    return types.Collection(message.name, message.recognizer, message.people, message.faces)


def to_person(person: types.Person) -> gallery.Person:
    return gallery.Person(name=person.name, labels=person.labels, faces=person.faces)


def from_person(message: gallery.Person) -> types.Person:
    return types.Person(message.name, dict(message.labels), message.faces)


def to_enrolled(face: types.EnrolledFace) -> gallery.EnrolledFace:
    return gallery.EnrolledFace(**asdict(face))


def from_enrolled(message: gallery.EnrolledFace) -> types.EnrolledFace:
    return types.EnrolledFace(message.id, message.size, message.enrolled_at.ToDatetime(UTC))


def to_finding(finding: types.Finding) -> gallery.Finding:
    return gallery.Finding(
        kind=finding.kind, people=finding.people, face_id=finding.face, score=finding.score
    )


def from_finding(message: gallery.Finding) -> types.Finding:
    return types.Finding(message.kind, tuple(message.people), message.face_id, message.score)


def to_time(moment: datetime | None) -> Timestamp | None:
    if moment is None:
        return None
    message = Timestamp()
    message.FromDatetime(moment)
    return message


def from_time(message: Message, name: str) -> datetime | None:
    try:
        return getattr(message, name).ToDatetime(UTC) if message.HasField(name) else None
    except ValueError, OverflowError:
        raise checks.invalid(f"{name} is not a valid time.") from None


def from_visit_options(message: recognition.StreamConfig) -> dict[str, Any]:
    """Those keyword arguments of `stream`."""
    return {
        "source": field(message, "source"),
        "record": message.record,
        "linger": field(message, "linger", settings.LINGER_SECONDS),
        "final_result": message.final_result,
    }


def to_visit_filter(collection: str, wanted: types.VisitFilter) -> visits.ListVisitsRequest:
    return visits.ListVisitsRequest(
        collection=collection,
        person=wanted.person,
        unknown=wanted.unknown,
        source=wanted.source,
        since=to_time(wanted.since),
        until=to_time(wanted.until),
        like=None if wanted.like is None else to_image(wanted.like),
        visit_id=wanted.visit,
        visitor=wanted.visitor,
        newest_first=wanted.newest_first,
    )


def from_visit_filter(message: visits.ListVisitsRequest) -> dict[str, Any]:
    """The keyword arguments of `visits`."""
    return {
        "person": field(message, "person"),
        "unknown": message.unknown,
        "source": field(message, "source"),
        "since": from_time(message, "since"),
        "until": from_time(message, "until"),
        "like": from_image(message.like) if message.HasField("like") else None,
        "visit": field(message, "visit_id"),
        "visitor": field(message, "visitor"),
        "newest_first": message.newest_first,
    }


def to_visit(visit: types.Visit) -> recognition.Visit:
    return recognition.Visit(
        id=visit.id,
        source=visit.source,
        person=visit.person,
        visitor=visit.visitor,
        arrived=to_time(visit.arrived),
        left=to_time(visit.left),
        score=visit.score,
        attributes=_to_attributes(visit.attributes),
        ongoing=visit.ongoing,
    )


def from_visit(message: recognition.Visit) -> types.Visit:
    return types.Visit(
        id=message.id,
        source=message.source,
        person=field(message, "person"),
        visitor=field(message, "visitor"),
        arrived=message.arrived.ToDatetime(UTC),
        left=message.left.ToDatetime(UTC),
        score=field(message, "score"),
        attributes=_from_attributes(message.attributes),
        ongoing=message.ongoing,
    )


def to_event(event: types.Event) -> recognition.Event:
    return recognition.Event(
        kind=event.kind,
        time=to_time(event.time),
        visit=to_visit(event.visit),
        number=event.number,
        labels=event.labels,
        box=to_box(event.box),
        cause=event.cause,
        id=event.id,
    )


def from_event(message: recognition.Event) -> types.Event:
    box = message.box
    return types.Event(
        kind=cast(types.EventKind, message.kind),
        time=message.time.ToDatetime(UTC),
        visit=from_visit(message.visit),
        number=message.number,
        labels=dict(message.labels),
        box=types.Box(box.x, box.y, box.width, box.height),
        cause=field(message, "cause"),
        id=field(message, "id"),
    )
