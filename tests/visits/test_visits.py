"""Visits through `Engine`, `Client` and HTTP alike."""

import json
import threading
import time
import uuid
from datetime import UTC, datetime
from itertools import islice

import pytest

import facewire
from facewire import Frame, settings, testing
from support import BLANK, COLLINS, HOPPER, fails
from support.http_client import HttpClient
from support.synthetic_video import scene, stepped
from support.visits import DAY, frames, names, record


@pytest.fixture(scope="module")
def recording_server(models):
    keys = {"FACEWIRE_API_KEY": "full", "FACEWIRE_RECOGNITION_KEY": "camera"}
    with testing.server("--record", http=True, env=keys) as server:
        yield server


@pytest.fixture(scope="module")
def recording_client(recording_server):
    with facewire.Client(recording_server.address, "full") as client:
        yield client


@pytest.fixture(scope="module")
def recording_http(recording_server):
    with HttpClient(recording_server.url, "full") as client:
        yield client


@pytest.fixture(params=["engine", "recording_client", "recording_http"])
def site(request):
    """An engine or a client, and a collection that holds Eileen."""
    api = request.getfixturevalue(request.param)
    name = api.create_collection(uuid.uuid4().hex).name
    api.enroll(name, "Eileen", COLLINS)
    api.set_labels(name, "Eileen", {"role": "pilot"})
    return api, name


@pytest.mark.parametrize("live", [False, True])
def test_every_video_has_visits_and_none_is_stored_unasked(site, live):
    api, c = site
    with api.events(c) as events:
        options = {"video": True, "live": live, "source": "door", "final_result": True}
        *results, last = api.stream(frames("collins", 5), collection=c, **options)
        arrived, left = [event for result in (*results, last) for event in result.events]
        assert [(e.kind, e.visit) for e in islice(events, 2)] == [(e.kind, e.visit) for e in (arrived, left)]
    assert (last.final, last.index, last.faces, results[-1].index) == (True, 4, [], 3)
    assert (arrived.kind, arrived.labels, arrived.box) == (
        "arrived",
        {"role": "pilot"},
        results[0].faces[0].box,
    )
    assert (left.kind, left.cause, left.number, results[-1].faces[0].visit) == ("left", "ended", 1, 1)
    assert (left.visit.person, left.visit.source, left.visit.ongoing) == ("Eileen", "door", False)
    assert [left.visit.arrived.timestamp(), left.visit.left.timestamp()] == [DAY + 5, DAY + 5.3]
    assert json.loads(json.dumps(last.to_dict()))["events"][0]["visit"]["person"] == "Eileen"
    assert api.visits(c) == []


def test_a_stream_has_one_result_a_frame_and_its_visits_can_then_be_read(site):
    api, c = site
    clip, before = [scene(("hopper", 240, 160))] * 5 + [scene()] * 3, time.time()
    assert len(list(api.stream(clip, collection=c, record=True, plugins=["age"]))) == 8
    (visit,) = api.visits(c)
    assert before <= visit.arrived.timestamp() <= visit.left.timestamp() <= time.time()
    assert (visit.source, visit.person, visit.score, visit.ongoing) == ("stream", None, None, False)
    assert visit.attributes["age"].value > 0
    assert api.verify(api.visit_image(c, visit.id), HOPPER)


def test_a_pause_in_the_frames_ends_a_visit(site):
    api, c = site
    list(api.stream(frames("collins", 0) + frames("collins", 3600), collection=c, record=True))
    assert [visit.arrived.timestamp() - DAY for visit in api.visits(c)] == [0, 3600]


def test_visits_are_filtered_and_paged_and_a_stranger_is_known_again(site, monkeypatch):
    api, c = site
    late, early = record(api, c, "hopper", 200, "yard", x=150), record(api, c, "hopper", 0)
    known = record(api, c, "collins", 100)
    assert early.visitor
    assert (late.visitor, known.visitor) == (early.visitor, None)
    assert known.score > 0
    monkeypatch.setattr(settings, "MAX_PAGE_SIZE", 1)
    for wanted, visits in [
        ({}, [early, known, late]),
        ({"person": "Eileen"}, [known]),
        ({"person": "nobody"}, []),
        ({"unknown": True}, [early, late]),
        ({"source": "yard"}, [late]),
        ({"since": known.arrived}, [known, late]),
        ({"since": DAY + 1, "until": late.arrived}, [known]),
        ({"until": datetime.fromtimestamp(DAY + 1)}, [early]),
        ({"like": HOPPER}, [early, late]),
        ({"like": HOPPER, "source": "door"}, [early]),
        ({"like": COLLINS}, [known]),
        ({"visit": late.id}, [late]),
        ({"visit": late.id, "source": "door"}, []),
        ({"visit": "absent"}, []),
        ({"visitor": early.visitor}, [early, late]),
        ({"visitor": early.visitor, "since": known.arrived}, [late]),
        ({"visitor": early.visitor, "person": "Eileen"}, []),
        ({"visitor": early.visitor, "visit": known.id}, []),
        ({"visitor": "absent"}, []),
        ({"like": HOPPER, "visitor": early.visitor, "visit": late.id}, [late]),
    ]:
        assert api.visits(c, **wanted) == visits, wanted
        assert api.visits(c, **wanted, newest_first=True) == visits[::-1], wanted


def test_a_name_is_given_corrected_and_taken_off(site):
    api, c = site
    first, _ = record(api, c, "hopper", 0), record(api, c, "hopper", 100)
    api.name_visit(c, first.id, "Eileen")
    assert (names(api, c), api.people(c)[0].faces) == (["Eileen"] * 2, 2)
    api.name_visit(c, first.id, "Grase")
    third = record(api, c, "hopper", 200)
    assert (third.person, [person.faces for person in api.people(c)]) == ("Grase", [1, 1])
    api.name_visit(c, first.id, "Grace")
    assert (names(api, c), [person.name for person in api.people(c)]) == (["Grace"] * 3, ["Eileen", "Grace"])
    api.name_visit(c, first.id, None)
    assert record(api, c, "hopper", 300).person is None
    assert {(visit.person, visit.visitor) for visit in api.visits(c)} == {(None, first.visitor)}
    assert facewire.Collection(c, "age-invariant", 1, 1) in api.collections()


def test_taking_a_name_off_a_recognised_visit_leaves_the_others(site):
    api, c = site
    wrong, _ = record(api, c, "collins", 0), record(api, c, "collins", 100)
    api.name_visit(c, wrong.id, None)
    assert [(v.person, bool(v.visitor), bool(v.score)) for v in api.visits(c)] == [
        (None, True, False),
        ("Eileen", False, True),
    ]


def test_visits_and_their_events_follow_their_person(site):
    api, c = site
    with api.events(c) as events:
        start = events.cursor
    record(api, c, "collins", 0)
    api.rename(c, "Eileen", "Collins")
    with api.events(c, after=start) as events:  # An open subscription may be sent it before the change.
        assert names(api, c) == [next(events).visit.person] == ["Collins"]
    api.enroll(c, "Both", HOPPER)
    api.rename(c, "Collins", "Both", merge=True)
    assert names(api, c, person="Both") == ["Both"]
    for face in api.faces(c, "Both"):
        api.move_face(c, face.id, "Last")
    assert names(api, c) == ["Last"]
    api.delete_collection(c)
    api.create_collection(c)
    assert api.visits(c) == []


def test_events_resume_after_a_break_without_those_of_the_forgotten(site):
    api, c = site
    with api.events(c) as events:
        record(api, c, "hopper", 0)
        arrived = next(events)
    assert (arrived.kind, events.cursor, list(events)) == ("arrived", arrived.id, [])
    record(api, c, "collins", 100)
    list(api.stream(frames("collins", 200), collection=c, video=True))
    list(api.stream(frames("hopper", 300), collection=c, video=True, source="unrecorded"))
    api.forget(c, "Eileen")
    with api.events(c, after=arrived.id) as events:
        assert [(event.kind, event.visit.source) for event in islice(events, 3)] == [
            ("left", "door"),
            ("arrived", "unrecorded"),
            ("left", "unrecorded"),
        ]
    waiting = api.events(c, after=events.cursor)
    threading.Timer(0.3, waiting.close).start()
    assert list(waiting) == []


def test_a_visit_under_way_is_listed_and_stays_erased(site):
    api, c = site
    with api.events(c) as events, stepped(api, collection=c, record=True) as step:
        step(scene(("collins", 240, 160)))
        visit = next(events).visit
        assert (visit.ongoing, api.visits(c)) == (True, [visit])
        assert api.forget_visits(c, visit=visit.id) == 1
        step(scene(("collins", 240, 160)))
    record(api, c, "hopper", 0)
    assert names(api, c) == [None]


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda api, c: list(api.stream([BLANK], record=True)), "INVALID_ARGUMENT"),
        (lambda api, c: api.stream([BLANK], source=""), "INVALID_ARGUMENT"),
        (lambda api, c: api.stream([BLANK], linger=float("nan")), "INVALID_ARGUMENT"),
        (lambda api, c: api.visits(c, person="Eileen", unknown=True), "INVALID_ARGUMENT"),
        (lambda api, c: api.visits(c, since="yesterday"), "INVALID_ARGUMENT"),
        (lambda api, c: api.visits(c, like=BLANK), "NO_FACE"),
        (lambda api, c: api.visits("absent"), "NOT_FOUND"),
        (lambda api, c: api.events("absent"), "NOT_FOUND"),
        (lambda api, c: api.events(c, after="x"), "INVALID_ARGUMENT"),
        (lambda api, c: api.visit_image(c, "x"), "NOT_FOUND"),
        (lambda api, c: api.name_visit(c, "x", "Grace"), "NOT_FOUND"),
        (lambda api, c: api.name_visit(c, "x", None), "NOT_FOUND"),
        (lambda api, c: api.forget_visits(c), "INVALID_ARGUMENT"),
        (lambda api, c: api.forget_visits(c, visit="x"), "NOT_FOUND"),
        (lambda api, c: api.forget_visits(c, visitor="x"), "NOT_FOUND"),
    ],
)
def test_bad_requests(site, call, reason):
    with fails(reason):
        call(*site)


def test_a_recorded_frames_time_must_be_a_date(site):
    api, c = site
    picture = scene(("collins", 240, 160))
    clip = [Frame(picture, time) for time in (DAY * 1000, -1, float("nan"), DAY)]
    errors = [result.error and result.error.reason for result in api.stream(clip, collection=c, record=True)]
    assert errors == ["INVALID_ARGUMENT"] * 3 + [None]
    assert [visit.arrived for visit in api.visits(c)] == [datetime.fromtimestamp(DAY, UTC)]


def test_a_camera_key_may_record_and_nothing_else(recording_server, recording_client):
    c = recording_client.create_collection(uuid.uuid4().hex).name
    with facewire.Client(recording_server.address, "camera") as camera:
        visit = record(camera, c, "hopper", 0)
        assert visit.visitor is None
        assert recording_client.visits(c)[0].visitor
        for call, more in [
            (camera.visits, ()),
            (camera.events, ()),
            (camera.visit_image, (visit.id,)),
            (camera.name_visit, (visit.id, "Grace")),
            (lambda name: camera.forget_visits(name, visit=visit.id), ()),
        ]:
            with fails("PERMISSION_DENIED"):
                call(c, *more)


def test_a_server_records_only_if_its_operator_says_so(client):
    c = client.create_collection(uuid.uuid4().hex).name
    with fails("PERMISSION_DENIED", "--record"):
        record(client, c, "hopper", 0)
