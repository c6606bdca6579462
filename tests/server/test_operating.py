"""The server as its operator meets it: keys, TLS, metrics, logs, overload, and its stop."""

import shutil
import threading
import time
from concurrent.futures import as_completed
from contextlib import ExitStack
from itertools import islice

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from facewire import Client
from facewire.v1 import gallery_pb2, recognition_pb2, recognition_pb2_grpc, visits_pb2
from support import COLLINS, HOPPER, certificate, fails, noise, run
from support.operated import FULL, HELD, NOT_SERVING, RECOGNITION, SERVING, Site, health
from support.services import PATIENCE, until

METHODS = [
    f"/{service.full_name}/{method.name}"
    for module in (recognition_pb2, gallery_pb2, visits_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    limits = ["--max-calls", 64, "--max-streams", 2, "--max-queued-mib", 4, "--max-message-mib", 8]
    with ExitStack() as stack:
        yield Site(tmp_path_factory.mktemp("site"), stack, *limits, "--log-level", "debug")


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:
        yield lambda *options: Site(tmp_path, stack, *options)


def code(channel, method, key, request=b""):
    metadata = [("authorization", f"Bearer {key}")] if key else []
    call = channel.stream_stream(method)(iter([request]), metadata=metadata)
    try:
        list(call)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def test_the_recognition_key_gets_only_a_candidate_who_matched(site):
    full, camera = site.client, site.connect(RECOGNITION)
    full.create_collection("withheld")
    full.enroll("withheld", "hopper", HOPPER)
    full.enroll("withheld", "filler", noise(0), aligned=True)
    options = {"collection": "withheld"}
    assert len(full.analyze(COLLINS, **options)[0].candidates) == 2
    streamed = [result.faces for result in camera.stream([COLLINS, HOPPER], **options)]
    for (stranger,), (known,) in (streamed, [camera.analyze(p, **options) for p in (COLLINS, HOPPER)]):
        assert (stranger.candidates, stranger.threshold) == ([], None)
        assert [each.person for each in known.candidates] == ["hopper"]
    full.delete_collection("withheld")


@pytest.mark.parametrize("method", [*METHODS, REFLECTION, "/facewire.v1.RecognitionService/AddedLater"])
def test_every_method_checks_its_key(site, method):
    channel, refusals = site.channel(), ("UNAUTHENTICATED", "PERMISSION_DENIED")
    for wrong in (None, FULL[:-1], f"{RECOGNITION}x"):
        assert code(channel, method, wrong) == "UNAUTHENTICATED"
    assert code(channel, method, FULL) not in refusals
    if method.endswith(("Analyze", "/Verify", "/ListPlugins", REFLECTION)):
        assert code(channel, method, RECOGNITION) not in refusals
    else:
        assert code(channel, method, RECOGNITION) == "PERMISSION_DENIED"


def test_the_recognition_key_identifies_and_changes_nothing(site):
    site.client.create_collection("door")
    site.client.enroll("door", "Eileen", COLLINS)
    camera = site.connect(RECOGNITION)
    with fails("PERMISSION_DENIED"):
        camera.forget("door", "Eileen")
    assert camera.analyze(COLLINS, collection="door")[0].person == "Eileen"


def test_health_needs_tls_and_no_key(site):
    assert health(site.channel()) == health(site.channel(), "liveness") == SERVING
    assert [site.get(path)[0] for path in ("/readyz", "/livez", "/")] == [200, 200, 404]
    with Client(site.address, FULL) as client, fails("UNAVAILABLE"):
        client.plugins()


def test_a_renewed_certificate_needs_no_restart(site, tmp_path):
    old = site.connect(FULL)
    new = certificate(tmp_path)
    shutil.copy(tmp_path / "tls.key", site.folder)
    assert old.plugins()  # The new key does not go with the old certificate, so the old pair stays.
    shutil.copy(new, site.folder)
    site.client = site.connect(FULL)
    assert site.client.plugins()
    assert old.plugins()


def test_the_two_keys_must_differ():
    env = {"FACEWIRE_API_KEY": FULL, "FACEWIRE_RECOGNITION_KEY": FULL}
    assert "must differ" in run("serve", "--listen", "127.0.0.1:0", env=env, status=2).stderr


def test_a_request_that_is_damaged_or_too_large_is_refused(site):
    assert code(site.channel(), METHODS[0], FULL, b"\xff") == "INVALID_ARGUMENT"
    with fails("TOO_LARGE"):
        site.client.analyze(bytes(9 * 2**20))


def test_metrics_count_calls_frames_and_stages(site):
    def counts():
        calls = site.metric("calls_total", method="StreamAnalyze", code="OK")
        return calls, *(site.metric("frames_total", result=result) for result in ("OK", "BAD_IMAGE"))

    site.client.create_collection("counted")
    before = counts()
    list(site.client.stream([COLLINS, b"junk", COLLINS], collection="counted", video=True))
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [1, 2, 1]
    for stage in ("decode", "detect", "track", "embed", "recognize", "analyze", "search"):
        assert site.metric("stage_seconds_sum", stage=stage) > 0


def test_a_call_is_not_charged_twice_for_stages_inside_each_other(site):
    def seconds():
        return site.metric("stage_seconds_sum"), site.metric("call_seconds_sum")

    before = seconds()
    site.client.analyze(noise(0), aligned=True, embeddings=True)
    stages, call = (now - then for now, then in zip(seconds(), before, strict=True))
    assert 0 < stages < call


def test_metrics_count_dropped_frames(site):
    before, sent = site.metric("dropped_frames_total"), threading.Event()

    def requests():
        yield recognition_pb2.StreamAnalyzeRequest(config={"live": True, "options": HELD})
        frame = recognition_pb2.StreamAnalyzeRequest(frame={"image": {"encoded": COLLINS.read_bytes()}})
        yield from [frame] * (64 * 2**20 // frame.ByteSize())  # More than the connection buffers.
        sent.set()

    with site.stalled():
        stub = recognition_pb2_grpc.RecognitionServiceStub(site.channel())
        results = stub.StreamAnalyze(requests(), metadata=[("authorization", f"Bearer {FULL}")])
        assert sent.wait(PATIENCE)
    dropped = sum(result.dropped for result in results)
    assert site.metric("dropped_frames_total") - before == dropped > 0


def test_logs_and_metrics_hold_nothing_private(site):
    client = site.client
    client.create_collection("private")
    client.enroll("private", "Ada Lovelace", COLLINS)
    client.set_labels("private", "Ada Lovelace", {"born": "London"})
    (face,) = client.analyze(COLLINS, collection="private", embeddings=True)
    with fails("NOT_FOUND", "Babbage"):
        client.forget("private", "Charles Babbage")
    with fails("PLUGIN_FAILED"):
        client.analyze(COLLINS, plugins=["gossip"])
    assert code(site.channel(), "/facewire.v1.Lovelace/Lovelace", "guessed-secret") == "UNAUTHENTICATED"

    assert site.records(method="Forget", code="NOT_FOUND", level="info")
    assert site.records(method="Enroll", code="OK", level="debug")
    (failure,) = site.records(message="The plugin 'gate' failed in 'gossip'")
    assert "KeyError\n" in failure["exception"]
    assert "gate.py" in failure["exception"]
    told = site.log.read_text() + site.get("/metrics")[1]
    for private in ("Lovelace", "Babbage", "London", "secret", "array", str(face.embedding[0]), "JFIF"):
        assert private not in told


def test_a_burst_is_served_and_what_is_beyond_it_is_refused_at_once(site):
    with site.stalled() as pool:
        calls = [pool.submit(site.client.analyze, noise(0), **HELD) for _ in range(70)]
        refused = [call.exception() for call in islice(as_completed(calls, PATIENCE), 6)]
        assert {error.reason for error in refused} == {"RESOURCE_EXHAUSTED"}
        until(lambda: site.metric("queue_depth") == 62)
        assert site.metric("open_calls") == 64
        assert health(site.channel()) == SERVING
    assert sum(call.exception() is None for call in calls) == 64


def test_large_calls_are_refused_by_their_size_unless_alone(site):
    with site.stalled() as pool:
        calls = [pool.submit(site.client.analyze, noise(0, 700), **HELD) for _ in range(6)]  # 1.4 MiB each.
        for call in islice(as_completed(calls, PATIENCE), 4):
            assert "--max-queued-mib" in call.exception().message
    assert sum(call.exception() is None for call in calls) == 2
    assert site.client.analyze(noise(0, 1400), aligned=True)


def test_cancelled_calls_free_their_slots(site):
    with site.stalled(), Client(site.address, FULL, tls=site.cert, timeout=0.2) as hasty:
        with fails("DEADLINE_EXCEEDED"):
            hasty.analyze(noise(0), **HELD)
        until(lambda: site.metric("open_calls") == 0)


def test_streams_beyond_the_limit_are_refused(site):
    with site.camera(), site.camera(), fails("RESOURCE_EXHAUSTED", "--max-streams"):
        next(site.client.stream([COLLINS]))
    until(lambda: site.metric("open_streams") == 0)


def test_a_stream_of_large_frames_is_slowed_and_loses_none(site):
    with site.stalled() as pool:
        results = pool.submit(list, site.client.stream([noise(0, 700)] * 6, **HELD))
        until(lambda: site.metric("queue_depth") == 2)  # With one running, that is past 4 MiB.
        time.sleep(0.1)
        assert site.metric("queue_depth") == 2
    assert [len(result.faces) for result in results.result()] == [1] * 6


def test_old_connections_are_replaced_and_streams_move_only_from_a_replica_that_is_behind(start):
    site = start("--max-connection-age", 0.2, "--log-level", "debug")
    with site.camera(live=True) as (send, results), site.camera(live=True) as (_, newer):
        until(
            lambda: site.client.plugins() and len({r["peer"] for r in site.records(method="ListPlugins")}) > 2
        )
        assert site.metric("open_streams") == 2
        with site.stalled() as pool:
            for _ in range(3):
                pool.submit(site.client.analyze, noise(0), **HELD)
            with fails("UNAVAILABLE", "behind"):
                next(newer)
        send()
        assert next(results).index == 1


def test_sigterm_finishes_what_is_in_flight_and_ends_streams(start):
    site = start("--drain-delay", 0.3, "--grace", 10 * PATIENCE)
    watch = health_pb2_grpc.HealthStub(site.channel()).Watch(health_pb2.HealthCheckRequest())
    assert next(watch).status == SERVING
    with site.camera() as (send, busy), site.camera(video=True) as (_, idle):
        with site.stalled() as pool:
            calls = [pool.submit(site.client.analyze, noise(0), **HELD) for _ in range(2)]
            send()
            until(lambda: site.metric("queue_depth") == 1)
            site.process.terminate()
            assert next(watch).status == NOT_SERVING
            assert [site.get(path)[0] for path in ("/readyz", "/livez")] == [503, 200]
            with fails("UNAVAILABLE", "stopping"):
                next(idle)
        assert all(call.result() for call in calls)
        assert next(busy).faces
        with fails("UNAVAILABLE", "stopping"):
            next(busy)
    assert site.process.wait(PATIENCE) == 0
    with fails("UNAVAILABLE", site.address):
        site.client.collections()
    assert {record["level"] for record in site.records()} == {"info"}
