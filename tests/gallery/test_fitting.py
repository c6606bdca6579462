"""What the core does for every fitted recognizer, shown with outside ones."""

import os
import shutil
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from facewire import Client, Engine, testing
from facewire_training.kit.splits import split
from support import COLLINS, HOPPER, ROOT, fails, installed, noise, run


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    shutil.copy(ROOT / "tests/support/plugins/fitted.py", site)
    with installed(site, "fitted", {"fitted": "fitted"}) as patch:
        patch.setenv("FITTED_NOTES", str(site))
        yield site


@pytest.fixture(scope="module")
def engine(notes):
    with Engine(":memory:", int8=False, preload=False) as engine:
        yield engine


@pytest.fixture(scope="module")
def client(notes):
    with testing.server(env={"OPENBLAS_NUM_THREADS": "2"}) as server, Client(server.address) as client:
        yield client


@pytest.fixture(scope="module", params=["engine", "client"])
def api(request):
    return request.getfixturevalue(request.param)


def face(seed, size=48):
    return noise(seed, 8).repeat(size // 8, axis=0).repeat(size // 8, axis=1)


def filled(api, people, recognizer="means", each=1):
    name = api.create_collection(uuid.uuid4().hex, recognizer=recognizer).name
    for number in range(people * each):
        api.enroll(name, f"p{number % people}", face(number), aligned=True)
    return name


def search(api, name, seed, size=48, **options):
    return api.analyze(face(seed, size), collection=name, aligned=True, **options)[0]


def fits(notes):
    """The number of faces in each fit since the last call."""
    (log := notes / "fits").touch()
    counts = [int(line) for line in log.read_text().split()]
    log.unlink()
    return counts


def test_a_bulk_enrolment_causes_one_fit_and_labels_none(api, notes):
    fits(notes)
    name = filled(api, 12)
    assert fits(notes) == []
    results = api.stream([face(seed) for seed in range(12)], collection=name, aligned=True)
    assert [result.faces[0].person for result in results] == [f"p{seed}" for seed in range(12)]
    assert fits(notes) == [12, 9, 9, 9, 9]
    api.set_labels(name, "p3", {"room": "7"})
    api.enroll(name, "p3", face(3), aligned=True)
    assert search(api, name, 3, size=8).candidates[0].labels == {"room": "7"}
    assert fits(notes) == []


@settings(max_examples=10)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["add", "replace", "forget"])), max_size=6))
def test_a_search_sees_every_change(engine, steps):
    name, present = filled(engine, 3), {"p0", "p1", "p2"}
    for seed, (person, action) in enumerate(steps, 100):
        if action == "forget" and person in present:
            engine.forget(name, person)
            present.remove(person)
        else:
            engine.enroll(name, person, face(seed), aligned=True, replace=action == "replace")
            present.add(person)
        ranked = [candidate.person for candidate in search(engine, name, seed, max_candidates=9).candidates]
        assert sorted(ranked) == sorted(present)
        assert ranked[0] == person or person not in present


@settings(max_examples=5)
@given(st.permutations(range(12)))
def test_the_order_of_enrolment_does_not_matter(engine, order):
    name = filled(engine, 0)
    for number in order:
        engine.enroll(name, f"p{number % 4}", face(number), aligned=True)
    assert search(engine, name, 50).candidates == search(engine, filled(engine, 4, each=3), 50).candidates


@pytest.mark.parametrize("size", [8, 32, 96])
def test_strangers_of_any_size_are_named_at_about_the_rate_given(engine, size):
    name = filled(engine, 40)
    assert search(engine, name, 5, size).person == "p5"

    def named(rate):
        return np.mean(
            [
                search(engine, name, 100 + n, size, false_match_rate=rate).person is not None
                for n in range(150)
            ]
        )

    assert named(0.01) <= 0.02
    assert 0.1 <= named(0.3) <= 0.4


def test_caution_divides_the_rate(engine):
    def names(recognizer, rate):
        name = filled(engine, 12, recognizer)
        return [search(engine, name, 100 + n, false_match_rate=rate).person for n in range(40)]

    assert names("wary", 0.9) == names("means", 0.03) != names("means", 0.9)


def test_too_small_a_collection_says_what_it_needs(api):
    assert search(api, filled(api, 0), 0).candidates == []
    with fails("TOO_FEW_FACES", "at least 3 people, and the collection has 1"):
        search(api, filled(api, 1), 0)
    name = filled(api, 4, "choosy")
    with fails("TOO_FEW_FACES", "at least 2 faces of each person.* 'p0' and 3 more") as caught:
        search(api, name, 0)
    assert caught.value.metadata == {"fewest_people": "4", "fewest_faces": "2", "person": "p0"}


def test_enrolment_stops_at_the_limits(api):
    name = filled(api, 4, "choosy", each=2)
    with fails("COLLECTION_FULL", "at most 4 people and 9 faces"):
        api.enroll(name, "fifth", face(20), aligned=True)
    api.enroll(name, "p0", face(21), aligned=True)
    with fails("COLLECTION_FULL"):
        api.enroll(name, "p0", face(22), aligned=True)
    assert search(api, name, 21).candidates[0].person == "p0"
    api.enroll(name, "p1", face(22), aligned=True, replace=True)
    assert [person.faces for person in api.people(name)] == [3, 1, 2, 2]


@pytest.mark.parametrize("recognizer", ["scribbler", "nan", "flat"])
def test_a_faulty_plugin_is_named(engine, recognizer):
    with fails("PLUGIN_FAILED", recognizer):
        search(engine, filled(engine, 3, recognizer), 0)


def test_a_scorer_that_tells_nobody_apart_names_nobody(engine):
    assert search(engine, filled(engine, 8, "constant"), 0).person is None


def test_there_is_no_verifying_or_calibrating(engine):
    with fails("UNSUPPORTED", "enrol people, then search"):
        engine.verify(COLLINS, COLLINS, recognizer="means")
    done = run("models", "calibrate", COLLINS.parent, "--recognizer", "means", status=2)
    assert "UNSUPPORTED" in done.stderr


def test_searches_that_wait_for_a_fit_stall_nothing_else(client, notes):
    slow, other = filled(client, 8, "slow"), filled(client, 8)
    crowd = 4 * os.cpu_count()  # Twice the server's workers.
    (hold := notes / "hold").touch()
    with ThreadPoolExecutor(crowd + 1) as pool:
        try:
            waiting = [pool.submit(search, client, slow, 0) for _ in range(crowd)]
            while not (notes / "threads").exists() and not waiting[0].done():
                time.sleep(0.01)
            assert pool.submit(search, client, other, 1).result(30).person == "p1"
            pool.submit(client.forget, slow, "p7").result(30)
            assert not any(call.done() for call in waiting)
            fits(notes)
        finally:
            hold.unlink()
    assert {call.result().person for call in waiting} == {"p0"}
    assert len(search(client, slow, 7, max_candidates=9).candidates) == 7
    assert (notes / "threads").read_text() == "1"
    # The fit that had the forgotten face was not kept, and everyone shared the next.
    assert fits(notes) == [8] + [6] * 4 + [7] + [6] * 7


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    """Four people with five photos each, of which the last repeats the first."""
    folder = tmp_path_factory.mktemp("album")
    for person, photo in np.ndindex(4, 5):
        (folder / str(person)).mkdir(exist_ok=True)
        Image.fromarray(noise(10 * person + photo % 4)).save(folder / str(person) / f"{photo}.png")
    return folder


@given(st.integers(0, 1000), st.integers(1, 3), st.integers(0, 2))
def test_a_split_keeps_twins_and_strangers_apart(album, seed, enrolled, strangers):
    drawn = split(album, seed, enrolled, strangers)
    known, probes = ({Path.read_bytes(p.path) for p in side} for side in (drawn.enrolled, drawn.probes))
    assert (len(known), len(known | probes)) == (enrolled * (4 - strangers), 4 * (4 - strangers))
    assert not known & probes
    assert len(drawn.strangers) == 5 * strangers
    assert not {photo.label for photo in drawn.strangers} & {photo.label for photo in drawn.enrolled}


def test_a_new_name_needs_no_fit_and_moved_faces_do(api, notes):
    name = filled(api, 12)
    assert search(api, name, 3).person == "p3"
    fits(notes)
    api.rename(name, "p3", "renamed")
    assert (search(api, name, 3).person, fits(notes)) == ("renamed", [])
    api.move_face(name, api.faces(name, "renamed")[0].id, "moved")
    assert (search(api, name, 3).person, fits(notes)[0]) == ("moved", 12)
    api.rename(name, "moved", "p4", merge=True)
    found = search(api, name, 3, max_candidates=100).candidates
    assert (found[0].person, len(found), fits(notes)[0]) == ("p4", 11, 12)


def test_a_fitted_collection_is_audited_with_the_default_recognizer(api):
    name = api.create_collection(uuid.uuid4().hex, recognizer="means").name
    for person, picture in [("collins", COLLINS), ("hopper", HOPPER), ("eileen", COLLINS)]:
        api.enroll(name, person, picture)
    assert [(each.kind, each.people) for each in api.audit(name)] == [("duplicate", ("eileen", "collins"))]
