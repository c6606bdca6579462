"""A network camera of one's own."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def camera(picture: Callable[[float], bytes], rate: float = 10, port: int = 0) -> Iterator[str]:
    """Serve Motion JPEG on loopback, and give its URL.

    `picture` is asked `rate` times a second for a JPEG, and is given the seconds since the viewer connected.
    """
    stop = threading.Event()

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response_only(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            start = time.monotonic()
            with suppress(OSError):
                while not stop.wait(1 / rate):
                    jpeg = picture(time.monotonic() - start)
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    self.wfile.write(head.encode() + jpeg + b"\r\n")

    with ThreadingHTTPServer(("127.0.0.1", port), Stream) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/camera.mjpg"
        finally:
            stop.set()
            server.shutdown()
