"""A server as its operator runs it, and ways to look at it."""

import json
import queue
import shutil
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from facewire import Client, testing
from support import COLLINS, ROOT, certificate, installed
from support.services import until

FULL, RECOGNITION = "full-secret", "camera-secret"
HELD = {"aligned": True, "plugins": ["gate"]}
SERVING, NOT_SERVING = health_pb2.HealthCheckResponse.SERVING, health_pb2.HealthCheckResponse.NOT_SERVING


class Site:
    """A server with TLS, both keys, metrics and two workers, and ways to look at it."""

    def __init__(self, folder, stack, *options, plugin_timeout=86_400):
        self.folder, self.log, self._stack = folder, folder / "log", stack
        self.cert = certificate(folder)
        shutil.copy(ROOT / "tests/support/plugins/gate.py", folder)
        env = {
            "FACEWIRE_API_KEY": FULL,
            "FACEWIRE_RECOGNITION_KEY": RECOGNITION,
            "GATE": str(folder / "shut"),
            "FACEWIRE_PLUGIN_TIMEOUT": str(plugin_timeout),
        }
        options += ("--tls-cert", self.cert, "--tls-key", folder / "tls.key", "--metrics", "127.0.0.1:0")
        with installed(folder, "gate", {"gate": "gate"}):
            server = stack.enter_context(testing.server(*options, "--cores", 1, env=env, log=self.log))
        self.address, self.process = server.address, server.process
        self._monitor = self.records(message="Serving")[0]["metrics"]
        self.client = self.connect(FULL)

    def connect(self, key):
        return self._stack.enter_context(Client(self.address, key, tls=self.cert))

    def channel(self):
        credentials = grpc.ssl_channel_credentials(self.cert.read_bytes())
        return self._stack.enter_context(grpc.secure_channel(self.address, credentials))

    def records(self, **wanted):
        records = map(json.loads, self.log.read_text().split("\n")[:-1])
        return [record for record in records if wanted.items() <= record.items()]

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://{self._monitor}{path}") as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, ""

    def metric(self, name, **labels):
        samples = (
            s for family in text_string_to_metric_families(self.get("/metrics")[1]) for s in family.samples
        )
        return sum(
            s.value for s in samples if s.name == f"facewire_{name}" and labels.items() <= s.labels.items()
        )

    @contextmanager
    def stalled(self):
        """Gives threads to call from. Until the end, whatever runs the analyzer `gate` keeps its worker."""
        until(lambda: self.metric("open_calls") == 0)
        (self.folder / "shut").touch()
        with ThreadPoolExecutor(100) as pool:
            try:
                yield pool
            finally:
                (self.folder / "shut").unlink()

    @contextmanager
    def camera(self, **options):
        """An open stream. Gives a function that sends a frame, and the results."""
        frames = queue.SimpleQueue()
        with closing(self.client.stream(iter(frames.get, None), **HELD, **options)) as results:
            try:
                frames.put(COLLINS)
                assert next(results).faces
                yield lambda: frames.put(COLLINS), results
            finally:
                frames.put(None)


def health(channel, service=""):
    return health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service)).status
