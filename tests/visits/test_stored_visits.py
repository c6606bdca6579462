"""Visits in each kind of store: replicas, erasure, expiry, other models, crashes and backups."""

import gc
import json
import signal
import sqlite3
import time
import weakref
from contextlib import closing
from itertools import islice
from pathlib import Path

import pytest

from facewire import Client, Engine, Frame, testing
from support import COLLINS, HOPPER, fails
from support.commands import command
from support.databases import replica, sql
from support.services import PATIENCE
from support.synthetic_video import head, scene, stepped
from support.videos import clip
from support.visits import DAY, frames, names, record

TABLES = "visits", "visit_crops", "visit_vectors", "visit_events"


@pytest.fixture
def own(store):
    with replica(store) as engine:
        engine.create_collection("c")
        yield engine


def counts(store):
    return [sql(store, f"SELECT count(*) FROM {table}")[0][0] for table in TABLES]


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_replicas_share_visitors_events_and_erasure(own, store):
    with replica(store) as other, other.events("c") as events:
        first, stranger = record(own, "c", "hopper", 0), record(other, "c", "collins", 50)
        again = record(other, "c", "hopper", 100, "yard")
        assert again.visitor == first.visitor != stranger.visitor
        assert [event.visit for event in islice(events, 1, 6, 2)] == [first, stranger, again]
        assert len(own.visits("c", visitor=first.visitor)) == 2
        assert [visit.id for visit in own.visits("c", visit=first.id)] == [first.id]
        assert own.forget_visits("c", visitor=first.visitor) == 2
        assert record(other, "c", "hopper", 200).visitor not in (first.visitor, stranger.visitor)
        own.name_visit("c", stranger.id, "Eilen")
        own.name_visit("c", stranger.id, None)
        own.name_visit("c", stranger.id, "Eileen")
        assert record(other, "c", "collins", 300).person == "Eileen"
        assert names(other, "c", like=COLLINS) == names(other, "c", person="Eileen") == ["Eileen"] * 2
        assert own.forget_visits("c", before=DAY + 250) == 2
        own.delete_collection("c")
    assert counts(store) == [0, 0, 0, 0]


@pytest.mark.parametrize("how", ["person", "last face", "visitor"])
def test_forgetting_needs_no_models_and_leaves_no_trace(own, store, how):
    stranger, _ = record(own, "c", "hopper", 0, "secret-door"), record(own, "c", "hopper", 100, "secret-door")
    if how != "visitor":
        face = own.enroll("c", "Grace", HOPPER)
        assert record(own, "c", "hopper", 200, "secret-door").person == "Grace"
    theirs = sql(store, "SELECT image, vector FROM visit_crops JOIN visit_vectors USING (visit)")
    kept = record(own, "c", "collins", 300)
    with Engine(store, "no-such-models", preload=False) as other:
        if how == "visitor":
            other.forget_visits("c", visitor=stranger.visitor)
        else:
            other.forget("c", "Grace", face=face if how == "last face" else None)
        assert (other.visits("c"), counts(store)) == ([kept], [1, 1, 1, 2])
        if isinstance(store, Path):
            left = b"".join(path.read_bytes() for path in store.parent.glob("gallery.db*"))
            traces = [part for image, vector in theirs for part in (image[-64:-32], vector[:32])]
            assert [trace for trace in (*traces, b"secret-door", b"Grace") if trace in left] == []
            assert kept.id.encode() in left


def test_a_late_name_claims_the_visit_and_forgetting_in_view_stores_no_more_of_it(own, store):
    picture = scene(("hopper", 240, 160))
    with own.events("c") as events, stepped(own, collection="c", record=True) as step:
        for _ in range(17):
            step(picture)
        assert next(events).visit.person is None
        own.enroll("c", "Grace", HOPPER)
        step(picture)
        named = next(events)
        assert (named.kind, names(own, "c")) == ("named", ["Grace"])
        own.forget("c", "Grace")
    assert (own.visits("c"), counts(store)) == ([], [0, 0, 0, 0])


def test_visits_expire_by_the_time_that_their_recorder_gave(own, store):
    kept = record(own, "c", "collins", 0)
    with Engine(store, int8=False, preload=False, keep_days=1 / 86400) as brief:
        record(brief, "c", "hopper", 100)
    eventually(lambda: counts(store) == [1, 1, 1, 2])
    assert own.visits("c") == [kept]


def test_other_models_embed_the_visits_again(own, store):
    first, _ = record(own, "c", "hopper", 0), record(own, "c", "collins", 50)
    own.enroll("c", "Eileen", COLLINS)
    with Engine(store, skip_plugins=["lowres"], int8=False, preload=False) as other:
        assert record(other, "c", "hopper", 100).visitor == first.visitor
        assert len(own.visits("c", like=HOPPER)) == 2
        assert counts(store)[2] == 6
        other.reindex("c", prune=True)
        assert counts(store)[2] == 3
        sql(store, "UPDATE visit_vectors SET fingerprint = 'a third model'")
        own.forget("c", "Eileen")
        assert {visit.visitor for visit in other.visits("c")} == {first.visitor}


def test_a_kill_loses_no_ended_visit_and_leaves_none_open(own, store):
    own.enroll("c", "Eileen", COLLINS)
    with testing.server("--record", "--store", store) as server, Client(server.address) as client:
        subscription = client.events("c")
        ended = record(client, "c", "hopper", 0)
        with stepped(client, collection="c", record=True) as step:
            step(scene(("collins", 240, 160)))
            assert [event.kind for event in islice(subscription, 3)] == ["arrived", "left", "arrived"]
            server.process.send_signal(signal.SIGKILL)
            with fails("UNAVAILABLE"):
                next(subscription)
    sql(store, "UPDATE visits SET lease = lease - 20000000")  # As it will be in twenty seconds.
    with own.events("c", after=subscription.cursor) as events:
        left = next(events)
    assert (left.kind, left.cause, left.visit.person, left.visit.ongoing) == ("left", "lost", "Eileen", False)
    assert own.visits("c") == [ended, left.visit]


def test_frames_and_searches_go_on_while_another_program_holds_the_store(tmp_path):
    with replica(tmp_path / "gallery.db") as engine:
        engine.enroll(engine.create_collection("c").name, "Eileen", COLLINS)
        with closing(sqlite3.connect(tmp_path / "gallery.db")) as holder:
            holder.execute("BEGIN IMMEDIATE")
            results = engine.stream(
                frames("collins", 0, 40) + frames("hopper", 60), collection="c", record=True
            )
            assert [result.error or result.events for result in islice(results, 44)] == [[]] * 44
            assert engine.analyze(COLLINS, collection="c")[0].person == "Eileen"
        assert (list(results), names(engine, "c")) == ([], ["Eileen", None])


def test_a_stream_fails_if_its_visits_cannot_be_stored_and_they_wait(tmp_path):
    with replica(store := tmp_path / "gallery.db") as engine:
        engine.create_collection("c")
        sql(store, "CREATE TRIGGER full BEFORE INSERT ON visit_events BEGIN SELECT RAISE(FAIL, 'full'); END")
        with fails("STORE_FAILED", "not stored"):
            record(engine, "c", "hopper", 0)
        sql(store, "DROP TRIGGER full")
        eventually(lambda: counts(store) == [1, 1, 1, 2])


def test_an_export_carries_visits_only_if_asked(store, tmp_path):
    with replica(original := tmp_path / "original.db") as engine:
        engine.create_collection("c")
        engine.name_visit("c", (named := record(engine, "c", "collins", 0)).id, "Eileen")
        list(engine.stream(frames("hopper", 100), collection="c", record=True, plugins=["age", "gender"]))
        visits, image = engine.visits("c"), engine.visit_image("c", named.id)
    assert b'"visit"' not in command("export", "-", "--store", original).stdout_bytes
    command("export", file := tmp_path / "backup", "--visits", "--store", original)
    assert json.loads(command("import", file, "--store", store, "--json").stdout)["visits"] == 2
    assert command("export", "-", "--visits", "--store", store).stdout_bytes == file.read_bytes()
    with replica(store) as engine:
        assert (engine.visits("c"), engine.visit_image("c", named.id)) == (visits, image)
        assert record(engine, "c", "hopper", 200).visitor == visits[1].visitor
        engine.name_visit("c", named.id, None)
        assert engine.people("c") == []


def test_watch_records_a_file_from_its_start_time(tmp_path):
    video = clip(tmp_path / "hall.mp4", [scene()] * 10 + [scene(("hopper", 240, 160))] * 10)
    with replica(store := tmp_path / "gallery.db") as engine:
        engine.create_collection("c")
        arguments = "watch", video, "--store", store, "--collection", "c"
        printed = command(*arguments).stdout
        assert engine.visits("c") == []
        more = "--record", "--keep-days", 2, "--start", "2026-03-02T01:00+01:00"
        assert command(*arguments, *more).stdout == printed
        (visit,) = engine.visits("c")
    assert (visit.source, visit.left.timestamp()) == ("hall", DAY + 1.9)
    assert sql(store, "SELECT expires / 1e6 FROM visits")[0][0] == pytest.approx(
        time.time() + 2 * 86400, abs=600
    )
    command("watch", video, "--record", status=2)


def test_an_engine_that_nobody_closed_is_collected_after_recording():
    engine = replica(":memory:")
    record(engine, engine.create_collection("c").name, "hopper", 0)
    alive = weakref.ref(engine)
    del engine
    eventually(lambda: gc.collect() is not None and alive() is None)


def test_the_face_that_is_kept_is_not_one_cut_by_the_frames_edge(own):
    large = head("collins", 280)
    walk = [Frame(scene((large, x, 160)), DAY + i / 4) for i, x in enumerate(range(30, 150, 5))]
    list(own.stream(walk, collection="c", record=True))
    (visit,) = own.visits("c")
    (cut,), (whole,) = (own.analyze(frame.image) for frame in (walk[0], walk[-1]))
    (kept,) = own.analyze(own.visit_image("c", visit.id))
    assert cut.box.x == 0 < whole.box.x
    assert kept.quality == pytest.approx(whole.quality, abs=0.08)
    assert cut.quality < 0.85 * whole.quality
