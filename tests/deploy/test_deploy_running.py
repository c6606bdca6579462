"""The containers' own commands and environments, run as local processes against real services."""

import base64
import json
import os
import shutil
import subprocess
from contextlib import ExitStack

import onnx
import pytest

from facewire import Client
from support import COLLINS, HOPPER, ROOT, certificate, fails
from support.containers import DEPLOY, REPLICAS, SITE, Image, Node, instructions, moved, rendered
from support.http_client import HttpClient
from support.services import (
    PATIENCE,
    free_port,
    kubernetes,
    mqtt,
    postgres,
    program,
    rtsp,
    running,
    until,
    webhook,
)
from support.synthetic_video import scene

pytestmark = pytest.mark.kubernetes

EXAMPLE = ROOT / "examples/facewire-quality"


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def image(tmp_path, models):
    return Image(tmp_path / "image", models)


@pytest.fixture
def node(tmp_path, stack, image):
    def make(values):
        quick = {"image": {"tag": "test"}, "seconds": {"drainDelay": 0}, **values}
        return Node(rendered(kubernetes.Cluster(tmp_path), quick), {"facewire:test": image}, tmp_path, stack)

    return make


@pytest.fixture
def connect(tmp_path, stack):
    def client(node, pod, key="api-key"):
        (authority := tmp_path / "ca.crt").write_text(node.secret("facewire-tls")["ca.crt"])
        return stack.enter_context(Client(pod.address, node.secret("facewire-keys").get(key), tls=authority))

    return client


def names(client, **options):
    results = client.stream([COLLINS, HOPPER, COLLINS], collection="staff", **options)
    return [result.error or result.faces[0].person for result in results]


def enrol(client):
    client.create_collection("staff")
    client.enroll("staff", "Eileen", COLLINS)


def test_one_pod_keeps_its_gallery_and_takes_calibrations(node, connect, image, engine):
    one, before = node({"calibrations": {"existingConfigMap": "tables"}}), image.files()
    table = {"rates": [0.1, 1e-9], "scores": [0.625, 0.625], "people": 2, "pictures": 2}
    name = engine.pipeline.encoder(None).calibration_files.own.name
    one.objects["ConfigMap", "tables"] = {"data": {name: json.dumps(table)}}
    pod = one.start("facewire")
    enrol(connect(one, pod))
    with fails("UNAUTHENTICATED"):
        connect(one, pod, key=None).plugins()
    pod.process.terminate()
    assert pod.process.wait(PATIENCE) == 0

    camera = connect(one, one.start("facewire"), "recognition-key")
    assert names(camera) == ["Eileen", None, "Eileen"]
    assert camera.verify(COLLINS, HOPPER).threshold == 0.625
    assert image.files() == before


def with_no_sharpness(network):
    """Stands for retrained weights: it calls every face blurred."""
    graph = network.graph
    graph.node.append(onnx.helper.make_node("Neg", [graph.output[0].name], ["negated"]))
    graph.output[0].name = "negated"
    return network


@pytest.mark.triton
@pytest.mark.postgres
def test_replicas_of_a_derived_image_share_triton_and_postgresql(node, connect, image, stack, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "site/plugins/facewire-quality")
    (tmp_path / "site/weights").mkdir()
    weights = with_no_sharpness(onnx.load(EXAMPLE / "facewire_quality/quality.onnx"))
    onnx.save(weights, tmp_path / "site/weights/quality.onnx")
    with pytest.raises(subprocess.CalledProcessError):  # The weights would go unused.
        image.derive(tmp_path / "site", tmp_path)
    image.derive(tmp_path / "site", tmp_path, WEIGHTS="yes")

    site, before = node({**REPLICAS, "triton": {"enabled": True, "gpus": 0}}), image.files()
    url = stack.enter_context(postgres.server())
    site.objects["Secret", "facewire-postgres"] = {"data": {"url": base64.b64encode(url.encode())}}
    triton, first, second = map(site.start, ("facewire-triton", "facewire", "facewire"))
    admin, camera = connect(site, first), connect(site, second, "recognition-key")
    enrol(admin)
    assert names(camera) == ["Eileen", None, "Eileen"]
    video = camera.stream([COLLINS] * 5, collection="staff", video=True, plugins=["quality"])
    (face,) = list(video)[-1].faces
    assert (face.person, face.attributes["quality"].label) == ("Eileen", "blurred")
    admin.forget("staff", "Eileen")
    assert names(camera) == [None] * 3

    assert triton.passes("livenessProbe")
    triton.process.terminate()
    until(lambda: not second.passes("readinessProbe"))
    assert second.passes("livenessProbe")
    assert image.files() == before
    logs = first.log.read_text() + second.log.read_text()
    for private in ("Eileen", "hunter2", *site.secret("facewire-keys").values()):
        assert private not in logs


@pytest.mark.mqtt
@pytest.mark.postgres
@pytest.mark.rtsp
def test_the_site_pod_watches_and_reports_with_urls_from_secrets(node, connect, stack, tmp_path):
    site, port = node({"replicas": 2, "postgres": REPLICAS["postgres"], **SITE}), free_port()
    door = f"rtsp://{rtsp.USER}:{rtsp.PASSWORD}@{stack.enter_context(rtsp.server(tmp_path))}/door"
    stack.enter_context(mqtt.broker(tmp_path, port))
    hook, home = stack.enter_context(webhook.receiver()), stack.enter_context(mqtt.subscriber(port))
    secrets = {
        "facewire-postgres": {"url": stack.enter_context(postgres.server())},
        "cameras": {"door": door},
        "webhook": {"url": hook.url, "secret": webhook.SECRET},
        "broker": {"url": mqtt.url(port)},
    }
    for name, data in secrets.items():
        site.objects["Secret", name] = {"data": {k: base64.b64encode(v.encode()) for k, v in data.items()}}
    engine = site.start("facewire")
    enrol(admin := connect(site, engine))
    owner = site.start("facewire-site", "StatefulSet")
    with rtsp.camera(door, scene(("collins", 120, 160))):
        until(lambda: hook.requests and mqtt.events(home))
        assert [(visit.source, visit.person) for visit in admin.visits("staff")] == [("door", "Eileen")]
        assert [body["type"] for body in (*hook.bodies(), *mqtt.events(home))] == ["visit.arrived"] * 2
    assert "Camera" not in engine.log.read_text()
    assert "hunter2" not in owner.log.read_text()


def test_the_compose_service_needs_its_keys_and_then_serves(image, stack, tmp_path):
    files = ["-f", DEPLOY / "compose.yaml", "-f", DEPLOY / "compose.http.yaml"]
    command = [program("docker-compose"), "--env-file", os.devnull, *files, "config"]
    assert "FACEWIRE_" in subprocess.run(command, env={}, capture_output=True, text=True).stderr
    keys = {"FACEWIRE_API_KEY": "full", "FACEWIRE_RECOGNITION_KEY": "camera"}
    service = json.loads(subprocess.check_output([*command, "--format=json"], env=keys))["services"][
        "facewire"
    ]
    http, port = sorted(service["ports"], key=lambda port: port["target"])
    assert port["host_ip"] == http["host_ip"] == "127.0.0.1"

    address, cert = f"127.0.0.1:{free_port()}", certificate(tmp_path)
    places = {f"0.0.0.0:{port['target']}": address, "127.0.0.1:9464": f"127.0.0.1:{free_port()}"}
    places[f"0.0.0.0:{http['target']}"] = http_address = f"127.0.0.1:{free_port()}"
    places |= dict.fromkeys(
        [*service["tmpfs"], *(volume["target"] for volume in service["volumes"])], tmp_path
    )
    places |= {"/cache": os.environ["FACEWIRE_CACHE"], "/run/secrets": tmp_path}
    env = image.environment(places, service["environment"])
    start = [
        word for kind in ("ENTRYPOINT", "CMD") for word in json.loads(instructions("Dockerfile", kind)[0])
    ]
    check = json.loads(moved(instructions("Dockerfile", "HEALTHCHECK")[0].partition("CMD")[2], places))
    assert subprocess.run(check, env=env, capture_output=True).returncode == 1
    stack.enter_context(running(start, tmp_path / "log", "Listening on", env=env))
    subprocess.run(check, env=env, check=True)
    with Client(address, "full", tls=cert) as client:
        enrol(client)
        assert names(client) == ["Eileen", None, "Eileen"]
    with HttpClient(f"https://{http_address}", "camera", cert) as client:
        assert names(client) == ["Eileen", None, "Eileen"]
