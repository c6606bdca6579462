"""A track's name: who keeps it, and who must not get it."""

import cv2
import numpy as np
import pytest

from facewire import Frame, testing
from support import noise
from support.synthetic_video import head, scene, stepped


@pytest.fixture
def gallery(engine, request):
    yield engine.create_collection(request.node.name).name
    engine.delete_collection(request.node.name)


@pytest.fixture(scope="module")
def look_alikes(engine):
    """Pairs of frames that show two similar children in the same place, the most alike first."""
    crops = np.pad(testing.sample_crops()[:160:2], ((0, 0), (24, 24), (24, 24), (0, 0)), "edge")
    frames = [scene((crop, 240, 160)) for crop in crops]
    vectors = np.array([result.faces[0].embedding for result in engine.stream(frames, embeddings=True)])
    scores = np.triu(vectors @ vectors.T, 1)
    return [
        (frames[i], frames[j])
        for i, j in zip(*np.unravel_index(np.argsort(-scores, None), scores.shape), strict=True)
    ]


def test_a_similar_child_in_the_same_place_does_not_inherit_the_name(engine, gallery, look_alikes):
    tried = 0
    for first, second in look_alikes[:25]:
        engine.enroll(gallery, "first", first, replace=True)
        if engine.analyze(second, collection=gallery)[0].person is None:
            results = list(engine.stream([first] * 3 + [second] * 4, video=True, collection=gallery))
            names = [face.person for result in results for face in result.faces]
            assert names[3:] == [None] * 4
            tried += names[:3] == ["first"] * 3
    assert tried >= 10


def test_similar_strangers_one_after_the_other_are_two_visits(engine, look_alikes):
    first, second = look_alikes[40]
    for frames, visits in (([first, second], 2), ([first, first], 1)):
        clip = [frames[0]] * 20 + [scene()] * 15 + [frames[1]] * 20
        events = [event for result in engine.stream(clip, video=True) for event in result.events]
        assert sum(event.kind == "arrived" for event in events) == visits


def test_a_held_name_outlasts_the_enrolment_of_somebody_else(engine, gallery):
    """Enrolled from a blend, the face is named by a thin margin, which a larger gallery takes away."""
    frame, known, other = scene(("collins", 240, 160)), head("collins", 160), head("hopper", 160)
    for number in range(500, 540):  # So that the cohort has no part in either threshold.
        engine.enroll(gallery, str(number), noise(number), aligned=True)
    for share in np.arange(0, 0.8, 0.01):
        engine.enroll(gallery, "collins", cv2.addWeighted(known, 1 - share, other, share, 0), replace=True)
        face = next(engine.stream([frame], video=True, collection=gallery)).faces[0]
        if face.candidates[0].score < face.threshold + 0.03:
            break
    with stepped(engine, collection=gallery) as step:
        assert step(frame).faces[0].person == "collins"
        for number in range(500):
            engine.enroll(gallery, str(number), noise(number), aligned=True)
        assert next(engine.stream([frame], video=True, collection=gallery)).faces[0].person is None
        assert step(frame).faces[0].person == "collins"
        engine.enroll(gallery, "collins", noise(0), aligned=True)
        assert step(frame).faces[0].person is None


def test_a_track_does_not_swap_between_near_ties(engine, gallery):
    shading = 14 * cv2.resize(np.random.default_rng(0).normal(size=(8, 8, 3)), (110, 110))

    def shaded(share):
        return scene(((head("collins") + share * shading).clip(0, 255).astype(np.uint8), 240, 160))

    engine.enroll(gallery, "left", shaded(-1))
    engine.enroll(gallery, "right", shaded(1))
    frames = [Frame(shaded(share), 2.0 * i) for i, share in enumerate([-0.6] * 2 + [0.2] * 40)]
    faces = [result.faces[0] for result in engine.stream(frames, video=True, collection=gallery)]
    best = {max(face.candidates, key=lambda each: each.score).person for face in faces}
    assert best == {"left", "right"}
    assert {(face.track_id, face.person) for face in faces} == {(1, "left")}


@pytest.mark.parametrize(("rate", "last_frame"), [(5, 6), (30, 31)])
def test_with_timestamps_a_track_ends_after_a_second(api, rate, last_frame):
    frames = [scene(("hopper", 200, 150))] + [scene()] * 35
    results = api.stream((Frame(frame, 1.7e9 + i / rate) for i, frame in enumerate(frames)), video=True)
    assert [result.index for result in results if result.ended_tracks] == [last_frame]


@pytest.mark.parametrize(
    ("jump", "linger", "ends"), [(4, 3, False), (60, 3, True), (-60, 3, True), (60, 90, False)]
)
def test_a_jump_in_time_ends_even_an_unchanged_faces_track(engine, jump, linger, ends):
    frames = [Frame(scene(("hopper", 200, 150)), 1.7e9 + time) for time in (0, 0.1, jump, jump + 0.1)]
    results = list(engine.stream(frames, video=True, linger=linger))
    assert [face.track_id for result in results for face in result.faces] == [1, 1, 1 + ends, 1 + ends]
    assert [result.ended_tracks for result in results] == [[], [], [1] * ends, []]
