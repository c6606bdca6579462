"""A plugin that hangs, in each place where its code runs. The timeout is short only while one does."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from facewire import Engine
from support import fails, noise
from support.databases import replica, sql
from support.hangs import hanging
from support.services import PATIENCE, until

FACE = noise(0)
WAYS = ("block", "spin", "engine")
NAMES = [
    *("photo", "lazy", "enrol", "verify", "stream", "video", "encode", "adapt", "prepare", "samples"),
    *("weigh", "refusal", "restore", "fit", "slow_fit", "score", "repeat", "crowd", "slow", "stored", *WAYS),
]


@pytest.fixture(scope="module")
def hangs(tmp_path_factory):
    with hanging(tmp_path_factory.mktemp("hangs"), *NAMES) as hangs:
        yield hangs


@pytest.fixture(scope="module")
def engine(hangs):
    with Engine(":memory:", cores=1, restorers=["restore"]) as engine:
        engine.watchdog.timeout = PATIENCE
        yield engine


@contextmanager
def timeout(engine, seconds):
    before, engine.watchdog.timeout = engine.watchdog.timeout, seconds
    try:
        yield
    finally:
        engine.watchdog.timeout = before


@contextmanager
def overruns(engine, hangs, plugin, reason="PLUGIN_FAILED", seconds=0.001):
    """Cuts the timeout once the plugin hangs, so that nothing else can overrun on a busy machine."""

    def hurry():
        until(lambda: hangs.entered(plugin) > before)
        engine.watchdog.timeout = seconds

    before = hangs.entered(plugin)
    with timeout(engine, 3), ThreadPoolExecutor(1) as pool:
        pool.submit(hurry)
        with fails(reason, f"{plugin!r} did not return") as caught:
            yield
    assert plugin in caught.value.metadata.values()


def analyzed(engine, plugin):
    return engine.analyze(FACE, aligned=True, plugins=[plugin])


def encoded(engine, recognizer):
    return engine.analyze(FACE, aligned=True, embeddings=True, recognizer=recognizer)


def filled(engine, recognizer):
    engine.create_collection(recognizer, recognizer=recognizer)
    for person in range(4):
        engine.enroll(recognizer, str(person), noise(person), aligned=True)
    return lambda: engine.analyze(FACE, aligned=True, collection=recognizer)


def enrolled(engine, plugin):
    engine.create_collection(plugin, exist_ok=True)
    return engine.enroll(plugin, "ada", FACE, aligned=True, plugins=[plugin])


def streamed(engine, plugin):
    (result,) = engine.stream([FACE], aligned=True, plugins=[plugin], video=plugin != "stream")
    if result.error:
        raise result.error
    return result.faces


@pytest.mark.parametrize(
    ("plugin", "hook", "call"),
    [
        ("photo", "analyze", analyzed),
        ("lazy", "lazy", analyzed),
        ("enrol", "analyze", enrolled),
        (
            "verify",
            "analyze",
            lambda engine, name: engine.verify(FACE, FACE, aligned=True, plugins=[name]).face_a,
        ),
        ("stream", "analyze", streamed),
        ("video", "analyze", streamed),
        ("weigh", "weigh", streamed),
        ("refusal", "refusal", enrolled),
        ("encode", "encode", encoded),
        ("restore", "restore", lambda engine, _: encoded(engine, "plain")),
    ],
)
def test_a_call_that_hangs_fails_with_the_plugins_name_and_the_next_works(engine, hangs, plugin, hook, call):
    assert call(engine, plugin)
    with hangs(plugin, hook), overruns(engine, hangs, plugin):
        call(engine, plugin)
    assert call(engine, plugin)


@pytest.mark.parametrize("hook", ["fit", "score"])
def test_a_fit_or_its_scorer_hangs(engine, hangs, hook):
    search = filled(engine, hook)
    with hangs(hook, hook), overruns(engine, hangs, hook):
        search()
    assert search()[0].candidates


def test_a_slow_fit_is_not_a_hang(engine, hangs):
    search = filled(engine, "slow_fit")
    with ThreadPoolExecutor(1) as pool, hangs("slow_fit", "fit", "wait"):
        found = pool.submit(search)
        until(lambda: hangs.entered("slow_fit"))
        with timeout(engine, 0.2):
            time.sleep(0.6)
    assert found.result()[0].candidates


def test_adapting_hangs(engine, hangs):
    with hangs("adapt", "adapt"), overruns(engine, hangs, "adapt"):
        encoded(engine, "adapt")


@pytest.mark.parametrize("hook", ["prepare", "samples"])
def test_loading_a_network_hangs(engine, hangs, hook):
    """It loads inside `analyze`, which has the same timeout, and needs some of it to pass the error on."""
    with hangs(hook, hook), overruns(engine, hangs, hook, "BAD_MODEL", seconds=1):
        analyzed(engine, hook)


@pytest.mark.parametrize("hook", ["import", "register"])
def test_a_plugin_that_hangs_at_the_start_is_left_out(hangs, monkeypatch, hook):
    monkeypatch.setenv("FACEWIRE_PLUGIN_TIMEOUT", "0.02")
    with hangs("photo", hook), Engine(":memory:", only_plugins=["photo"], preload=False) as engine:
        errors = {plugin.name: plugin.error for plugin in engine.plugins()}
    assert errors.pop("photo") == "The plugin 'photo' did not return within 0.12 s."
    assert set(errors.values()) == {None}


@pytest.mark.parametrize("way", WAYS)
def test_a_loop_is_ended_and_only_a_blocked_thread_stays(engine, hangs, way, caplog):
    with hangs(way, "analyze", way), overruns(engine, hangs, way):
        analyzed(engine, way)
    until(lambda: len(engine.watchdog.guards[way].stuck()) == (way == "block"))
    assert "It was at" in caplog.text
    assert analyzed(engine, way)
    assert engine.alive()


def test_a_plugin_that_repeats_is_set_aside_until_it_answers_again(engine, hangs):
    def listed():
        return next(plugin.error for plugin in engine.plugins() if plugin.name == "repeat")

    with hangs("repeat", "analyze"), timeout(engine, 0.3), ThreadPoolExecutor(3) as pool:
        errors = [call.exception() for call in [pool.submit(analyzed, engine, "repeat") for _ in range(3)]]
        assert {error.metadata["plugin"] for error in errors} == {"repeat"}
        with fails("PLUGIN_FAILED", "set aside"):
            analyzed(engine, "repeat")
        assert "set aside" in listed()
    assert analyzed(engine, "photo")
    until(lambda: not listed())
    assert analyzed(engine, "repeat")
    assert analyzed(engine, "repeat")


def test_a_hang_in_re_embedding_blames_no_face(hangs, tmp_path):
    with replica(store := tmp_path / "gallery.db") as engine:
        filled(engine, "stored")
    sql(store, "DELETE FROM vectors")
    with replica(store) as engine:
        encoded(engine, "stored")
        with hangs("stored", "encode"), timeout(engine, 0.3), fails("PLUGIN_FAILED", "'stored'") as caught:
            engine.reindex("stored")
    assert "face" not in caught.value.metadata


def test_a_slow_plugin_serves_every_call(engine, hangs):
    """Each is slow enough to leave its worker, and to make the next ones wait."""
    with hangs("slow", "analyze", "slow"), timeout(engine, 2):
        results = list(engine.stream([FACE] * 6, aligned=True, plugins=["slow"]))
    assert [len(result.faces) for result in results] == [1] * 6


def test_closing_does_not_wait_for_a_hung_call(hangs, monkeypatch):
    monkeypatch.setenv("FACEWIRE_PLUGIN_TIMEOUT", "86400")
    engine = Engine(":memory:", cores=1, only_plugins=["crowd"])
    with hangs("crowd", "analyze"), ThreadPoolExecutor(1) as pool:
        call = pool.submit(streamed, engine, "crowd")
        until(lambda: hangs.entered("crowd"))
        closing = threading.Thread(target=engine.close, daemon=True)
        closing.start()
        closing.join(PATIENCE)
        assert not closing.is_alive()
        assert call.exception().reason == "UNAVAILABLE"


def test_workers_that_never_come_free_fail_liveness(engine):
    release = threading.Event()
    with timeout(engine, 0.001):
        try:
            jobs = [engine.workers.submit(release.wait) for _ in range(engine.workers.count + 1)]
            until(lambda: engine.workers.stalled() and not engine.alive())
        finally:
            release.set()
    assert all(job.result() for job in jobs)
    assert engine.alive()
