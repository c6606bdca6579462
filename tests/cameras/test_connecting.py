"""Cameras over HTTPS, with the certificates that cameras really have, and attached cameras on a Mac."""

import base64
import errno
import http.server
import itertools
import ssl
import subprocess
import threading
import traceback
from contextlib import closing, contextmanager, suppress
from functools import partial

import av
import numpy as np
import pytest

from facewire.cameras import sources, video_decoding
from support import fails
from support.services import PATIENCE, free_port

HERE, ELSEWHERE = "subjectAltName=IP:127.0.0.1", "subjectAltName=DNS:camera.example"
LOGIN = "viewer:hunter2"
PATHS = ["mjpeg", "live.m3u8"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Certificates, and what the camera serves."""
    folder = tmp_path_factory.mktemp("camera")

    def openssl(command, *more):
        subprocess.run(["openssl", *command.split(), *more], cwd=folder, check=True, capture_output=True)

    def make(name, subject, extension="basicConstraints=CA:FALSE", issuer=None, days=2):
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key"
        openssl(f"req {key} -out request -subj", f"/CN={subject}")
        (folder / "extension").write_text(extension)
        signer = f"-CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial" if issuer else f"-signkey {name}.key"
        openssl(f"x509 -req -in request -extfile extension -days {days} {signer} -out {name}.crt")

    for authority in ("public", "office"):
        make(authority, authority, "basicConstraints=CA:TRUE")
        make(f"from-{authority}", "camera", HERE, authority)
    make("misnamed", "camera", ELSEWHERE, "office")
    make("factory", "IP Camera")
    make("impostor", "IP Camera")
    make("only-an-address", "127.0.0.1")
    make("expired", "camera", HERE, days=0)
    openssl("x509 -in factory.crt -outform der -out factory.der")
    both = "".join((folder / f"{name}.crt").read_text() for name in ("office", "factory"))
    (folder / "notepad.txt").write_text(f"Our cameras\n{both}", "utf-8-sig", newline="\r\n")

    live = {"hls_time": "1", "hls_flags": "omit_endlist"}
    for name, kind, codec, options in [
        ("mjpeg", "mpjpeg", "mjpeg", {}),
        ("live.m3u8", "hls", "libx264", live),
    ]:
        with av.open(folder / name, "w", kind, options) as output:
            stream = output.add_stream(codec, 10, {"g": "10"}, width=64, height=48)
            stream.codec_context.pix_fmt = "yuvj420p"
            for _ in range(40):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8))))
            output.mux(stream.encode())
    return folder


@pytest.fixture(autouse=True)
def system(folder, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "public.crt"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


class Handler(http.server.SimpleHTTPRequestHandler):
    def handle(self):
        with suppress(OSError):  # Its callers hang up early.
            super().handle()

    def do_GET(self):
        if self.path.startswith("/expired"):
            return self.send_error(403)
        if self.path.startswith("/moved"):
            self.send_response(302)
            self.send_header("Location", f"http://127.0.0.1:{self.server.server_port}/live0.ts")
            return self.end_headers()
        if self.headers["Authorization"] == f"Basic {base64.b64encode(LOGIN.encode()).decode()}":
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="camera"')
        return self.end_headers()

    def send_header(self, name, value):
        if name != "Content-Length":  # A camera's stream has no end.
            super().send_header(name, value)


@contextmanager
def camera(folder, certificate):
    """Gives its URL, with the login."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(folder / f"{certificate}.crt", folder / f"{certificate}.key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"https://{LOGIN}@127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def widths(source, count=15, timeout=PATIENCE):
    with closing(video_decoding.frames(*sources.parse([source]), timeout, lambda: None)) as frames:
        return [frame.image.width for frame in itertools.islice(frames, count)]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    ("shown", "own"),
    [
        ("from-public", None),
        ("from-public", "factory.crt"),
        ("from-office", "office.crt"),
        ("misnamed", "misnamed.crt"),
        ("factory", "factory.der"),
        ("factory", "notepad.txt"),
    ],
)
def test_a_trusted_camera_gives_frames(folder, monkeypatch, shown, own, path):
    monkeypatch.setenv("FACEWIRE_CAMERA_CA", str(folder / own) if own else "")
    with camera(folder, shown) as url:
        assert widths(f"{url}/{path}") == [64] * 15


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    ("shown", "own", "cause"),
    [
        ("factory", None, "self.signed.*FACEWIRE_CAMERA_CA"),
        ("impostor", "factory.crt", "self.signed"),
        ("from-office", None, "issuer"),
        ("misnamed", "office.crt", "mismatch"),
        ("expired", "expired.crt", "expired.*Renew"),
        ("only-an-address", "only-an-address.crt", "not an IP address"),
        (None, None, "does not use TLS"),
        ("factory", "absent.crt", "FACEWIRE_CAMERA_CA cannot be read: No such file"),
        ("factory", "factory.key", "FACEWIRE_CAMERA_CA cannot be read: it is not"),
    ],
)
def test_any_other_is_refused_with_the_cause(folder, monkeypatch, shown, own, cause, path):
    monkeypatch.setenv("FACEWIRE_CAMERA_CA", str(folder / own) if own else "")
    with camera(folder, shown) as url, fails("UNSUPPORTED", cause) as caught:
        widths(f"{url}/{path}")
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("path", PATHS)
def test_a_camera_that_is_off_is_worth_another_try_and_a_wrong_login_is_not(folder, monkeypatch, path):
    monkeypatch.setenv("FACEWIRE_CAMERA_CA", str(folder / "factory.crt"))
    with fails("UNAVAILABLE", "refused"):
        widths(f"https://127.0.0.1:{free_port()}/{path}")
    with camera(folder, "factory") as url:
        with fails("UNAVAILABLE", "404"):
            widths(f"{url}/absent/{path}")
        with fails("UNAUTHENTICATED"):
            widths(f"{url.replace('hunter2', 'wrong')}/{path}")


@pytest.mark.parametrize(
    ("segments", "cause"), [("file://{}/live", "."), ("moved", "not an https://"), ("expired", "403")]
)
def test_a_segment_that_is_local_unencrypted_or_expired_is_not_read(folder, segments, cause):
    playlist = (folder / "live.m3u8").read_text().replace("live", segments.format(folder))
    (folder / "odd.m3u8").write_text(playlist)
    with camera(folder, "from-public") as url, fails("UNAVAILABLE", cause):
        widths(f"{url}/odd.m3u8")


class MacCamera:
    """Stands in for FFmpeg's avfoundation driver, which takes only a listed rate and never waits."""

    def __init__(self, container, frames):
        self._container, self._packets = container, itertools.islice(container.demux(), frames)

    def __getattr__(self, name):
        return getattr(self._container, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._container.close()

    def demux(self):
        yield from itertools.islice(self._packets, 1)
        raise av.error.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")


@pytest.mark.parametrize("listed", ["30", "60", "ntsc"])
def test_a_macs_camera_is_asked_for_a_rate_that_it_has_and_is_waited_for(folder, monkeypatch, listed):
    def opened(device, format, options, timeout, real=av.open):
        assert (device, format) == ("0", "avfoundation")
        if options.get("framerate", "ntsc") != listed:
            raise av.error.OSError(errno.EIO, "Input/output error")
        return MacCamera(real(folder / "mjpeg", format="mpjpeg"), frames=3)

    monkeypatch.setattr(av, "open", opened)
    monkeypatch.setattr(av, "formats_available", {"avfoundation"})
    monkeypatch.setitem(sources._DRIVERS, sources.sys.platform, sources._DRIVERS["darwin"])
    assert widths("camera:0", 3) == [64] * 3
    with fails("UNAVAILABLE", "silent|no picture"):
        widths("camera:0", 4, timeout=0.05)
