"""The console's screens, in Chromium."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from PIL import Image
from playwright.sync_api import expect

from facewire import Client, testing
from support import COLLINS, HOPPER, noise, opened, side_by_side
from support.services import free_port, until
from support.visits import record

pytestmark = pytest.mark.browser

MARKUP = '<img src=x onerror="alert(1)"> & 李/..'
PHONE = {"width": 360, "height": 740}


def people(site, collection):
    return {person.name: person.faces for person in site.api.people(collection)}


def test_signing_in_and_out(site, tab):
    console = tab(site.url)
    console.page.goto(f"{site.url}/#key=stale")
    console.sees("That link no longer works")
    assert console.page.url == f"{site.url}/"
    console.check_accessible()
    for key, answer in {
        "wröng": "not the server's key",
        "camera-secret": "may only recognise",
        site.key: "Drop a photo",
    }.items():
        console.fill("Key", key)
        console.page.keyboard.press("Enter")
        console.sees(answer)
    console.page.reload()
    console.sees("Drop a photo")
    assert site.key not in console.page.evaluate("JSON.stringify([localStorage, sessionStorage, location])")
    assert not [url for url in console.requests if site.key in url]
    console.page.get_by_role("button", name="Sign out").click()
    console.sees("Enter the server's key")
    assert console.page.context.cookies() == []


def test_a_face_in_a_photo_is_enrolled_and_then_named(site, own, console, photos):
    console.sees("Nobody is enrolled yet")
    console.check_accessible()
    console.send("drop", console.page.locator(".drop"), photos.both)
    console.sees("2 faces, none recognised")
    boxes = console.page.locator(".box").all()
    min(boxes, key=lambda box: box.bounding_box()["x"]).click()
    console.fill("Name", MARKUP)
    console.click("Enrol")
    console.sees("2 faces, 1 recognised")
    assert site.api.analyze(COLLINS, collection=own)[0].person == MARKUP
    expect(console.page.locator(".box.good")).to_have_text(MARKUP)
    card = console.page.get_by_role("article").filter(has=console.page.get_by_role("heading", name=MARKUP))
    for text in (
        r"Score [\d.]+, needs [\d.]+",
        r"Quality \d+%",
        "Badge colour <i>teal</i> 75%",
        "Height 1.5",
        "Pose 3 numbers",
    ):
        expect(card).to_contain_text(re.compile(text))
    console.check_accessible()

    console.top.get_by_label("Sceptic").check()
    expect(console.page.locator(".box.bad")).to_have_text(["Not live"] * 2)
    console.sees("A check refused this face")
    console.page.locator(".box").first.click()
    console.fill("Name", "A print")
    console.click("Enrol")
    console.sees("It seems to be a print.")
    assert people(site, own) == {MARKUP: 1}


def test_a_second_face_of_one_person_says_why_it_has_no_name(site, own, console, tmp_path):
    site.api.enroll(own, "Eileen", COLLINS)
    console.lacks("Nobody is enrolled yet")
    Image.fromarray(side_by_side(COLLINS, COLLINS)[..., ::-1]).save(twice := tmp_path / "twice.jpg")
    console.send("paste", console.top, twice)
    console.sees("2 faces, 1 recognised")
    console.sees("Another face matches Eileen better.")


def test_a_photo_is_still_read_when_an_option_changes_meanwhile(console, photos):
    console.send("paste", console.top, HOPPER)
    console.sees("1 face,")
    held = []
    console.page.route("**/console/preview", lambda route: held.append(route))
    opened(photos.both).save(scan := photos.both.with_name("scan.tif"))
    with console.page.expect_request("**/console/preview"):
        console.send("paste", console.top, scan)
    with console.page.expect_response("**/v1/analyze"):
        console.top.get_by_label("Badge").uncheck()
    held.pop().continue_()
    console.sees("2 faces,")


def test_photos_are_pasted_shot_and_read_in_any_format(console, tmp_path):
    (text := tmp_path / "notes.jpg").write_text("not a picture")
    console.send("paste", console.top, text)
    expect(console.top.get_by_role("alert").last).to_contain_text(re.compile("picture|image", re.IGNORECASE))
    opened(COLLINS).save(tiff := tmp_path / "scan.tif")
    console.send("paste", console.top, tiff)
    console.sees("1 face,")
    console.click("Take one")
    console.click("Take the photo")
    console.sees("2 faces,")


def test_two_photos_are_compared_and_the_code_does_the_same(site, console, photos, tmp_path):
    console.go("Try", "Compare two")
    for pane, photo in (("First photo", photos.both), ("Second photo", HOPPER)):
        console.send("drop", console.top.get_by_role("region", name=pane), photo)
        shutil.copy(photo, tmp_path)
    expect(console.page.locator(".box")).to_have_count(3)
    first = console.top.get_by_role("region", name="First photo")
    left, right = sorted(first.locator(".box").all(), key=lambda box: box.bounding_box()["x"])
    left.click()
    console.sees("Not a match")
    right.click()
    console.sees("The same person")
    console.check_accessible()

    console.click("Show as code")
    printed = {}
    for language, program in {"curl": ["sh", "-c"], "Python": [sys.executable, "-c"]}.items():
        console.click(f"Copy {language}")
        expect(console.button(f"Copy {language}")).not_to_have_attribute("aria-busy", "true")
        code = console.page.evaluate("navigator.clipboard.readText()")
        assert site.key not in code
        env = {**os.environ, "FACEWIRE_API_KEY": site.key}
        printed[language] = subprocess.run(
            [*program, code], cwd=tmp_path, env=env, capture_output=True, text=True
        ).stdout
    reply = json.loads(printed["curl"])
    assert printed["Python"].split() == ["True", str(reply["score"]), str(reply["threshold"])]


def test_the_code_tells_two_photos_of_one_name_apart(console, tmp_path):
    console.go("Try", "Compare two")
    for pane, photo in (("First photo", COLLINS), ("Second photo", HOPPER)):
        renamed = photo.copy(tmp_path / "image.png")
        console.send("drop", console.top.get_by_role("region", name=pane), renamed)
    console.sees("Not a match")
    console.click("Show as code")
    console.sees("a=@first-image.png")
    console.sees("b=@second-image.png")


def test_the_webcam_names_who_is_there_and_records_if_asked(site, own, console):
    site.api.enroll(own, "Eileen", COLLINS)
    console.go("Live", "Webcam")
    console.click("Start the webcam")
    here = console.top.locator("section", has_text="Here now")
    expect(here).to_contain_text("Eileen")
    known, stranger = console.page.locator(".box.good"), console.page.locator(".box.plain")
    assert known.bounding_box()["x"] > stranger.bounding_box()["x"]  # As in a mirror.
    here.get_by_role("button", name="Unknown").click()
    console.fill("Name", "Grace")
    console.click("Enrol")
    expect(here).to_contain_text("Grace")
    assert site.api.visits(own) == []
    console.top.get_by_label("Record visits").check()
    until(lambda: {"Eileen", "Grace"} <= {visit.person for visit in site.api.visits(own, source="Webcam")})
    console.top.get_by_label("Sceptic").check()
    expect(here).to_contain_text("Not live")
    track = console.page.evaluate_handle("document.querySelector('video').srcObject.getTracks()[0]")
    console.go("People")
    assert track.evaluate("track => track.readyState") == "ended"


def test_a_webcam_that_is_not_allowed_says_so(site, tab):
    console = tab(site.url, permissions=[])
    console.page.goto(f"{site.url}/#key={site.key}")
    console.go("Live", "Webcam")
    console.click("Start the webcam")
    console.sees(re.compile("may not use the camera|cannot be started"))


def test_a_servers_camera_is_shown_until_it_is_lost(console, door):
    console.page.get_by_label("Collection").select_option("site")
    console.go("Live")
    expect(console.page.locator(".box.good")).to_have_text("Eileen")
    console.check_accessible()
    door.close()
    console.sees("Lost, trying again. The camera")
    console.sees("Last seen")
    expect(console.page.locator(".box")).to_have_count(0)


def test_naming_a_face_that_a_servers_camera_refused_warns_first(tab, photos, tmp_path):
    port = free_port()
    options = "--camera", f"door=http://127.0.0.1:{port}/", "--camera-plugin", "liveness"
    strict = "--plugin-setting", "liveness.strictness=10", "--collection", "site"
    with (
        testing.camera(lambda _: photos.frame.read_bytes(), 5, port),
        testing.server(*options, *strict, "--store", tmp_path / "gallery.db", http=True) as server,
    ):
        console = tab(server.url)
        console.page.goto(f"{server.url}/#/live")
        console.page.locator(".box.bad").first.click()
        console.sees("This face was marked “Not live”. Naming it enrols it all the same.")


def test_a_folder_is_added_with_a_reason_for_each_refusal(site, own, console, photos, tmp_path):
    files = {
        "Eileen/a.png": COLLINS,
        "Eileen/party/both.jpg": photos.frame,
        "Jose\u0301/b.jpg": HOPPER,
        "loose.jpg": HOPPER,
    }
    for name, source in (files | {"Eileen/.DS_Store": __file__, "Eileen/cv.txt": __file__}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(source, tmp_path / name)
    Image.new("RGB", (99, 99)).save(tmp_path / "Eileen/wall.jpg")
    console.go("People")
    console.choose("Add a folder", tmp_path)
    console.sees("2 people")
    console.click("Add them")
    console.sees("Some photos were refused")
    for file, reason in {
        "both.jpg": "more than one person",
        "wall.jpg": "No face",
        "loose.jpg": "whose photo",
    }.items():
        expect(console.top.get_by_role("listitem").filter(has_text=file)).to_contain_text(reason)
    console.check_accessible()
    console.click("Done")
    assert people(site, own) == {"Eileen": 1, "José": 1}

    shutil.copy(HOPPER, named := tmp_path / "Grace Hopper.jpg")
    console.send("drop", console.page.locator(".tile").first, named)
    console.click("Add them")
    console.sees("3 people, 3 photos")
    assert "Grace Hopper" in people(site, own)


def test_adding_waits_out_a_broken_connection(site, own, console):
    console.go("People")
    console.send("drop", console.page.locator(".drop"), HOPPER)
    console.page.context.set_offline(True)
    console.click("Add them")
    console.sees("The server cannot be reached")
    console.page.context.set_offline(False)
    console.dialogs(1)
    console.click("Try again")
    console.sees("1 person, 1 photo")
    assert people(site, own) == {HOPPER.stem: 1}


def test_a_person_is_added_labelled_renamed_merged_and_forgotten(site, own, console):
    site.api.enroll(own, "Grace", HOPPER)
    console.go("People")
    console.click("Add a person")
    console.fill("Name", "Eilen")
    console.choose("Choose photos", COLLINS)
    console.sees(COLLINS.name)
    console.click("Add")
    console.dialogs(0)
    console.click("Eilen", exact=False)
    console.click("Edit labels")
    console.fill("Label", "__proto__")
    console.fill("Value", MARKUP)
    console.click("Save")
    console.dialogs(1)
    expect(console.top).to_contain_text(MARKUP)
    console.check_accessible()

    console.click("Rename")
    console.fill("New name", "Grace")
    console.page.keyboard.press("Enter")
    console.sees("Somebody has that name already")
    console.fill("New name", "Eileen")
    console.page.keyboard.press("Enter")
    console.sees("Renamed to Eileen")
    console.dialogs(1)
    assert site.api.people(own)[0].labels == {"__proto__": MARKUP}

    console.click("Merge")
    console.fill("Merge into", "gra")
    console.click("Merge")
    console.sees("Nobody named 'gra'")
    console.fill("Merge into", "grac")
    expect(console.top.get_by_role("option", name="Grace")).to_be_visible()
    for key in ("ArrowDown", "Enter", "Enter"):
        console.page.keyboard.press(key)
    console.dialogs(0)
    assert people(site, own) == {"Grace": 2}

    console.click("Grace", exact=False)
    console.click("Move photo 2 to someone else")
    console.fill("Whose face is it?", "Eileen")
    console.click("Move")
    console.sees("Moved to Eileen")
    console.dialogs(1)
    console.click("Erase photo 1")
    console.sees("It is the only photo")
    console.page.keyboard.press("Enter")  # On Cancel.
    console.dialogs(1)
    assert people(site, own) == {"Eileen": 1, "Grace": 1}
    console.click("Forget")
    console.dialogs(2)
    console.click("Forget")
    console.dialogs(0)
    console.lacks("Grace")
    assert people(site, own) == {"Eileen": 1}


def test_many_people_load_as_they_are_scrolled_to_in_few_calls(site, own, console):
    for number in range(130):
        site.api.enroll(own, f"Person {number:03}", noise(number), aligned=True)
    console.go("People")
    tiles = console.page.locator(".tile")
    expect(tiles.first.locator("img")).to_be_visible()
    expect(tiles).to_have_count(120)
    console.page.keyboard.press("End")
    expect(tiles).to_have_count(130)
    assert sum("thumbnails" in url for url in console.requests) < 20
    console.fill("Search names and labels", "129 person")
    expect(tiles).to_have_text([re.compile("Person 129")])
    console.fill("Search names and labels", "nobody")
    console.sees("Nobody matches")


def test_the_audits_findings_are_worked_through(site, own, console):
    for name, picture in {"Grace": HOPPER, "G. Hopper": opened(HOPPER).rotate(3), "Eileen": COLLINS}.items():
        site.api.enroll(own, name, picture)
    console.sees("Drop a photo")
    console.lacks("Nobody is enrolled yet")  # It notices by itself.
    console.go("People", "Check for mistakes")
    console.sees("Two names, one face")
    console.check_accessible()
    console.click("Merge as Grace")
    console.click("Merge")
    console.sees("All is in order")
    assert people(site, own) == {"Eileen": 1, "Grace": 2}


def test_visits_come_in_are_filtered_named_and_downloaded(site, own, console):
    site.api.enroll(own, "=Eileen", COLLINS)
    console.go("Visits")
    console.sees("No visits yet")
    for visit in (("hopper", 0), ("collins", 3600), ("hopper", 86_400, "yard")):
        record(site.api, own, *visit)
    names = console.page.locator(".entry .name")
    expect(names).to_have_text(["Unknown", "=Eileen", "Unknown"])
    console.check_accessible()

    console.top.get_by_label("Camera").select_option("yard")
    expect(names).to_have_text(["Unknown"])
    console.top.get_by_label("Camera").select_option("")
    console.choose("Search by photo", HOPPER)
    expect(names).to_have_text(["Unknown"] * 2)
    console.click("Remove this filter")
    console.fill("Day", "2026-03-02")
    expect(names).to_have_text(["=Eileen", "Unknown"])
    with console.page.expect_download() as download:
        console.click("Download CSV")
    assert [row["person"] for row in csv.DictReader(download.value.path().open())] == ["", "'=Eileen"]

    console.go("Visits", "By day")
    console.sees("1:00 · 1 visit")
    console.check_accessible()
    console.go("Visits", "Unknown visitors")
    console.click("All days")
    console.sees("2 visits")
    console.check_accessible()
    console.click("Name")
    console.fill("Name", "Grace")
    console.click("Save")
    console.sees("No unknown visitors")

    console.go("Visits")
    console.fill("Person", "gr")
    console.top.get_by_role("option", name="Grace").click()
    expect(names).to_have_text(["Grace"] * 2)
    names.first.click()
    console.click("Erase this visit")
    console.click("Erase")
    expect(names).to_have_text(["Grace"])
    assert [visit.source for visit in site.api.visits(own, person="Grace")] == ["door"]


def test_system_shows_the_servers_parts_and_makes_and_deletes_collections(site, console):
    console.go("System")
    for text in (
        re.compile(r"facewire \d"),
        "Terms: ",
        "no such driver",
        "Analyzers: badge, sceptic",
        "door",
        re.compile(r"^\d+%$"),
    ):
        console.sees(text)
    assert "hunter2" not in console.page.content()
    console.check_accessible()
    console.click("New collection")
    console.fill("Name", MARKUP)
    console.click("Create")
    expect(console.page.get_by_role("combobox", name="Collection")).to_have_value(MARKUP)
    console.dialogs(0)
    console.click(f"Delete {MARKUP}")
    console.fill("Type its name to confirm", "yes")
    console.click("Delete")
    console.sees("not the collection's name")
    console.fill("Type its name to confirm", MARKUP)
    console.click("Delete")
    console.dialogs(0)
    assert MARKUP not in [each.name for each in site.api.collections()]


def test_a_question_about_a_collection_that_is_gone_is_withdrawn(site, own, console):
    site.api.enroll(own, "Eileen", COLLINS)  # The collection "site" has somebody of that name too.
    console.go("People")
    console.click("Eileen", exact=False)
    console.click("Forget")
    console.dialogs(2)
    site.api.delete_collection(own)
    console.dialogs(0)


def test_on_a_phone_in_the_dark(site, own, console):
    site.api.enroll(own, "W" * 200, COLLINS)
    record(site.api, own, "collins", 0, "M" * 100)
    console.page.set_viewport_size(PHONE)
    console.page.get_by_role("button", name="light and dark").click()
    console.page.reload()
    expect(console.page.locator("html")).to_have_css("color-scheme", "dark")
    console.choose("Choose a photo", COLLINS)
    for screen, text in {
        "Try": "1 recognised",
        "People": "WWW",
        "Visits": "MMM",
        "Live": "Here now",
        "System": "Terms",
    }.items():
        console.go(screen)
        console.sees(text)
        console.check_accessible()


def test_a_new_server_that_goes_away_and_comes_back(tab, tmp_path):
    options = "--http", f"127.0.0.1:{free_port()}", "--store", tmp_path / "gallery.db"
    console = tab(f"http://{options[1]}", permissions=["camera"])
    with testing.server(*options):
        console.page.goto(f"{console.url}/#/live")
        console.click("Start the webcam")
        console.page.locator(".box").first.click()
        console.fill("Name", "Somebody")
        console.click("Enrol")  # This makes the first collection.
        expect(console.page.locator(".box.good")).to_have_text("Somebody")
    console.sees("The server is not answering")
    console.sees("No live picture")
    with testing.server(*options) as server, Client(server.address) as api:
        expect(console.page.locator(".box.good")).to_have_text("Somebody")
        console.lacks("The server is not answering")
        assert [each.people for each in api.collections()] == [1]
        console.go("Visits")
        console.sees("This server does not record visits")
