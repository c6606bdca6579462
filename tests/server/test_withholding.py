"""No error tells the recognition key who is enrolled, over either transport."""

import shutil
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from facewire import Client, testing
from support import ROOT, fails, installed, noise
from support.http_client import HttpClient

PEOPLE = ("Ada", "Grace", "Hedy", "Mary")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Neither collection can be searched: `choosy` has too few faces, and `damaged` none that can be read."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copy(ROOT / "tests/support/plugins/fitted.py", folder)
    keys = {"FACEWIRE_API_KEY": "full", "FACEWIRE_RECOGNITION_KEY": "camera"}
    with (
        installed(folder, "fitted", {"fitted": "fitted"}),
        testing.server("--store", folder / "gallery.db", http=True, env=keys) as server,
        Client(server.address, "full") as client,
    ):
        client.create_collection("damaged")
        client.enroll("damaged", PEOPLE[0], noise(0), aligned=True)
        with closing(sqlite3.connect(folder / "gallery.db")) as db:
            db.executescript("DELETE FROM vectors; UPDATE crops SET image = x'00'")
        client.create_collection("choosy", recognizer="choosy")
        for seed, person in enumerate(PEOPLE):
            client.enroll("choosy", person, noise(seed), aligned=True)
        yield server


def analyzed(api, collection):
    api.analyze(noise(0), aligned=True, collection=collection)


def streamed(api, collection):
    (result,) = api.stream([noise(0)], aligned=True, collection=collection)
    raise result.error


@pytest.mark.parametrize(("collection", "reason"), [("choosy", "TOO_FEW_FACES"), ("damaged", "STORE_FAILED")])
@pytest.mark.parametrize("search", [analyzed, streamed])
@pytest.mark.parametrize("http", [False, True])
def test_only_the_full_key_is_told_whose_faces_stop_a_search(site, http, search, collection, reason):
    connect = partial(HttpClient, site.url) if http else partial(Client, site.address)
    with connect("full") as api, fails(reason, PEOPLE[0]):
        search(api, collection)
    with connect("camera") as api, fails(reason) as caught:
        search(api, collection)
    assert PEOPLE[0] not in f"{caught.value.message} {caught.value.metadata}"
    assert "full key" in caught.value.message
