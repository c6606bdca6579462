"""`facewire ui`, and the demo that `make ui` runs."""

import os
import re
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support import ROOT
from support.http_client import HttpClient
from support.services import running, until

UI = sys.executable, "-m", "facewire", "ui", "--http", "127.0.0.1:0"


@contextmanager
def started(folder, command, **env):
    """Gives the link that it prints, and a file with what its browser was given."""
    browser, given, log = folder / "browser", folder / "given", folder / "log"
    browser.write_text(f'#!/bin/sh\necho "$@" > {given}.draft && mv {given}.draft {given}\n')
    browser.chmod(0o700)
    with running(command, log, "The console is at", env={**os.environ, "BROWSER": str(browser), **env}):
        until(given.exists)
        yield re.search(r"The console is at (\S+)", log.read_text())[1], given.read_text().strip()


def test_it_makes_a_key_that_no_other_user_can_see(tmp_path):
    with started(tmp_path, [*UI, "--store", tmp_path / "gallery.db"]) as (link, opened):
        url, key = link.split("/#key=")
        with HttpClient(url) as anyone, HttpClient(url, key) as owner:
            assert anyone.request("GET", "/v1/collections").status == 401
            assert owner.collections() == []
        page = Path(urlsplit(opened).path)
        assert key not in opened
        assert link in page.read_text()
        assert page.parent.stat().st_mode & 0o077 == 0
    assert not page.exists()


def test_a_key_that_is_set_is_in_no_link(tmp_path):
    command = [*UI, "--store", tmp_path / "gallery.db"]
    with started(tmp_path, command, FACEWIRE_API_KEY="my-secret") as (link, opened):
        assert opened == link
        with HttpClient(link.rstrip("/"), "my-secret") as owner:
            assert owner.collections() == []
    assert "my-secret" not in (tmp_path / "log").read_text()


@pytest.mark.examples
def test_the_demo_has_something_for_every_screen(tmp_path):
    command = sys.executable, "-m", "examples.console_demo", "--http", "127.0.0.1:0"
    path = os.pathsep.join([str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])])
    with started(tmp_path, command, PYTHONPATH=path) as (link, _), HttpClient(*link.split("/#key=")) as api:
        assert len(api.people("Office")) > 10
        assert "duplicate" in {finding.kind for finding in api.audit("Office")}
        assert api.visits("Office", unknown=True)
        assert api.visits("Office", source="Canteen")
        until(lambda: any(visit.ongoing for visit in api.visits("Office", person="Eileen Collins")))
