"""What is on the disk."""

import random
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import cv2
import numpy as np
import pytest

from facewire import Client, Engine, testing
from facewire.store import schema
from support import COLLINS, HOPPER, fails, noise, opened


@pytest.fixture
def store(tmp_path):
    return tmp_path / "gallery.db"


def sql(store, statement):
    with closing(sqlite3.connect(store)) as db, db:
        return db.execute(statement).fetchall()


def test_an_acknowledged_enrolment_survives_a_kill(store):
    with testing.server("--store", store) as server, Client(server.address) as client:
        client.create_collection("c")
        client.enroll("c", "collins", COLLINS)
        server.process.kill()
    with Engine(store) as engine:
        assert engine.analyze(COLLINS, collection="c")[0].person == "collins"
        assert {stat.S_IMODE(path.stat().st_mode) for path in store.parent.iterdir()} == {0o600}


def test_two_engines_on_one_file_see_each_other(store):
    with Engine(store) as one, Engine(store) as other:
        one.create_collection("c")
        assert other.analyze(COLLINS, collection="c")[0].person is None
        one.enroll("c", "collins", COLLINS)
        assert other.analyze(COLLINS, collection="c")[0].person == "collins"
        one.delete_collection("c")
        one.create_collection("c")
        assert other.analyze(COLLINS, collection="c")[0].candidates == []


def test_engines_that_start_together_make_one_store(store):
    def create(name):
        with Engine(store, preload=False) as engine:
            engine.create_collection(name)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(create, "abcdef"))
    assert sql(store, "SELECT count(*) FROM collections") == [(6,)]


def test_only_a_small_crop_is_kept_and_vectors_are_made_again_from_it(store):
    large = opened(HOPPER).resize((2048, 2400))
    with Engine(store) as engine:
        engine.create_collection("c")
        engine.enroll("c", "hopper", large)
        engine.enroll("c", "collins", COLLINS)
        engine.enroll("c", "cropped", noise(1), aligned=True)
    for (image,) in sql(store, "SELECT image FROM crops"):
        assert max(cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_COLOR).shape) <= 256
    sql(store, "UPDATE vectors SET fingerprint = 'of another model'")
    with Engine(store) as engine:
        for person, picture in [("hopper", large), ("collins", COLLINS), ("cropped", noise(1))]:
            (face,) = engine.analyze(picture, collection="c", embeddings=True, aligned=person == "cropped")
            assert face.candidates[0].person == person
            assert face.candidates[0].score > 0.95 * (face.embedding @ face.embedding)
    assert sql(store, "SELECT count(*) FROM vectors GROUP BY fingerprint") == [(3,), (3,)]


def test_forget_leaves_no_trace_in_any_file(store):
    """With enough people that SQLite moves rows between pages, which is when it leaves copies behind."""
    order = random.Random(0)
    names = [f"{order.getrandbits(64):016x}" + "n" * order.randrange(60) for _ in range(600)]
    with Engine(store) as engine:
        engine.create_collection("c")
        for seed, name in enumerate(names):
            engine.enroll("c", name, noise(seed, size=order.randrange(8, 48)), aligned=True)
            engine.set_labels("c", name, {"note": name[:16][::-1] * order.randrange(1, 9)})
        rows = sql(
            store,
            "SELECT name, image, vector FROM people JOIN faces ON person = people.key "
            "JOIN crops c ON c.face = faces.key JOIN vectors v ON v.face = faces.key",
        )
        order.shuffle(rows)
        for count, (name, _, _) in enumerate(rows[:500], 1):
            engine.forget("c", name)
            if count % 50:
                continue
            left = b"".join(
                path.read_bytes() for path in store.parent.glob("gallery.db*") if path.suffix != ".db-shm"
            )
            for name, image, vector in rows[count - 50 : count]:
                key = name[:16].encode()
                traces = [key, key[::-1], image[100:132], vector[:32], vector[-32:]]
                assert [trace for trace in traces if trace in left] == []
        assert rows[-1][0].encode() in left


def test_a_later_migration_keeps_the_data_and_an_older_release_then_refuses_the_file(store, monkeypatch):
    with Engine(store, preload=False) as engine:
        engine.create_collection("c")
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, ["ALTER TABLE people ADD COLUMN note"]])
        with Engine(store, preload=False) as engine:
            assert [collection.name for collection in engine.collections()] == ["c"]
    assert sql(store, "SELECT note FROM people") == []
    with Engine(store, preload=False) as engine, fails("STORE_FAILED", "newer facewire"):
        engine.collections()


@pytest.mark.parametrize(
    "make", [lambda path: sql(path, "CREATE TABLE mine (x)"), lambda path: path.write_text("notes " * 99)]
)
def test_another_programs_file_is_left_alone(store, make):
    make(store)
    before = store.read_bytes()
    with Engine(store, preload=False) as engine, fails("STORE_FAILED"):
        engine.create_collection("c")
    assert store.read_bytes() == before
