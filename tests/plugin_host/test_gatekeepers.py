"""An analyzer that refuses faces: in pictures, tracks and visits."""

import json
import shutil

import cv2
import numpy as np
import pytest

from facewire import Engine, Frame
from support import ROOT, fails, installed
from support.plugins.lamp import COLOURS, FAULTS
from support.synthetic_video import head, scene
from support.visits import DAY

LAMP = {"plugins": ["lamp"]}
COLLINS, HOPPER = ("collins", 200, 160), ("hopper", 200, 160)


def lit(colour, *placed):
    frame = scene(*placed)
    frame[:8, :8] = COLOURS[colour]
    return frame


GREEN, RED, BLUE, BROKEN = (lit(colour, COLLINS) for colour in COLOURS)


@pytest.fixture(scope="module")
def engine(models, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    shutil.copy(ROOT / "tests/support/plugins/lamp.py", site)
    with installed(site, "lamp", {"lamp": "lamp"}), Engine(":memory:") as engine:
        yield engine


@pytest.fixture
def staff(engine):
    engine.create_collection("staff")
    engine.enroll("staff", "collins", GREEN)
    yield "staff"
    engine.delete_collection("staff")


def watched(engine, frames, **options):
    return list(engine.stream(frames, **{"collection": "staff", "video": True, **LAMP, **options}))


def names(results):
    return [result.faces[0].person if result.faces else "-" for result in results]


def recorded(engine, frames):
    timed = [Frame(frame, DAY + i / 10) for i, frame in enumerate(frames)]
    results = watched(engine, timed, record=True, final_result=True)
    visits = sorted(engine.visits("staff"), key=lambda visit: visit.arrived)
    return results, visits, [(visit.person, visit.attributes["lamp"].label) for visit in visits]


@pytest.mark.parametrize("picture", [RED, BLUE])
def test_nothing_tells_whose_a_refused_face_is(engine, staff, picture):
    (face,) = engine.analyze(picture, collection=staff, **LAMP)
    assert (face.person, face.candidates, face.threshold) == (None, [], None)
    assert engine.analyze(picture, collection=staff)[0].person == "collins"
    assert engine.analyze(GREEN, collection=staff, **LAMP)[0].person == "collins"


def test_a_refused_face_does_not_take_the_name_from_one_that_passes(engine, staff):
    both = lit("green", (cv2.blur(head("collins"), (3, 3)), 120, 160), ("collins", 400, 160))
    faces = sorted(engine.analyze(both, collection=staff, **LAMP), key=lambda face: face.box.x)
    assert [face.person for face in faces] == ["collins", None]


def test_verify_judges_only_the_second_picture(engine):
    passed, refused = engine.verify(BROKEN, GREEN, **LAMP), engine.verify(GREEN, RED, **LAMP)
    assert passed.match
    assert passed.face_a.attributes == {}
    assert not refused.match
    assert refused.score > refused.threshold
    assert refused.face_b.attributes["lamp"].label == "red"


def test_verify_judges_the_face_that_it_compares(engine):
    both = lit("green", ("collins", 220, 160), (head("collins", 140), 400, 160))
    found = engine.verify(GREEN, both, **LAMP)
    assert (found.match, found.face_b.box.x > 300) == (False, True)
    assert engine.verify(GREEN, both, box_b=(180, 120, 80, 80), **LAMP).match


def test_a_refused_enrolment_changes_nothing(engine, staff):
    before = engine.faces(staff, "collins")
    with fails("LOW_QUALITY", "It is red") as caught:
        engine.enroll(staff, "collins", lit("red", HOPPER), replace=True, **LAMP)
    assert caught.value.metadata == {"plugin": "lamp"}
    assert engine.faces(staff, "collins") == before
    assert engine.enroll(staff, "hopper", lit("green", HOPPER), **LAMP)


def test_every_frame_is_judged_though_the_face_does_not_change(engine, staff):
    results = watched(engine, [GREEN] * 5 + [RED] + [GREEN] * 4)
    assert names(results) == [None] * 2 + ["collins"] * 3 + [None] * 3 + ["collins"] * 2
    assert {result.faces[0].track_id for result in results} == {1}
    assert [result.faces[0].attributes["lamp"].value for result in results[:5]] == [1, 2, 3, 3, 3]
    assert all(result.faces[0].candidates == [] for result in results[5:8])


@pytest.mark.parametrize(
    "after",
    [
        pytest.param([lit("green")] + [GREEN] * 6, id="hidden"),
        pytest.param([lit("green", ("collins", 80, 160))] * 6, id="elsewhere"),
        pytest.param([lit("green", HOPPER)] * 6, id="somebody else"),
        pytest.param([Frame(GREEN, 60 + i / 10) for i in range(6)], id="after a pause"),
    ],
)
def test_evidence_begins_anew_after_a_break(engine, staff, after):
    results = watched(engine, [Frame(GREEN, i / 10) for i in range(4)] + after)
    labels = [face.attributes["lamp"].label for result in results[3:] for face in result.faces]
    assert labels[:4] == ["green", "blue", "blue", "green"]


def test_a_track_that_passes_is_known_only_by_views_that_passed(engine, staff):
    shaded = lit("green", ((head("collins") * np.linspace(0.7, 1, 110)[:, None]).astype(np.uint8), 200, 160))
    results = watched(engine, [RED] * 3 + [shaded] * 3, embeddings=True)
    first, *_, before, admitted = (result.faces[0] for result in results)
    assert (first.track_id, before.person, admitted.person) == (admitted.track_id, None, "collins")
    alone = watched(engine, [RED] * 3 + [GREEN] * 3, embeddings=True)[-1].faces[0]
    assert admitted.candidates[0].score < alone.candidates[0].score
    assert not np.array_equal(admitted.embedding, before.embedding)


def test_a_gatekeeper_that_fails_passes_nobody(engine, staff):
    for call in (
        lambda: engine.analyze(BROKEN, collection=staff, **LAMP),
        lambda: engine.verify(GREEN, BROKEN, **LAMP),
        lambda: engine.enroll(staff, "other", BROKEN, **LAMP),
        lambda: engine.analyze(RED, collection=staff, plugins=["lamp", "shadow"]),
    ):
        with fails("PLUGIN_FAILED"):
            call()
    results = watched(engine, [GREEN] * 3 + [BROKEN, RED])
    assert names(results)[2:] == ["collins", "-", None]
    assert results[3].error.reason == "PLUGIN_FAILED"


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_answer_fails_the_frame(engine, staff, fault):
    results = watched(engine, [GREEN] * 4, plugins=[fault])
    assert [(result.error.reason, result.faces) for result in results] == [("PLUGIN_FAILED", [])] * 4


def test_a_refused_visit_is_recorded_without_a_name(engine, staff):
    results, _, visits = recorded(engine, [RED] * 20 + [BLUE] * 2)
    assert visits == [(None, "red")]
    assert "collins" not in json.dumps([result.to_dict() for result in results])


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        pytest.param([BLUE] * 20 + [GREEN] * 5, [("collins", "green")], id="judged late"),
        pytest.param([GREEN] * 5 + [RED] * 2 + [GREEN] * 5, [("collins", "green")], id="a flicker"),
        pytest.param([GREEN] * 5 + [RED] * 10, [("collins", "green"), (None, "red")], id="swapped in"),
        pytest.param([RED] * 20 + [GREEN] * 5, [(None, "red"), ("collins", "green")], id="swapped out"),
        pytest.param(
            [RED] * 20 + [lit("red")] * 12 + [GREEN] * 8,
            [(None, "red"), ("collins", "green")],
            id="its owner comes next",
        ),
        pytest.param(
            [lit("green", HOPPER)] * 20 + [lit("red", HOPPER)] * 20,
            [(None, "green"), (None, "red")],
            id="a stranger",
        ),
    ],
)
def test_a_person_and_a_refused_face_never_share_a_visit(engine, staff, frames, expected):
    assert recorded(engine, frames)[2] == expected


def test_a_named_visit_keeps_no_picture_from_a_refused_frame(engine, staff):
    grey = cv2.cvtColor(cv2.cvtColor(scene(COLLINS), cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    grey[:8, :8] = COLOURS["red"]
    blurred = lit("green", (cv2.blur(head("collins"), (3, 3)), 200, 160))
    _, (visit,), _ = recorded(engine, [grey] * 4 + [blurred] * 6)
    picture = cv2.imdecode(np.frombuffer(engine.visit_image(staff, visit.id), np.uint8), cv2.IMREAD_COLOR)
    assert np.ptp(picture, axis=2).mean() > 10
