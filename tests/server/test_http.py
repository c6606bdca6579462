"""HTTP as curl and browsers speak it. The API's own tests run over it too, through the `api` fixture."""

import inspect
import io
import json
import re
import socket
import subprocess
import sys
import uuid
from datetime import datetime
from urllib.parse import quote

import pytest
from PIL import Image
from websockets.exceptions import ConnectionClosed, InvalidStatus

from facewire.api import Api
from facewire.server import operations
from facewire.server.access import Access
from facewire.server.http import routes, websockets
from support import COLLINS, HOPPER, noise, run
from support.services import PATIENCE, program

FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'


@pytest.fixture
def curl(server):
    def call(path, *options):
        command = [program("curl"), "-s", "--noproxy", "*", "-w", "%{http_code}", *options, server.url + path]
        printed = subprocess.check_output(command)
        return int(printed[-3:]), json.loads(printed[:-3])

    return call


@pytest.fixture
def staff(client):
    name = client.create_collection(uuid.uuid4().hex).name
    client.enroll(name, "Eileen", COLLINS)
    return name


def refusal(reply):
    return reply.status, reply.json()["error"]["reason"]


def test_every_method_has_a_route_and_is_in_the_document(http):
    served = [*routes.ROUTES, *websockets.ROUTES]
    assert sorted(route.operation.name for route in served) == sorted(operations.OPERATIONS)
    methods = {name for name, _ in inspect.getmembers(Api, callable) if name[0] != "_"} - {"close"}
    document = http.request("GET", "/openapi.json").json()
    assert set(document["paths"]) == {f"/v1/{name}" for name in (*methods, "session")}


@pytest.mark.parametrize(
    "options",
    [
        ["-F", f"image=@{COLLINS}"],
        ["-F", f"image=<{COLLINS}"],
        ["--data-binary", f"@{COLLINS}"],
        ["--data-binary", f"@{COLLINS}", "-H", "Content-Type: image/jpeg", "-H", "Expect: 100-continue"],
        ["--data-binary", f"@{COLLINS}", "-H", "Transfer-Encoding: chunked", "-H", "Content-Type:"],
        ["--data-binary", f"@{COLLINS}", "-H", "Connection: Upgrade", "-H", "Upgrade: h2c"],
    ],
    ids=["form", "field", "body", "typed", "chunked", "offering HTTP/2"],
)
def test_one_curl_gets_names(curl, client, staff, options):
    status, reply = curl(f"/v1/analyze?collection={staff}", *options)
    assert (status, reply["faces"][0]["person"]) == (200, "Eileen")
    assert reply == {"faces": [face.to_dict() for face in client.analyze(COLLINS, collection=staff)]}


def test_verify_takes_two_files(curl):
    same, other = (curl("/v1/verify", "-F", f"a=@{COLLINS}", "-F", f"b=@{b}")[1] for b in (COLLINS, HOPPER))
    assert (same["match"], other["match"]) == (True, False)


@pytest.mark.parametrize(
    "name", ["a/b", "..", ".", "100%", "%2F", "a+b c&d=e#f?", "Zoë 李 محمد", "1,2", "null"]
)
def test_any_name_works_in_a_query_a_form_and_json(curl, client, staff, name):
    assert curl(f"/v1/rename?collection={staff}&person=Eileen&new_name={quote(name, '')}", "-XPOST")[0] == 200
    who = "--form-string", f"person={name}", "-F", f"collection={staff}"
    assert curl("/v1/set_labels", *who, "-F", 'labels={"a": "1"}') == (200, {})
    more = json.dumps({"collection": staff, "person": name, "labels": {"b": "2"}, "merge": True})
    assert curl("/v1/set_labels", "-d", more) == (200, {})
    assert [(each.name, each.labels) for each in client.people(staff)] == [(name, {"a": "1", "b": "2"})]
    assert curl("/v1/forget", "-d", f"collection={staff}", "--data-urlencode", f"person={name}") == (200, {})


def test_a_query_may_be_typed_in_any_script(curl, client, staff):
    client.rename(staff, "Eileen", "Zoë李")
    (face,) = curl(f"/v1/faces?collection={staff}&person=Zoë李")[1]["faces"]
    assert face["enrolled_at"][10] == "T"
    assert datetime.fromisoformat(face["enrolled_at"]) == client.faces(staff, "Zoë李")[0].enrolled_at


def test_lists_and_boxes_may_have_commas(curl, client):
    box = ",".join(map(str, client.analyze(COLLINS)[0].box))
    files = "-F", f"a=@{COLLINS}", "-F", f"b=@{COLLINS}"
    _, reply = curl(f"/v1/verify?plugins=age,gender&box_a={box}&aligned=false", *files)
    assert {"age", "gender"} <= reply["face_a"]["attributes"].keys()


@pytest.mark.parametrize(
    ("path", "options", "status", "reason", "says"),
    [
        ("/v1/analyze", ["-F", f"file=@{COLLINS}"], 400, "INVALID_ARGUMENT", "no argument 'file'.* image"),
        ("/v1/analyze", ["-F", f"image={COLLINS}"], 400, "BAD_IMAGE", "image=@FILE"),
        ("/v1/analyze", ["-XPOST"], 400, "INVALID_ARGUMENT", "image is required"),
        ("/v1/analyze", ["-d", "junk"], 400, "BAD_IMAGE", ""),
        ("/v1/analyze", ["-F", f"image=@{COLLINS}"] * 2, 400, "INVALID_ARGUMENT", "more than once"),
        ("/v1/analyze?colection=a", ["-d", "x"], 400, "INVALID_ARGUMENT", "'colection'.* collection"),
        ("/v1/analyze?max_candidates=many", ["-d", "x"], 400, "INVALID_ARGUMENT", "max_candidates"),
        ("/v1/analyze?false_match_rate=nan", ["-d", "x"], 400, "INVALID_ARGUMENT", "false_match_rate"),
        ("/v1/analyze?collection=none", ["-F", f"image=@{COLLINS}"], 404, "NOT_FOUND", "none"),
        ("/v1/analyze", ["-d", "x", "-H", "Content-Type: image/x-raw"], 400, "BAD_IMAGE", "width="),
        ("/v1/verify", ["-F", f"a=@{COLLINS}"], 400, "INVALID_ARGUMENT", "b is required"),
        ("/v1/verify", ["--data-binary", f"@{COLLINS}"], 400, "INVALID_ARGUMENT", "a and b"),
        ("/v1/people?collection=%FF", [], 400, "INVALID_ARGUMENT", "UTF-8"),
        ("/v1/people?collection=a&page_token=x", [], 400, "INVALID_ARGUMENT", "page_token"),
        ("/v1/people", ["-d", '{"collection": '], 400, "INVALID_ARGUMENT", "JSON"),
        ("/v1/people", ["-d", '{"collection": "\\ud800"}'], 400, "INVALID_ARGUMENT", ""),
        ("/v1/name_visit?collection=a&visit=b", ["-XPOST"], 400, "INVALID_ARGUMENT", "person is required"),
        ("/v1/forget?collection=a&person=b", [], 405, "INVALID_ARGUMENT", "POST"),
        ("/v1/stream", [], 426, "INVALID_ARGUMENT", "WebSocket"),
        *((path, [], 404, "NOT_FOUND", "openapi.json") for path in ("/v1/people/", "/docs", "/redoc")),
    ],
)
def test_a_mistake_is_named(curl, path, options, status, reason, says):
    answered, reply = curl(path, *options)
    assert (answered, reply["error"]["reason"]) == (status, reason)
    assert re.search(says, reply["error"]["message"])


@pytest.mark.parametrize(
    "body", [PART + COLLINS.read_bytes(), b"junk", (PART + b"\r\n") * 1001 + b"--b--"], ids=len
)
def test_a_damaged_form_is_refused(http, body):
    assert refusal(http.request("POST", "/v1/analyze", FORM, body=body)) == (400, "INVALID_ARGUMENT")


def test_a_picture_is_never_a_path_on_the_server(http, staff):
    path = str(COLLINS)
    for reply in (
        http.request("POST", f"/v1/analyze?image={quote(path)}"),
        http.request("POST", "/v1/verify", json={"a": path, "b": path}),
        http.request("POST", "/v1/visits", json={"collection": staff, "like": path}),
    ):
        assert "uploaded" in reply.json()["error"]["message"]


def test_a_misspelt_face_does_not_erase_the_person(http, staff):
    (face,) = http.faces(staff, "Eileen")
    for wrong in (f"face_id={face.id}", "face="):
        assert http.request("POST", f"/v1/forget?collection={staff}&person=Eileen&{wrong}").status == 400
    assert http.faces(staff, "Eileen") == [face]


def test_a_listing_is_paged(http, staff):
    for number in range(2):
        http.enroll(staff, f"p{number}", noise(number), aligned=True)
    first = http.request("GET", f"/v1/people?collection={staff}&page_size=2").json()
    fields = {"collection": staff, "page_token": first["next_page_token"]}
    last = http.request("GET", "/v1/people", fields=fields).json()
    assert [[each["name"] for each in page["people"]] for page in (first, last)] == [["Eileen", "p0"], ["p1"]]
    assert last["next_page_token"] == ""


def test_a_face_is_a_picture_that_is_neither_cached_nor_embedded_elsewhere(http, staff):
    reply = http.request("GET", f"/v1/face_image?collection={staff}&face={http.faces(staff, 'Eileen')[0].id}")
    assert reply.headers["content-type"] == Image.open(io.BytesIO(reply.data)).get_format_mimetype()
    assert reply.headers["cache-control"] == "no-store"
    assert reply.headers["cross-origin-resource-policy"] == "same-origin"


@pytest.mark.parametrize(("path", "mib"), [("/v1/analyze", 258), ("/v1/verify", 514), ("/v1/rename", 2)])
def test_a_large_upload_is_refused_before_it_is_sent(server, path, mib):
    with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2])), PATIENCE) as caller:
        head = (
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: {mib << 20}"
        )
        caller.sendall(f"{head}\r\n\r\n".encode())
        reply = caller.makefile("rb").read()
    assert reply.startswith(b"HTTP/1.1 413")
    assert b"TOO_LARGE" in reply


def test_an_upload_of_no_stated_length_is_cut_off(http):
    assert refusal(http.request("POST", "/v1/rename", body=iter([b" " * 2**20] * 3))) == (413, "TOO_LARGE")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "127.0.0.1.other.example:80"},
    ],
    ids=str,
)
def test_another_sites_page_reads_and_changes_nothing(http, staff, headers):
    for verb, path in (("GET", "/v1/collections"), ("POST", f"/v1/delete_collection?name={staff}")):
        reply = http.request(verb, path, headers)
        assert refusal(reply) == (403, "PERMISSION_DENIED")
        assert "access-control-allow-origin" not in reply.headers
    assert http.people(staff)
    if "Host" not in headers:
        with pytest.raises(InvalidStatus, match="403"), http.socket("events", headers, collection=staff):
            pass


@pytest.mark.parametrize("host", ["localhost:1", "LOCALHOST", "127.0.0.1:1", "[::1]:1"])
def test_its_own_page_is_served_under_any_local_name(http, host):
    own = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert http.request("POST", "/v1/plugins", own).status == 200


def test_a_link_from_another_site_leads_to_pages(http):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert http.request("GET", "/openapi.json", link).status == 200


@pytest.mark.parametrize(
    ("arguments", "messages", "reason"),
    [
        ({"colection": "a"}, [], "INVALID_ARGUMENT"),
        ({"collection": "none"}, [], "NOT_FOUND"),
        ({}, ["junk"], "INVALID_ARGUMENT"),
        ({}, ['{"time": 1}'], "INVALID_ARGUMENT"),
        ({}, ['{"timestamp": 1}', "{}"], "INVALID_ARGUMENT"),
    ],
)
def test_a_streams_failure_is_its_last_message(http, arguments, messages, reason):
    with http.socket("stream", **arguments) as stream:
        for message in messages:
            stream.send(message)
        assert json.loads(stream.recv(PATIENCE))["error"]["reason"] == reason
        with pytest.raises(ConnectionClosed, match=f"1008.*{reason}"):
            stream.recv(PATIENCE)


@pytest.mark.parametrize("size", [{"width": 8}, {"width": -8, "height": -8}, {"width": 9**99, "height": 8}])
def test_a_raw_frame_of_a_wrong_size_fails_alone(http, size):
    with http.socket("stream") as stream:
        for message in (json.dumps(size), bytes(192), COLLINS.read_bytes(), '{"end": true}'):
            stream.send(message)
        bad, good = map(json.loads, stream)
    assert bad["error"]["reason"] in ("BAD_IMAGE", "TOO_LARGE")
    assert len(good["faces"]) == 1


def test_an_address_beyond_loopback_needs_a_key_and_tls():
    assert "0.0.0.0:0, so it needs" in run("serve", "--http", "0.0.0.0:0", status=2).stderr
    assert not Access("127.0.0.1:0", insecure=True, http="0.0.0.0:0").local


def test_a_server_without_http_loads_no_web_framework():
    code = (
        "import sys, facewire.cli, facewire.server.grpc.transport, facewire.server.site; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"fastapi", "starlette", "uvicorn", "websockets"} & set(loaded)
