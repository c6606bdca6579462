"""HTTP under the server's keys, TLS, limits, logs and stop."""

import json
import shutil
import socket
import ssl
import time
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest
from starlette.requests import Request
from websockets.exceptions import ConnectionClosed, InvalidStatus

from facewire.server.access import Access
from facewire.server.calls import Calls
from facewire.server.http import routes
from facewire.server.http.sessions import Sessions
from support import COLLINS, HOPPER, certificate, fails, noise, run
from support.http_client import HttpClient
from support.operated import FULL, HELD, RECOGNITION, Site
from support.services import PATIENCE, until

GATED = "/v1/analyze?aligned=true&plugins=gate"


class HttpSite(Site):
    def __init__(self, folder, stack, *options):
        super().__init__(folder, stack, "--http", "127.0.0.1:0", *options)

    def connect(self, key):
        return self._stack.enter_context(
            HttpClient(self.records(message="Serving")[0]["http"], key, self.cert)
        )

    def dial(self):
        plain = socket.create_connection(("127.0.0.1", int(self.client.url.rpartition(":")[2])), PATIENCE)
        tls = ssl.create_default_context(cafile=self.cert)
        return self._stack.enter_context(tls.wrap_socket(plain, server_hostname="127.0.0.1"))

    def upload(self, length, body=b""):
        """A request that declares `length` bytes, and sends `body`."""
        head = f"POST {GATED} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {FULL}\r\n"
        caller = self.dial()
        caller.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode() + body)
        return caller


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    limits = ["--max-calls", 8, "--max-streams", 2, "--max-message-mib", 4, "--log-level", "debug"]
    with ExitStack() as stack:
        site = HttpSite(tmp_path_factory.mktemp("site"), stack, *limits, "--http-host", "faces.example:8443")
        site.client.create_collection("door")
        site.client.enroll("door", "Eileen", COLLINS)
        yield site
        assert not site.records(level="error")


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:
        yield lambda *options: HttpSite(tmp_path, stack, *options)


def status(caller):
    reply = HTTPResponse(caller)
    reply.begin()
    return reply.status


def test_every_route_checks_its_key(site):
    nobody = site.connect(None)
    for route in routes.ROUTES:
        statuses = {
            key: nobody.request("POST", route.path, key and {"Authorization": f"bearer {key}"}).status
            for key in (None, FULL[:-1], RECOGNITION, FULL)
        }
        recognises = route.path in ("/v1/analyze", "/v1/verify", "/v1/plugins")
        assert statuses[FULL] in (200, 400)
        assert [*statuses.values()][:3] == [401, 401, statuses[FULL] if recognises else 403]


@pytest.mark.parametrize(
    ("method", "key", "status"), [("stream", None, 401), ("events", "x", 401), ("events", RECOGNITION, 403)]
)
def test_a_wrong_key_fails_the_handshake(site, method, key, status):
    with pytest.raises(InvalidStatus, match=str(status)), site.connect(key).socket(method, collection="door"):
        pass


def test_no_session_ticket_races_with_a_clients_request(site):
    caller = site.upload(0)
    assert status(caller) == 400
    assert (caller.version(), caller.session.has_ticket) == ("TLSv1.3", False)


def test_the_recognition_key_gets_only_a_candidate_who_matched(site):
    camera = site.connect(RECOGNITION)
    assert site.client.analyze(HOPPER, collection="door")[0].candidates
    streamed = [result.faces for result in camera.stream([HOPPER, COLLINS], collection="door")]
    for (stranger,), (known,) in (
        streamed,
        [camera.analyze(p, collection="door") for p in (HOPPER, COLLINS)],
    ):
        assert (stranger.candidates, stranger.threshold, known.person) == ([], None, "Eileen")


def test_signing_in_gives_a_token_for_calls_and_a_cookie_for_pictures_only(site):
    reply, nobody = site.client.request("POST", "/v1/session"), site.connect(None)
    token, (cookie, *flags) = reply.json()["token"], reply.headers["set-cookie"].split("; ")
    assert {"HttpOnly", "Secure", "SameSite=strict"} <= set(flags)
    assert FULL not in token + cookie

    page = site.connect(token)
    picture = f"/v1/face_image?collection=door&face={page.faces('door', 'Eileen')[0].id}"
    assert [each.request("GET", "/v1/session").json()["key"] for each in (page, nobody)] == ["full", "none"]
    assert nobody.request("GET", picture, {"Cookie": cookie}).status == 200
    assert nobody.request("GET", "/v1/collections", {"Cookie": cookie}).status == 401
    with nobody.socket("events", subprotocols=["facewire", f"bearer.{token}"], collection="door") as events:
        assert events.subprotocol == "facewire"
        assert json.loads(events.recv(PATIENCE))["cursor"]

    expires, _, signature = token.partition(".")
    for wrong in (cookie.partition("=")[2], f"{int(expires) + 1}.{signature}", f"{'9' * 5000}.{signature}"):
        with fails("UNAUTHENTICATED"):
            site.connect(wrong).collections()
    assert [site.connect(key).request("POST", "/v1/session").status for key in (token, RECOGNITION)] == [
        401,
        403,
    ]
    assert "Max-Age=0" in nobody.request("DELETE", "/v1/session", {"Cookie": cookie}).headers["set-cookie"]


def test_a_caller_with_no_key_gets_nothing_that_is_derived_from_it(site):
    """The cookie's name is, and guesses at the key could be tried on it in private."""
    reply = site.connect(None).request("DELETE", "/v1/session")
    assert (reply.status, reply.headers.get("set-cookie")) == (200, None)


def test_a_token_expires_and_ends_with_its_key(monkeypatch):
    def sessions(key):
        return Sessions(Access("127.0.0.1:0", key), Calls(None))

    def request(bearer):
        return Request(
            {"type": "http", "scheme": "http", "headers": [(b"authorization", b"Bearer " + bearer)]}
        )

    holder = request(json.loads(sessions("one").sign_in(request(b"one")).body)["token"].encode())
    assert [sessions(key).key(holder).name for key in ("one", "another")] == ["FULL", "NONE"]
    later = time.time() + 8 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert sessions("one").key(holder).name == "NONE"


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("faces.example:8443", "https://faces.example:8443", 200),
        ("faces.example", "https://faces.example:8443", 200),
        ("127.0.0.1:8080", "https://faces.example:8443", 200),
        ("127.0.0.1:8080", "https://faces.example:9", 403),
        ("other.example", "https://other.example", 403),
    ],
)
def test_a_proxys_name_is_served_once_it_is_given(site, host, origin, status):
    assert site.client.request("GET", "/v1/plugins", {"Host": host, "Origin": origin}).status == status


def test_a_renewed_certificate_needs_no_restart(site, tmp_path):
    old, new = site.connect(FULL), certificate(tmp_path)
    shutil.copy(tmp_path / "tls.key", site.folder)
    assert old.plugins()  # The new key does not go with the old certificate, so the old pair stays.
    shutil.copy(new, site.folder)
    site.client = site.connect(FULL)
    assert site.client.plugins()
    assert site.connect(FULL).plugins()


def test_calls_are_counted_and_logged_with_nothing_private(site):
    for path in ("/v1/Babbage", "/v1/faces?collection=door&person=Babbage"):
        assert site.client.request("GET", path).status == 404
    with fails("NOT_FOUND"):
        site.client.name_visit("door", "Babbage", "Babbage")
    assert site.metric("calls_total", method="NameVisit", code="NOT_FOUND") == 1
    assert site.records(method="Enroll", code="OK")[0]["peer"].startswith("127.0.0.1:")
    told = site.log.read_text() + site.get("/metrics")[1]
    assert not any(private in told for private in ("Babbage", "Eileen", "secret"))


def test_what_is_beyond_the_limits_is_refused(site):
    with fails("TOO_LARGE"):
        site.client.analyze(bytes(5 * 2**20))
    for mebibytes in (5, 50):  # The second is more than the network buffers, so is refused while being sent.
        with site.client.socket("stream") as stream:
            stream.send(bytes(mebibytes * 2**20))
            with pytest.raises(ConnectionClosed, match="1009"):
                stream.recv(PATIENCE)
    with site.stalled() as pool:
        calls = [pool.submit(site.client.analyze, noise(0), **HELD) for _ in range(8)]
        until(lambda: site.metric("open_calls") == 8)
        reply = site.client.request("GET", "/v1/plugins")
        assert (reply.status, reply.headers["retry-after"]) == (429, "1")
    assert all(call.result() for call in calls)
    with site.camera(), site.camera(), fails("RESOURCE_EXHAUSTED", "--max-streams"):
        next(site.client.stream([COLLINS]))


def test_a_caller_who_leaves_frees_its_place(site):
    picture, before = COLLINS.read_bytes(), site.metric("calls_total", method="Analyze", code="CANCELLED")
    until(lambda: site.metric("open_streams") == 0)
    events = site.client.events("door")
    with site.stalled(), site.client.socket("stream", **HELD) as stream:
        stream.send(picture)
        callers = site.upload(len(picture), picture), site.upload(len(picture), picture[:100])
        until(lambda: [site.metric(n) for n in ("open_calls", "unread_calls", "open_streams")] == [1, 1, 2])
        for caller in (*callers, stream, events):
            caller.close()
        until(lambda: not any(site.metric(name) for name in ("open_calls", "unread_calls", "open_streams")))
    assert site.metric("calls_total", method="Analyze", code="CANCELLED") == before + 2


def test_uploads_that_never_arrive_lock_nobody_out(site):
    oldest = site.upload(1000)
    until(lambda: site.metric("unread_calls") == 1)
    others = [site.upload(length) for length in (1000, 3 * 2**20) * 10]
    assert status(oldest) == 429
    assert site.client.analyze(COLLINS)
    assert site.metric("open_calls") == 0
    for caller in others:
        caller.close()
    until(lambda: site.metric("unread_calls") == 0)


@pytest.mark.slow
def test_silent_connections_are_closed(start):
    site = start("--request-timeout", 1)
    with site.camera() as (send, results):
        silent, partial = site.dial(), site.dial()
        partial.sendall(b"POST /v1/analyze HTTP/1.1\r\n")
        assert status(site.upload(1000, b"some")) == 408
        assert silent.recv(1) == partial.recv(1) == b""
        send()
        assert next(results).faces


def test_sigterm_finishes_what_is_in_flight_and_ends_streams(start):
    site = start("--grace", 10 * PATIENCE)
    site.client.create_collection("door")
    events, _idle_connection = site.client.events("door"), site.dial()
    with site.camera() as (send, busy), site.camera(video=True) as (_, idle):
        with site.stalled() as pool:
            calls = [pool.submit(site.client.analyze, noise(0), **HELD) for _ in range(2)]
            send()
            until(lambda: site.metric("queue_depth") == 2)  # With the subscription's next look.
            site.process.terminate()
            with fails("UNAVAILABLE", "stopping"):
                next(idle)
            time.sleep(0.3)  # So that uvicorn has begun to stop.
        assert all(call.result() for call in calls)
        assert next(busy).faces
        for ended in (busy, events):
            with fails("UNAVAILABLE", "stopping"):
                next(ended)
    assert site.process.wait(PATIENCE) == 0
    assert {record["level"] for record in site.records()} == {"info"}


@pytest.mark.slow
def test_stopping_keeps_to_the_grace(start):
    site = start("--grace", 0.5, "--request-timeout", 10 * PATIENCE)
    with site.camera() as (send, _), site.stalled():
        send()
        site.upload(1000), site.upload(COLLINS.stat().st_size, COLLINS.read_bytes())
        until(lambda: site.metric("open_calls") == site.metric("unread_calls") == 1)
        site.process.terminate()
        site.process.wait(PATIENCE)
    assert not site.records(level="error")


@pytest.mark.slow
def test_a_port_in_use_is_named(site):
    address = site.client.url.removeprefix("https://")
    failed = run("serve", "--listen", "127.0.0.1:0", "--store", ":memory:", "--http", address, status=2)
    assert f"Cannot listen on {address}" in failed.stderr
