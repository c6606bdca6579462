"""An office's proxy, which lets nothing through."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@contextmanager
def in_use():
    """Names it in this process's variables, with no exemption. Gives the list of what it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def refuse(self):
            asked.append(self.path)
            self.send_error(403)

        do_CONNECT = do_GET = do_POST = refuse

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        for spelt in (str.lower, str.upper):
            for name in ("no_proxy", "no_grpc_proxy"):
                patch.setenv(spelt(name), "")
            for name in ("http_proxy", "https_proxy", "grpc_proxy", "all_proxy"):
                patch.setenv(spelt(name), f"http://127.0.0.1:{proxy.server_port}")
        try:
            yield asked
        finally:
            proxy.shutdown()
