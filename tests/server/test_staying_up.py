"""Callers that send nothing and plugins that hang: the server stays up, or says that it is not."""

import os
import ssl
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from http.client import HTTPSConnection

import cv2
import grpc
import pytest

from facewire import Client, FacewireError, testing
from facewire.v1 import recognition_pb2
from support import COLLINS, fails, noise
from support.hangs import hanging
from support.operated import FULL, NOT_SERVING, SERVING, Site, health
from support.services import PATIENCE, until

KEY = [("authorization", f"Bearer {FULL}")]
RECOGNITION = "/facewire.v1.RecognitionService/"
EVENTS = "/facewire.v1.VisitService/StreamEvents"
FACE = noise(0)


@pytest.fixture(scope="module")
def hangs(tmp_path_factory):
    with hanging(tmp_path_factory.mktemp("hangs"), "stuck", "fit", "adapt") as hangs:
        yield hangs


@pytest.fixture(scope="module")
def site(tmp_path_factory, hangs):
    """No time runs out in it, so whatever is served did not wait for that."""
    limits = ["--max-calls", 64, "--max-streams", 4, "--request-timeout", 86_400]
    with ExitStack() as stack:
        yield Site(tmp_path_factory.mktemp("site"), stack, *limits, "--http", "127.0.0.1:0")


@pytest.fixture
def start(tmp_path, hangs):
    with ExitStack() as stack:
        yield lambda *options, **more: Site(tmp_path, stack, *options, **more)


@contextmanager
def silent(site, method, count, *first, metadata=KEY):
    """Calls that send `first`, and then nothing."""
    done, send = threading.Event(), site.channel().stream_stream(method)

    def requests():
        yield from first
        done.wait()

    try:
        yield [send(requests(), metadata=metadata) for _ in range(count)]
    finally:
        done.set()


def analyzed(site, *plugins, **options):
    return site.client.analyze(FACE, aligned=True, plugins=plugins, **options)


def test_silent_calls_lock_nobody_out_and_the_oldest_are_turned_out(site):
    with silent(site, RECOGNITION + "Analyze", 64) as older:
        until(lambda: site.metric("unread_calls") == 64)
        with silent(site, RECOGNITION + "Analyze", 20) as newer:
            until(lambda: sum(call.done() for call in older) == 20)
            assert {call.code().name for call in older if call.done()} == {"RESOURCE_EXHAUSTED"}
            assert analyzed(site)
            assert site.channel().unary_unary(RECOGNITION + "ListPlugins")(b"", metadata=KEY)
            assert health(site.channel()) == SERVING
            assert not any(call.done() for call in newer)
            assert site.metric("open_calls") == 0
    until(lambda: site.metric("unread_calls") == 0)


@pytest.mark.parametrize("size", ["", "-1", "1e9", "9" * 5000, "0"], ids=lambda size: size[:4])
def test_a_wrong_announced_size_changes_no_answer(site, size):
    call = site.channel().unary_unary(RECOGNITION + "ListPlugins")
    assert call(b"", metadata=[*KEY, ("facewire-request-bytes", size)])


@pytest.mark.parametrize("method", [RECOGNITION + "StreamAnalyze", EVENTS])
def test_a_stream_takes_the_place_of_a_silent_one_and_never_of_an_idle_camera(site, method):
    with site.camera() as (send, results), silent(site, method, 10) as calls:
        until(lambda: sum(call.done() for call in calls) >= 7)
        assert next(site.client.stream([FACE], aligned=True)).faces
        send()
        assert next(results).faces
    until(lambda: site.metric("open_streams") == 0)


@pytest.mark.slow
def test_streams_that_never_send_a_frame_give_way(site):
    def served():
        with suppress(FacewireError):
            return next(site.client.stream([FACE], aligned=True)).faces

    config = recognition_pb2.StreamAnalyzeRequest(config={}).SerializeToString()
    with silent(site, RECOGNITION + "StreamAnalyze", 4, config) as calls:
        until(lambda: site.metric("open_streams") == 4)
        until(served)
        until(lambda: any(call.done() for call in calls))
        assert [call.code().name for call in calls if call.done()] == ["RESOURCE_EXHAUSTED"]


def test_searches_that_wait_for_a_fit_take_no_other_calls_room(site, hangs):
    site.client.create_collection("fit", recognizer="fit")
    for person in range(4):
        site.client.enroll("fit", str(person), noise(person), aligned=True)
    with ThreadPoolExecutor(11) as pool, hangs("fit", "fit", "wait"):
        searches = [pool.submit(analyzed, site, collection="fit")]
        until(lambda: hangs.entered("fit"))
        searches += [pool.submit(analyzed, site, collection="fit") for _ in range(10)]
        until(lambda: site.metric("waiting_calls") >= 10)
    assert all(search.result()[0].candidates for search in searches)


def test_calls_that_wait_for_a_recognizers_first_use_hold_no_worker(site, hangs):
    verify = partial(site.client.verify, FACE, FACE, aligned=True, recognizer="stuck")
    before = hangs.entered("stuck")
    site.client.create_collection("stuck", recognizer="stuck")
    with ThreadPoolExecutor(6) as pool, hangs("stuck", "encode", "wait"):
        calls = [pool.submit(verify)]
        until(lambda: hangs.entered("stuck") > before)
        calls += [pool.submit(verify) for _ in range(2)]
        calls += [pool.submit(analyzed, site, collection="stuck") for _ in range(2)]
        until(lambda: site.metric("open_calls") + site.metric("waiting_calls") == 5)
        assert pool.submit(analyzed, site).result(PATIENCE)
    assert [call.exception() for call in calls] == [None] * 5


def test_searches_that_wait_for_a_recognizer_to_adapt_hold_no_worker(site, hangs):
    site.client.create_collection("adapt", recognizer="adapt")
    with ThreadPoolExecutor(6) as pool, hangs("adapt", "adapt", "wait"):
        searches = [pool.submit(analyzed, site, collection="adapt") for _ in range(5)]
        until(lambda: hangs.entered("adapt") and site.metric("open_calls") == 5)
        assert pool.submit(analyzed, site).result(PATIENCE)
    assert [search.exception() for search in searches] == [None] * 5


def test_others_are_served_during_hangs_and_the_stop_keeps_to_the_grace(start, hangs):
    site = start("--grace", 0.1, "--request-timeout", 2, plugin_timeout=40)
    with (
        silent(site, RECOGNITION + "Verify", 1) as (call,),
        silent(site, "/grpc.health.v1.Health/Check", 1, metadata=[]) as (check,),
        hangs("stuck", "analyze"),
        ThreadPoolExecutor(50) as pool,
    ):
        before, hung = hangs.entered("stuck"), [pool.submit(analyzed, site, "stuck") for _ in range(50)]
        until(lambda: site.metric("open_calls") == 50)
        assert analyzed(site)
        assert next(site.client.stream([FACE], aligned=True)).faces
        assert not any(each.done() for each in hung)
        assert hangs.entered("stuck") - before <= 3
        assert call.code() == check.code() == grpc.StatusCode.DEADLINE_EXCEEDED
        site.process.terminate()
        assert site.process.wait(PATIENCE) == 0
    assert {each.exception().reason for each in hung} == {"UNAVAILABLE"}
    assert not site.records(logger="facewire.plugin_host.watchdog")


@pytest.mark.slow
def test_after_50_hangs_capacity_is_unchanged_and_liveness_fails_once_threads_pile_up(start, hangs):
    site = start(plugin_timeout=0.3)
    with hangs("stuck", "analyze"), ThreadPoolExecutor(50) as pool:
        hung = wait([pool.submit(analyzed, site, "stuck") for _ in range(50)]).done
        assert {each.exception().metadata["plugin"] for each in hung} == {"stuck"}
        assert site.metric("plugin_set_aside", plugin="stuck") == 1
        assert site.get("/livez")[0] == site.get("/readyz")[0] == 200
        assert all(pool.map(lambda _: analyzed(site), range(50)))
        until(lambda: pool.submit(analyzed, site, "stuck").exception() and site.get("/livez")[0] == 503)
    assert site.metric("plugin_stuck_threads", plugin="stuck") == 8
    until(lambda: health(site.channel(), "liveness") == NOT_SERVING)
    assert analyzed(site)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a thread's processor time")
def test_a_thread_that_cannot_be_stopped_from_computing_fails_liveness(start, hangs):
    site = start(plugin_timeout=0.3)
    with hangs("stuck", "analyze", "resist"), fails("PLUGIN_FAILED"):
        analyzed(site, "stuck")
    until(lambda: site.get("/livez")[0] == 503)


@pytest.mark.slow
def test_a_server_whose_restorer_is_set_aside_is_not_ready(start, hangs):
    site = start("--restorer", "stuck", plugin_timeout=0.5)
    with hangs("stuck", "restore"), ThreadPoolExecutor(3) as pool:
        wait([pool.submit(analyzed, site, embeddings=True) for _ in range(3)])
        until(lambda: site.get("/readyz")[0] == 503)
    until(lambda: site.get("/readyz")[0] == 200)
    assert analyzed(site, embeddings=True)


@pytest.mark.slow
def test_a_plugins_own_thread_does_not_outlast_the_grace(start, hangs):
    site = start("--grace", 0)
    with hangs("stuck", "analyze", "thread"):
        analyzed(site, "stuck")
    site.process.terminate()
    assert site.process.wait(PATIENCE) == 0
    assert site.records(message="Exiting at the end of the grace, with threads still running")


@pytest.mark.slow
def test_a_camera_skips_the_frames_on_which_its_plugin_hangs(start, hangs, tmp_path):
    clip = cv2.VideoWriter(str(tmp_path / "door.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (256, 256))
    for _ in range(10):
        clip.write(cv2.resize(cv2.imread(str(COLLINS)), (256, 256)))
    clip.release()
    camera = ["--collection", "door", "--camera", f"door={tmp_path / 'door.avi'}", "--camera-plugin", "stuck"]
    with hangs("stuck", "analyze"):
        site = start(*camera, plugin_timeout=0.3)
        until(lambda: site.records(message="Camera ended"))
    assert site.records(message="Camera skipped a frame", reason="PLUGIN_FAILED")
    assert analyzed(site)


@pytest.mark.slow
def test_it_serves_and_stops_with_an_event_loop_that_takes_no_signal_handlers(tmp_path):
    """As on Windows."""
    (tmp_path / "sitecustomize.py").write_text(
        "import asyncio\ndel asyncio.SelectorEventLoop.add_signal_handler"
    )
    path = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    with testing.server(env={"PYTHONPATH": path}) as server, Client(server.address) as client:
        assert client.plugins()
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0


def test_silent_http_uploads_lock_nobody_out(site):
    host, port = site.records(message="Serving")[0]["http"].removeprefix("https://").split(":")
    tls, key = ssl.create_default_context(cafile=site.cert), dict(KEY)
    connect = partial(HTTPSConnection, host, int(port), context=tls, timeout=PATIENCE)
    with ExitStack() as stack:
        uploads = [stack.enter_context(closing(connect())) for _ in range(64)]
        for upload in uploads:
            upload.request("POST", "/v1/analyze", headers=key | {"content-length": "9000000"})
        until(lambda: site.metric("unread_calls") == 64)
        other = stack.enter_context(closing(connect()))
        other.request("GET", "/v1/plugins", headers=key)
        assert other.getresponse().status == 200
        assert site.metric("unread_calls") == 63
    until(lambda: site.metric("unread_calls") == 0)
