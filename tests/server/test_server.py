"""The server as clients in other languages meet it."""

import base64
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import grpc
import numpy as np
import pytest
from google.rpc import error_details_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_status import rpc_status

from facewire import Client, Reason, testing
from facewire.rpc import codes
from facewire.v1 import gallery_pb2, gallery_pb2_grpc, image_pb2, recognition_pb2_grpc
from facewire.v1 import recognition_pb2 as pb
from support import COLLINS, noise, opened, run, saved

CONFIG = pb.StreamAnalyzeRequest(config={})
FRAME = pb.StreamAnalyzeRequest(frame={"image": {"encoded": COLLINS.read_bytes()}})


@pytest.fixture(scope="module")
def channel(server):
    with grpc.insecure_channel(server.address) as channel:
        yield channel


@pytest.fixture(scope="module")
def recognition(channel):
    return recognition_pb2_grpc.RecognitionServiceStub(channel)


def refusal(call):
    with pytest.raises(grpc.RpcError) as caught:
        call()
    info = error_details_pb2.ErrorInfo()
    assert rpc_status.from_call(caught.value).details[0].Unpack(info)
    return caught.value.code().name, info.reason, info.domain


def health(channel, service=""):
    return health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service)).status


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")
def test_grpcurl_gets_faces_through_reflection(server):
    request = json.dumps({"image": {"encoded": base64.b64encode(COLLINS.read_bytes()).decode()}})
    command = ["grpcurl", "-plaintext", "-d", "@", server.address, "facewire.v1.RecognitionService/Analyze"]
    answer = json.loads(
        subprocess.run(command, input=request, capture_output=True, text=True, check=True).stdout
    )
    assert [len(face["landmarks"]) for face in answer["faces"]] == [5]


@pytest.mark.parametrize("service", ["", "facewire.v1.RecognitionService", "facewire.v1.GalleryService"])
def test_health(channel, service):
    assert health(channel, service) == health_pb2.HealthCheckResponse.SERVING


def test_every_reason_has_a_status_code():
    assert {reason: grpc.StatusCode[code] for reason, code in codes.CODES.items()}.keys() == set(Reason)


@pytest.mark.parametrize(
    ("request_", "code", "reason"),
    [
        ({}, "INVALID_ARGUMENT", "BAD_IMAGE"),
        ({"image": {"raw": {"data": bytes(192), "width": 8, "height": 8}}}, "INVALID_ARGUMENT", "BAD_IMAGE"),
        ({"options": {"false_match_rate": float("nan")}}, "INVALID_ARGUMENT", "INVALID_ARGUMENT"),
        ({"options": {"collection": "absent"}}, "NOT_FOUND", "NOT_FOUND"),
    ],
)
def test_errors_carry_error_info(recognition, request_, code, reason):
    assert refusal(lambda: recognition.Analyze(pb.AnalyzeRequest(**request_))) == (code, reason, "facewire")


@pytest.mark.parametrize("requests", [[], [FRAME], [CONFIG, FRAME, CONFIG]], ids=len)
def test_a_stream_in_the_wrong_order_is_refused(recognition, requests):
    assert refusal(lambda: list(recognition.StreamAnalyze(iter(requests))))[0] == "INVALID_ARGUMENT"


def test_a_wrong_raw_frame_costs_that_frame_alone(recognition):
    raw = {"data": b"x", "width": 64, "height": 64, "format": image_pb2.PIXEL_FORMAT_BGR}
    wrong = pb.StreamAnalyzeRequest(frame={"image": {"raw": raw}})
    results = recognition.StreamAnalyze(iter([CONFIG, wrong, FRAME]))
    assert [(result.error.reason, len(result.faces)) for result in results] == [("BAD_IMAGE", 0), ("", 1)]


def test_paging_repeats_and_skips_nothing_while_the_list_changes(channel, client):
    client.create_collection("paged")
    for name in "abcdé":
        client.enroll("paged", name, noise(0), aligned=True)

    def page(token, size=2):
        request = gallery_pb2.ListPeopleRequest(collection="paged", page_size=size, page_token=token)
        return gallery_pb2_grpc.GalleryServiceStub(channel).ListPeople(request)

    pages = [page("")]
    client.forget("paged", "b")
    while pages[-1].next_page_token:
        pages.append(page(pages[-1].next_page_token))
    assert [[person.name for person in page.people] for page in pages] == [["a", "b"], ["c", "d"], ["é"]]
    assert refusal(lambda: page("?"))[0] == refusal(lambda: page("", -1))[0] == "INVALID_ARGUMENT"


def test_an_open_address_needs_a_key_and_tls():
    assert (
        "--insecure" in run("serve", "--listen", "0.0.0.0:0", env={"FACEWIRE_API_KEY": "k"}, status=2).stderr
    )


def test_a_port_in_use_is_not_shared(server):
    assert "in use" in run("serve", "--listen", server.address, "--store", ":memory:", status=2).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_photos_of_many_sizes_do_not_pile_up_memory():
    photo, random = opened(COLLINS), np.random.default_rng(0)
    mebibytes = []
    with testing.server("--cores", "2") as server, Client(server.address) as client:
        for _ in range(2):  # The first fills the runtime's caches, whose size depends on the processor.
            frames = (saved(photo.resize(random.integers(100, 900, 2).tolist())) for _ in range(250))
            assert sum(len(result.faces) for result in client.stream(frames, embeddings=True)) > 125
            status = Path(f"/proc/{server.process.pid}/status").read_text()
            mebibytes.append(int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024)
    assert mebibytes[1] < min(mebibytes[0] + 60, 560)
