"""MediaMTX with a login, and cameras that publish to it."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import av

from support.services import PATIENCE, free_port, program, running

USER, PASSWORD = "viewer", "hunter2=secret"
_RATE = 10


@contextmanager
def server(folder, tls=None):
    """Gives the server's `HOST:PORT`. Any path may be published and read, with the login.

    `tls` is a further `HOST:PORT`, for RTSPS with the folder's `tls.crt` and `tls.key`.
    """
    address = f"127.0.0.1:{free_port()}"
    permissions = [{"action": "publish"}, {"action": "read"}]
    settings = {
        "rtspAddress": address,
        "rtspTransports": ["tcp"],
        "readTimeout": f"{PATIENCE}s",
        "authInternalUsers": [{"user": USER, "pass": PASSWORD, "permissions": permissions}],
        "paths": {"all_others": {}},
        **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),  # Each would open ports of its own.
    }
    if tls:
        settings |= {"rtspEncryption": "optional", "rtspsAddress": tls}
        settings |= {"rtspServerCert": "tls.crt", "rtspServerKey": "tls.key"}
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    with running([program("mediamtx"), "mediamtx.yml"], folder / "mediamtx.log", "listener opened"):
        yield address


@contextmanager
def camera(url, picture):
    """Publishes a BGR picture as live H.264. While the event that it gives is set, the camera hangs."""
    hung, off = threading.Event(), threading.Event()

    def publish():
        with av.open(url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as output:
            stream = output.add_stream("libx264", _RATE, {"preset": "ultrafast", "tune": "zerolatency"})
            stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
            stream.codec_context.gop_size = _RATE // 2
            for index in itertools.count():
                if off.wait(1 / _RATE):
                    return
                if not hung.is_set():
                    frame = av.VideoFrame.from_ndarray(picture, "bgr24")
                    frame.pts = index
                    output.mux(stream.encode(frame))

    with ThreadPoolExecutor(1) as pool:
        publishing = pool.submit(publish)
        try:
            yield hung
        finally:
            off.set()
            publishing.result()
