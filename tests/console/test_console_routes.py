"""What the server adds for the console, without a browser."""

import base64
import io
import json
import re
import weakref
from datetime import timedelta

import pytest
from PIL import Image
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from facewire.server.viewfinder import Viewfinder
from facewire.types import VisitFilter
from facewire.visits import attendance
from support import COLLINS, noise, opened, saved
from support.commands import command
from support.databases import replica
from support.http_client import HttpClient
from support.services import PATIENCE, until
from support.visits import record

ROUTES = "search_people", "person", "thumbnails", "preview", "attendees", "sources", "visits_csv", "system"


def ask(site, route, status=200, **arguments):
    reply = site.http.request("POST", f"/console/{route}", json=arguments)
    assert reply.status == status, reply.data
    return reply.json()


def picture(encoded):
    return Image.open(io.BytesIO(base64.b64decode(encoded)))


def viewer(site, name, key):
    url = f"ws{site.url.removeprefix('http')}/console/camera?name={name}"
    return connect(url, subprotocols=["facewire", f"bearer.{key}"], proxy=None, open_timeout=PATIENCE)


def test_the_page_needs_no_key_and_may_load_nothing_from_elsewhere(site):
    with HttpClient(site.url) as anyone:
        page = anyone.request("GET", "/")
        policy = page.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert set(re.findall(r"\S*[':*]\S*", policy.replace(";", ""))) == {
            "'none'",
            "'self'",
            "'script'",
            "data:",
        }
        files = re.findall(r'(?:href|src)="([^"]+)"', page.data.decode())
        assert "static/screens/try/index.js" in files
        assert {anyone.request("GET", f"/{file}").status for file in files} == {200}
        assert anyone.request("GET", "/", {"If-None-Match": page.headers["etag"]}).status == 304
        assert anyone.request("GET", "/static/..%2Fsettings.py").status == 404


@pytest.mark.parametrize(("key", "status"), [(None, 401), ("camera-secret", 403)])
def test_every_route_needs_the_full_key(site, key, status):
    with HttpClient(site.url, key) as other:
        assert {other.request("POST", f"/console/{route}", json={}).status for route in ROUTES} == {status}
    with pytest.raises(InvalidStatus, match=str(status)), viewer(site, "door", key):
        pass


def test_people_are_found_by_any_words_of_their_names_and_labels(site, own):
    names = ["José Straße", "Ωμέγα", "a,b 100%", "Zoe"]
    for seed, name in enumerate(names):
        site.api.enroll(own, name, noise(seed), aligned=True)
    site.api.set_labels(own, "Zoe", {"team": "Légal"})

    def found(text):
        people, token = [], ""
        while True:
            page = ask(site, "search_people", collection=own, text=text, page_size=1, page_token=token)
            people += [person["name"] for person in page["entries"]]
            if not (token := page["next_token"]):
                return people

    assert found("") == sorted(names)
    for text, people in {
        "strasse JOSE": ["José Straße"],
        "ΩΜΕΓ": ["Ωμέγα"],
        "%": ["a,b 100%"],
        "zo legal": ["Zoe"],
        "o": ["José Straße", "Zoe"],
        "team": [],
    }.items():
        assert found(text) == people, text


def test_thumbnails_come_in_the_order_asked(site, own):
    face, visit = site.api.enroll(own, "Collins, Eileen", COLLINS), record(site.api, own, "hopper", 0)
    got = ask(
        site,
        "thumbnails",
        collection=own,
        people=["gone", "Collins, Eileen"],
        faces=[face],
        visits=[visit.id, "x"],
    )
    assert (got["people"], got["visits"][1]) == ([None, *got["faces"]], None)
    assert all(64 < max(picture(each).size) <= 192 for each in (got["faces"][0], got["visits"][0]))
    ask(site, "thumbnails", 400, collection=own, people=["x"] * 300)


def test_a_preview_is_upright_and_tells_the_size_in_which_boxes_are_given(site):
    (exif := Image.Exif())[274] = 6
    turned = saved(opened(COLLINS).resize((3000, 1500)), "TIFF", exif=exif)
    got = site.http.request("POST", "/console/preview", fields={"image": ("a.tif", turned)}).json()
    assert (got["width"], got["height"], picture(got["jpeg"]).size) == (1500, 3000, (640, 1280))


def test_attendance_sums_up_each_person_and_stranger(store):
    with replica(store) as engine:
        engine.enroll(engine.create_collection("c").name, "Eileen", COLLINS)
        script = (
            ("hopper", 0, "yard"),
            ("collins", 100, "door"),
            ("collins", 200, "yard"),
            ("hopper", 300, "door"),
        )
        h1, c1, c2, h2 = (record(engine, "c", *each) for each in script)

        def came(**wanted):
            found, after = [], ""
            while page := attendance.attendees(engine.store.database, "c", VisitFilter(**wanted), after, 1):
                found, after = found + page, page[0].token
            return [(each.latest, each.visits, each.first_seen, each.last_seen) for each in found]

        assert came() == [(h2, 2, h1.arrived, h2.left), (c2, 2, c1.arrived, c2.left)]
        assert came(unknown=True) == came()[:1]
        assert came(person="Eileen") == came()[1:]
        assert came(source="yard") == [(c2, 1, c2.arrived, c2.left), (h1, 1, h1.arrived, h1.left)]
        assert came(until=h2.arrived) == [came()[1], (h1, 1, h1.arrived, h1.left)]
        assert came(since=h2.arrived + timedelta(seconds=1)) == came(person="nobody") == []
        assert attendance.sources(engine.store.database, "c") == ["door", "yard"]
        assert engine.visits("c", newest_first=True, until=h2.arrived) == [c2, c1, h1]


@pytest.mark.parametrize("daily", [False, True])
def test_the_csv_is_the_command_lines(site, own, daily, monkeypatch):
    site.api.enroll(own, "=Éileen", COLLINS)
    record(site.api, own, "collins", 0, "007")
    got = site.http.request(
        "POST", "/console/visits_csv", json={"collection": own, "daily": daily, "timezone": "Asia/Tokyo"}
    )
    monkeypatch.setenv("FACEWIRE_API_KEY", site.key)
    options = (
        "--server",
        ask(site, "system")["grpc"],
        "--csv",
        "--timezone",
        "Asia/Tokyo",
        *["--daily"] * daily,
    )
    assert got.data == command("visits", own, *options).stdout_bytes
    assert '"\'=Éileen"' in got.data.decode()


def test_a_camera_is_shown_with_its_faces_and_never_its_url(site, door):
    views = []

    def view():
        socket.send("")
        views.append(json.loads(socket.recv(PATIENCE)))
        return views[-1]

    with viewer(site, "door", site.key) as socket:
        until(lambda: {face["person"] for face in view()["faces"]} == {"Eileen", None})
        assert picture(views[-1]["picture"]["jpeg"]).size == (480, 320)
        door.close()
        until(lambda: view()["state"] == "lost")
    (camera,) = (system := ask(site, "system"))["cameras"]
    assert (camera["name"], camera["state"], camera["frames"] > 0) == ("door", "lost", True)
    assert camera["cause"].startswith("The camera")
    assert "hunter2" not in json.dumps([system, views])
    with viewer(site, "absent", site.key) as socket:
        assert json.loads(socket.recv(PATIENCE))["error"]["reason"] == "NOT_FOUND"


def test_a_frame_that_nobody_waits_for_is_not_kept():
    class Frame:
        pass

    finder, frame = Viewfinder("door"), Frame()
    finder.next_shot().cancel()
    seen = weakref.ref(frame)
    finder.write(frame, [], [])
    del frame
    assert seen() is None
    shot = finder.next_shot()
    finder.write(frame := Frame(), [], [])
    assert shot.result(0) == (frame, [])
