import itertools

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from support import BLANK, COLLINS, HOPPER, bgr, opened, records
from support.synthetic_video import HEIGHT, WIDTH, at, head, scene, stepped


@pytest.fixture
def staff(api, collection):
    api.enroll(collection, "collins", COLLINS)
    api.enroll(collection, "hopper", HOPPER)
    return collection


@pytest.fixture
def only_collins(engine):
    name = engine.create_collection("only-collins").name
    engine.enroll(name, "collins", COLLINS)
    yield name
    engine.delete_collection(name)


def test_a_moving_face_keeps_its_track_its_name_and_its_attributes(api, staff):
    frames = [scene(("collins", 100 + 7 * i, 120 + 2 * i)) for i in range(40)]
    results = list(
        api.stream(frames, video=True, collection=staff, plugins=["age-invariant"], embeddings=True)
    )
    faces = [at(result, 100 + 7 * i, 120 + 2 * i) for i, result in enumerate(results)]
    assert {(face.track_id, face.person) for face in faces} == {(1, "collins")}
    assert np.ptp([face.attributes["age"].value for face in faces]) < 4
    (enrolled,) = api.analyze(COLLINS, embeddings=True)
    assert faces[-1].embedding @ enrolled.embedding == pytest.approx(faces[-1].candidates[0].score, abs=1e-5)
    assert len({face.embedding.tobytes() for face in faces}) <= 4


def test_a_track_outlasts_a_short_absence_and_ends_after_a_long_one(api):
    here, gone = scene(("hopper", 200, 150)), scene()
    results = list(api.stream([here] * 2 + [gone] * 4 + [here] * 3 + [gone] * 15 + [here] * 3, video=True))
    assert [face.track_id for i in (1, 8, 26) for face in results[i].faces] == [1, 1, 2]
    assert [(r.index, r.ended_tracks) for r in results if r.ended_tracks] == [(19, [1])]
    assert not any(result.faces for result in results[9:24])


def test_unrelated_pictures_have_no_tracks(api):
    assert [face.track_id for result in api.stream([COLLINS] * 2) for face in result.faces] == [None, None]


@pytest.mark.parametrize("speed", [4, 13])
@pytest.mark.parametrize("in_front", ["collins", "hopper"])
def test_names_stay_with_two_who_cross(engine, only_collins, in_front, speed):
    behind = "hopper" if in_front == "collins" else "collins"
    places = [{behind: x, in_front: WIDTH - x} for x in range(110, WIDTH - 110, speed)]
    frames = [scene(*((who, x, 160) for who, x in place.items())) for place in places]
    results = list(engine.stream(frames, video=True, collection=only_collins))
    owners = {}
    for place, result in zip(places, results, strict=True):
        for face in result.faces:
            who = in_front if face is at(result, place[in_front], 165) else behind
            assert face.person in (None, who)
            assert owners.setdefault(face.track_id, who) == who
    assert list(owners.values()).count(in_front) == 1
    assert at(results[-1], places[-1]["collins"], 165).person == "collins"


@pytest.mark.parametrize("seed", [0, 1], ids=["in the same scene", "at a cut"])
def test_one_who_takes_anothers_place_does_not_take_their_name(engine, only_collins, seed):
    frames = [scene(("collins", 240, 160))] * 4 + [scene(("hopper", 240, 160), seed=seed)] * 4
    results = engine.stream(frames + frames[:1], video=True, collection=only_collins)
    seen = [(face.track_id, face.person) for result in results for face in result.faces]
    assert seen == [(1, "collins")] * 4 + [(2, None)] * 4 + [(1, "collins")]


@pytest.mark.parametrize("length", [3, 4, 5, 6, 7, 8, 12, 20, 40])
def test_a_name_does_not_survive_a_dissolve(engine, only_collins, length):
    first, second = scene(("collins", 240, 160)), scene(("hopper", 240, 160))
    frames = [cv2.addWeighted(first, 1 - share, second, share, 0) for share in np.linspace(0, 1, length)]
    results = list(engine.stream(frames, video=True, collection=only_collins))
    assert [results[0].faces[0].person, results[-1].faces[0].person] == ["collins", None]


def test_people_photographed_alike_never_share_a_track(engine, data):
    """Forty people take each other's place, in the same light and before the same backdrop."""
    photos = [bgr(opened(min(folder.iterdir()))) for folder in sorted((data / "orl").glob("s*"))]
    results = engine.stream((scene((photo, 240, 160)) for photo in photos for _ in range(2)), video=True)
    assert [face.track_id for result in results for face in result.faces] == np.repeat(
        range(1, 41), 2
    ).tolist()


def test_enrolling_and_forgetting_hold_from_the_next_frame(api, collection):
    frame = scene(("collins", 240, 160))
    with stepped(api, collection=collection) as step:
        assert step(frame).faces[0].person is None
        api.enroll(collection, "collins", COLLINS)
        assert step(frame).faces[0].person == "collins"
        api.set_labels(collection, "collins", {"desk": "7"})
        assert step(frame).faces[0].candidates[0].labels == {"desk": "7"}
        api.enroll(collection, "collins", HOPPER, replace=True)
        assert step(frame).faces[0].person is None
        api.forget(collection, "collins")
        (face,) = step(frame).faces
    assert (face.track_id, face.person, face.candidates) == (1, None, [])


def test_renaming_merging_and_moving_hold_from_the_next_frame(api, collection):
    frame, face = scene(("collins", 240, 160)), api.enroll(collection, "collins", COLLINS)
    api.enroll(collection, "hopper", HOPPER)
    with stepped(api, collection=collection) as step:
        assert step(frame).faces[0].person == "collins"
        api.rename(collection, "collins", "eileen")
        assert step(frame).faces[0].person == "eileen"
        api.rename(collection, "eileen", "hopper", merge=True)
        assert step(frame).faces[0].person == "hopper"
        api.move_face(collection, face, "commander")
        assert step(frame).faces[0].person == "commander"


def test_one_name_is_given_once_in_a_frame(engine, only_collins):
    frames = [scene(("collins", 120 + i, 160), ("collins", 360, 160)) for i in range(4)]
    for result in engine.stream(frames, video=True, collection=only_collins):
        assert sorted(face.person or "" for face in result.faces) == ["", "collins"]
        assert at(result, 120, 165).track_id != at(result, 360, 165).track_id


@settings(max_examples=15)
@given(
    size=st.sampled_from([50, 70, 110, 200]),
    x=st.integers(100, WIDTH - 100),
    y=st.integers(100, HEIGHT - 100),
    arrives=st.integers(1, 5),
    pan=st.integers(0, 9),
)
@example(size=50, x=258, y=100, arrives=1, pan=3)  # Small, while the camera brings in much else that is new.
def test_a_new_face_is_reported_within_three_frames(engine, size, x, y, arrives, pan):
    frames = [
        scene(*[(head("collins", size), x, y)] * (i >= arrives), camera=(pan * i, pan * i // 2))
        for i in range(arrives + 3)
    ]
    results = list(engine.stream(frames, video=True))
    assert not any(result.faces for result in results[:arrives])
    assert at(results[-1], x, y)


@pytest.mark.parametrize("way", ["walks in", "fades in", "comes nearer"])
def test_a_face_that_appears_slowly_is_reported_when_a_photo_would_show_it(engine, way):
    frames = {
        "walks in": lambda i: scene(("hopper", 3 * i - 40, 160)),
        "fades in": lambda i: cv2.addWeighted(scene(), 1 - i / 40, scene(("hopper", 200, 160)), i / 40, 0),
        "comes nearer": lambda i: scene((head("hopper", 10 + 2 * i), 200, 160)),
    }[way]
    clip = list(map(frames, range(40)))
    photos = ((result.index, face) for result in engine.stream(clip) for face in result.faces)
    clear = next(index for index, face in photos if face.confidence >= 0.9 and face.box.height >= 20)
    assert all(result.faces for result in itertools.islice(engine.stream(clip, video=True), clear + 2, None))


def test_a_bad_frame_or_another_size_does_not_break_a_track(api):
    frame = scene(("collins", 300, 200))
    frames = [frame, b"bad", frame, cv2.resize(frame, None, fx=0.6, fy=0.6), BLANK[:8, :8], frame]
    results = list(api.stream(frames, video=True))
    assert [bool(result.error) for result in results] == [False, True, False, False, False, False]
    assert [[face.track_id for face in result.faces] for result in results] == [[1], [], [1], [1], [], [1]]


def test_cropped_faces_are_tracked_too(api):
    results = api.stream([head("collins")] * 2 + [head("hopper")], video=True, aligned=True)
    assert [result.faces[0].track_id for result in results] == [1, 1, 2]


def test_many_looks_at_strangers_name_no_more_of_them_than_one_look(engine, data):
    """At a lax rate, since the default one would name too few to compare."""
    photos = [sorted(folder.iterdir()) for folder in sorted((data / "orl").glob("s*"))]
    options = {"collection": engine.create_collection("many-looks").name, "false_match_rate": 0.9}
    for person, paths in enumerate(photos[:25]):
        for path in paths[:4]:
            engine.enroll("many-looks", str(person), path)
    once, ever = [], []
    for paths in photos[25:]:
        photo, sway = bgr(opened(paths[0])), np.sin(np.arange(40) / 4)
        turns = [cv2.getRotationMatrix2D((0, 0), 8 * each, 0.5 + i / 60) for i, each in enumerate(sway)]
        clip = [
            cv2.warpAffine(photo, turn + np.array([0, 0, 20]), (160, 180), borderMode=1) for turn in turns
        ]
        once += [any(face.person for face in result.faces) for result in engine.stream(clip[::8], **options)]
        ever.append(any(face.person for r in engine.stream(clip, video=True, **options) for face in r.faces))
    engine.delete_collection("many-looks")
    assert np.mean(ever) <= np.mean(once) > 0.3


@settings(max_examples=15)
@given(width=st.integers(8, 900), height=st.integers(8, 500))
def test_frames_of_any_shape_can_be_followed(engine, width, height):
    frames = [cv2.resize(scene(camera=(9 * i, 0)), (width, height)) for i in range(7)]
    assert [(r.error, r.faces) for r in engine.stream(frames, video=True)] == [(None, [])] * 7


def test_the_evaluation_compares_tracking_with_single_frames(server):
    rows = records("eval", "tracking", "--frames", 2, "--seconds", 0.1, "--server", server.address)
    assert [row["clip"] for row in rows] == ["still camera", "moving camera"]
    assert all(row["confident_faces"] >= 4 and row["reported_%"] == 100 for row in rows)
