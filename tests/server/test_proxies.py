"""An office has a proxy for the hub. Nothing that is meant for this machine goes to it."""

import hashlib
import socketserver
import threading
import urllib.request

import pytest
from huggingface_hub import close_session, constants

from facewire import Client, FacewireError
from facewire.cameras import sources, video_decoding
from facewire.common.proxies import is_local
from facewire.models import hub
from support import ROOT, fails, run
from support.services import PATIENCE, proxy
from support.services import hub as stand_in


@pytest.fixture
def asked():
    with proxy.in_use() as asked:
        yield asked


@pytest.mark.parametrize(
    "target", ["127.0.0.1:{}", "localhost:{}", "dns:///localhost:{}", "ipv4:127.0.0.1:{}"]
)
def test_a_client_reaches_a_local_server(server, asked, target):
    with Client(target.format(server.address.rpartition(":")[2])) as client:
        assert client.plugins()
    assert not asked


def test_a_client_still_takes_the_proxy_to_another_machine(asked):
    with Client("faces.invalid:50051") as client, fails("UNAVAILABLE"):
        client.plugins()
    assert set(asked) == {"faces.invalid:50051"}


@pytest.mark.parametrize(
    ("address", "local"),
    [
        ("127.8.9.1:1", True),
        ("[::1]:1", True),
        ("ipv6:[::1]:1", True),
        ("[::ffff:127.0.0.1]:1", True),
        ("0.0.0.0:1", True),
        ("[::]:1", True),
        ("LocalHost.", True),
        ("faces.localhost:1", True),
        ("https://user:p@ss@localhost/video", True),
        ("dns://127.0.0.1/faces.invalid:1", False),
        ("http://localhost@faces.invalid/", False),
        ("localhost.invalid:1", False),
        ("127.0.0.1.invalid:1", False),
        ("192.0.2.1:1", False),
        ("", False),
    ],
)
def test_which_addresses_are_this_machine(address, local):
    assert is_local(address) == local


def test_a_local_mirror_of_the_hub_is_reached(asked, monkeypatch, tmp_path):
    model = hub.Pinned("a/b", "main", "file", hashlib.sha256(b"weights").hexdigest())
    close_session()  # It has read the variables already.
    try:
        with stand_in.running() as mirror:
            mirror.serve(model, b"weights")
            template = mirror.endpoint + "/{repo_id}/resolve/{revision}/{filename}"
            monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
            hub.download(model, tmp_path / "file")
    finally:
        close_session()
    assert not asked


@pytest.mark.parametrize(
    "url", ["http://{}/video", "https://{}/video", "https://{}/a.m3u8", "rtsp://{}/a", "rtsps://{}/a"]
)
def test_a_local_camera_is_reached(asked, url):
    class HangingUp(socketserver.BaseRequestHandler):
        def handle(self):
            callers.append(self.client_address)

    callers = []
    with socketserver.TCPServer(("127.0.0.1", 0), HangingUp) as camera:
        threading.Thread(target=camera.serve_forever, args=(0.01,), daemon=True).start()
        (source,) = sources.parse([url.format(f"127.0.0.1:{camera.server_address[1]}")])
        with pytest.raises(FacewireError):
            next(video_decoding.frames(source, PATIENCE, lambda: None))
        camera.shutdown()
    assert callers
    assert not asked


def test_a_local_camera_leaves_an_exemption_of_every_host_in_force(asked, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    sources.parse(["rtsp://127.0.0.1/a"])
    assert urllib.request.proxy_bypass("camera.invalid")


@pytest.mark.slow
def test_the_demo_runs(asked, tmp_path):
    assert "Wrote" in run("--out", tmp_path / "faces.jpg", program=[ROOT / "examples/demo.py"]).stdout
    assert not asked
