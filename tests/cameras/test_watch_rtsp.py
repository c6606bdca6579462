import json
import signal
import time
from datetime import datetime

import pytest
from test_watch import EILEEN, GRACE, Watch, piped, played, story

import facewire
from facewire import testing
from support import COLLINS, certificate, run
from support.services import PATIENCE, free_port, rtsp
from support.synthetic_video import scene

pytestmark = pytest.mark.rtsp


@pytest.fixture
def url(tmp_path):
    with rtsp.server(tmp_path) as address:
        yield f"rtsp://{rtsp.USER}:{rtsp.PASSWORD}@{address}/door"


@pytest.fixture
def store(tmp_path):
    with facewire.Engine(tmp_path / "gallery.db") as engine:
        engine.enroll(engine.create_collection("staff").name, "Eileen", COLLINS)
    return tmp_path / "gallery.db"


def test_a_camera_that_is_off_then_lost_then_hangs(url, store, tmp_path):
    options = ("--collection", "staff", "--store", store, "--timeout", 2, "--draw", tmp_path / "out")
    started = time.time()
    with Watch("env:DOOR", *options, env={"DOOR": f"{url}?key={rtsp.PASSWORD}"}) as watch:
        watch.until("lost")
        with rtsp.camera(url, scene(EILEEN)):
            arrived = watch.until("arrived", person="Eileen")
        watch.until("left", person="Eileen", cause="lost")
        with rtsp.camera(url, scene(EILEEN)) as hung:
            watch.until("arrived", person="Eileen")
            hung.set()
            watch.until("left", person="Eileen", cause="lost")
            hung.clear()
            watch.until("arrived", person="Eileen")
            complaints = watch.interrupt(status=0)
    assert started < arrived["time"] < time.time()
    assert datetime.fromisoformat(arrived["clock"]).timestamp() == pytest.approx(arrived["time"], abs=1.01)
    assert [event for event, *_ in story(watch.events)] == ["arrived", "left"] * (
        len(story(watch.events)) // 2
    )
    assert "hunter2" not in complaints + json.dumps(watch.events)
    (video,) = (tmp_path / "out").iterdir()
    assert video.name == "127.0.0.1.faces.mp4"
    assert len(played(video)) == watch.events[-1]["frames"]


def test_a_server_that_is_killed_and_then_hangs(url, store, tmp_path):
    address, key = f"127.0.0.1:{free_port()}", {"FACEWIRE_API_KEY": "the-server-s-own-key"}
    options = ("--server", address, "--collection", "staff", "--timeout", 3, "--draw", tmp_path / "out")

    def serve():
        return testing.server("--listen", address, "--store", store, env=key)

    with (
        rtsp.camera(url, scene(EILEEN)),
        serve() as first,
        piped(tmp_path / "file") as show,
        Watch(f"door={url}", tmp_path / "file", *options, env=key) as watch,
    ):
        show(20, EILEEN, GRACE)
        watch.until("arrived", since=0, source="door")
        watch.until("arrived", since=0, source="file", person=None)
        killed = len(watch.events)
        first.process.kill()
        show(20, EILEEN, GRACE)
        watch.until("left", since=killed, source="door", cause="lost")
        with serve() as second:
            watch.until("arrived", source="door", person="Eileen")
            watch.until("watching", since=killed, source="file")
            second.process.send_signal(signal.SIGSTOP)
            try:
                silent = {"reason": "DEADLINE_EXCEEDED", "message": "The server was silent for 3 s."}
                watch.until("lost", source="door", error=silent)
            finally:
                second.process.send_signal(signal.SIGCONT)
            woken = len(watch.events)
            show(31, EILEEN)
            watch.until("left", source="file", person=None)
            watch.until("arrived", since=woken, source="door")
            watch.interrupt(status=130)
            wrong = run("watch", url, *options[:2], env={"FACEWIRE_API_KEY": "not-the-right-key"}, status=2)
    assert "UNAUTHENTICATED" in wrong.stderr
    assert story(watch.events, "file") == [
        ("arrived", "Eileen", 3),
        ("arrived", None, 3),
        ("left", None, 6.9),
        ("left", "Eileen", 10),
    ]
    times = [time for time, _ in played(tmp_path / "out/file.faces.mp4")]
    assert times == pytest.approx([index / 10 for index in range(watch.events[-1]["frames"])])


def test_a_wrong_password_is_not_tried_again_or_shown(url, server):
    done = run("watch", url.replace("secret", "wrong"), "--server", server.address, "--json", status=2)
    assert json.loads(done.stdout)["error"]["reason"] == "UNAUTHENTICATED"
    assert "hunter2" not in done.stdout + done.stderr


def test_rtsps_with_the_cameras_own_certificate_which_names_another_host(server, tmp_path):
    own, secure = certificate(tmp_path, "DNS:camera-00408c"), f"127.0.0.1:{free_port()}"
    login = f"{rtsp.USER}:{rtsp.PASSWORD}"
    arguments = f"rtsps://{login}@{secure}/door", "--server", server.address, "--timeout", PATIENCE
    with rtsp.server(tmp_path, secure) as plain, rtsp.camera(f"rtsp://{login}@{plain}/door", scene(EILEEN)):
        with Watch(*arguments, env={"FACEWIRE_CAMERA_CA": str(own)}) as watch:
            watch.until("arrived")
            watch.interrupt(status=0)
        refused = run("watch", *arguments, status=2).stderr
    assert "self-signed certificate" in refused
    assert "FACEWIRE_CAMERA_CA" in refused
    assert "hunter2" not in refused
