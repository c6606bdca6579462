"""The false-match rate holds whoever is enrolled, and an unclear answer gives no name."""

import json

import numpy as np
import pytest

from facewire import testing
from support import COLLINS, HOPPER, bgr, opened, records


@pytest.fixture
def gallery(engine, request):
    yield engine.create_collection(request.node.name).name
    engine.delete_collection(request.node.name)


def test_a_gallery_of_infants_names_few_strange_infants(engine):
    """`plain` takes many of these for each other: at the calibration's own threshold, most get a name."""
    infants = np.random.default_rng(0).permutation(testing.sample_crops()[:160])
    name = engine.create_collection("infants", recognizer="plain").name
    for person, crop in enumerate(infants[:60]):
        engine.enroll(name, str(person), crop, aligned=True)
    faces = [result.faces[0] for result in engine.stream(infants, collection=name, aligned=True)]
    engine.delete_collection(name)
    usual = engine.pipeline.encoder("plain").calibration.threshold(1e-4)
    assert np.mean([face.candidates[0].score >= usual for face in faces[60:]]) > 0.5
    assert sum(face.person is not None for face in faces[60:]) <= 2
    assert np.mean([face.person == str(person) for person, face in enumerate(faces[:60])]) > 0.8
    assert all((face.person is not None) == (face.candidates[0].score >= face.threshold) for face in faces)


def test_many_photos_of_one_adult_do_not_lower_the_threshold_for_an_infant(engine, gallery):
    infant, *_, adult = testing.sample_crops()
    probe, thresholds = np.roll(infant, 3, 1), []
    engine.enroll(gallery, "infant", infant, aligned=True)
    for photos in (range(1), range(1, 40)):
        for number in photos:
            engine.enroll(gallery, "adult", np.roll(adult, divmod(number, 7), (0, 1)), aligned=True)
        (face,) = engine.analyze(probe, collection=gallery, aligned=True)
        assert face.candidates[0].person == "infant"
        thresholds.append(face.threshold)
    assert len(engine.faces(gallery, "adult")) > 32
    assert thresholds[1] >= thresholds[0] - 1e-6


def test_verify_asks_more_of_faces_from_a_crowd_of_look_alikes(engine):
    infant, other = testing.sample_crops()[:2]
    crowded = engine.verify(infant, other, aligned=True, recognizer="plain")
    assert crowded.threshold > engine.verify(COLLINS, HOPPER, recognizer="plain").threshold + 0.1
    assert crowded.face_a.threshold == crowded.face_b.threshold == crowded.threshold


def test_a_school_keeps_its_strangers_unknown(data, server):
    options = "--group", "children", "--seeds", 3, "--server", server.address
    (row,) = records("eval", "look-alikes", "--data", data / "fgnet", *options)
    assert row["strangers_named_%"] <= 2.5
    assert row["named_rightly_%"] >= 25


def test_the_lowest_rate_that_a_float_holds_is_answered(api, collection):
    api.enroll(collection, "collins", COLLINS)
    (face,) = api.analyze(HOPPER, collection=collection, false_match_rate=5e-324)
    assert face.person is None


def test_two_people_who_tie_give_no_name(api, collection):
    for person in ("one", "other"):
        api.enroll(collection, person, COLLINS)
    (face,) = api.analyze(COLLINS, collection=collection, max_candidates=1)
    assert (face.person, len(face.candidates)) == (None, 1)
    assert face.threshold > face.candidates[0].score
    assert json.loads(json.dumps(face.to_dict(), allow_nan=False))["box"] == face.box._asdict()


def test_one_person_under_two_names_does_not_raise_their_own_threshold(engine, gallery):
    pixels = bgr(opened(COLLINS))
    for number, crop in enumerate(testing.sample_crops()[200::8]):
        engine.enroll(gallery, str(number), crop, aligned=True)
    engine.enroll(gallery, "collins", COLLINS)
    (before,) = engine.analyze(COLLINS, collection=gallery)
    for shift in range(8):
        engine.enroll(gallery, "eileen", np.roll(pixels[:, ::-1], shift, axis=0))
    (after,) = engine.analyze(COLLINS, collection=gallery)
    runner_up = after.candidates[1]
    assert (after.person, runner_up.person) == ("collins", "eileen")
    assert before.threshold < after.threshold < runner_up.score + 0.02
