"""One server for all the console's tests, with a key, outside plugins and a camera."""

import shutil
import uuid
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from PIL import Image

from facewire import Client, testing
from support import COLLINS, HOPPER, ROOT, installed, saved, side_by_side
from support.http_client import HttpClient
from support.services import free_port
from support.synthetic_video import scene


@pytest.fixture(scope="session")
def site(models, tmp_path_factory):
    """Its camera is off until a test asks for `door`. The camera's URL has a password."""
    folder, port = tmp_path_factory.mktemp("console"), free_port()
    shutil.copy(ROOT / "tests/support/plugins/badge.py", folder)
    (folder / "broken_plugin.py").write_text("raise ImportError('no such driver')")
    keys = {"FACEWIRE_API_KEY": "full-secret", "FACEWIRE_RECOGNITION_KEY": "camera-secret"}
    options = (
        "--record",
        "--collection",
        "site",
        "--camera",
        f"door=http://admin:hunter2@127.0.0.1:{port}/hunter2",
    )
    with ExitStack() as stack:
        with installed(folder, "badge", {"badge": "badge", "broken": "broken_plugin"}):
            server = stack.enter_context(testing.server(*options, http=True, env=keys, log=folder / "log"))
        key = keys["FACEWIRE_API_KEY"]
        api, http = (
            stack.enter_context(Client(server.address, key)),
            stack.enter_context(HttpClient(server.url, key)),
        )
        api.enroll("site", "Eileen", COLLINS)
        yield SimpleNamespace(url=server.url, key=key, api=api, http=http, camera_port=port)


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """`frame` shows Collins on the left and Hopper on the right, and so does `both`."""
    folder = tmp_path_factory.mktemp("photos")
    both, frame = folder / "it's, both.jpg", folder / "frame.mjpeg"
    Image.fromarray(side_by_side(COLLINS, HOPPER)[..., ::-1]).save(both)
    frame.write_bytes(saved(Image.fromarray(scene(("collins", 120, 160), ("hopper", 360, 160))[..., ::-1])))
    return SimpleNamespace(both=both, frame=frame)


@pytest.fixture
def door(site, photos):
    """The site's camera is on until the end of the test, or until this is closed."""
    with ExitStack() as stack:
        stack.enter_context(testing.camera(lambda _: photos.frame.read_bytes(), 5, site.camera_port))
        yield stack


@pytest.fixture
def own(site):
    """An empty collection."""
    return site.api.create_collection(uuid.uuid4().hex).name


@pytest.fixture(scope="module")
def browser(photos):
    from support.browser import chromium

    with chromium(photos.frame) as browser:
        yield browser


@pytest.fixture
def tab(browser):
    """Opens a tab in a profile of its own. Any fault in the page, or request elsewhere, fails the test."""
    from support.browser import Console

    def open_tab(url, **options):
        context = browser.new_context(locale="en-GB", timezone_id="UTC", reduced_motion="reduce", **options)
        stack.callback(context.close)
        stack.callback((console := Console(context, url)).check)
        return console

    with ExitStack() as stack:
        yield open_tab


@pytest.fixture
def console(site, own, tab):
    """Signed in, with the collection `own` on screen."""
    console = tab(site.url, permissions=["camera", "clipboard-read", "clipboard-write"])
    console.page.add_init_script(f"localStorage['facewire.collection'] ??= '{own}'")
    console.page.goto(f"{site.url}/#key={site.key}")
    console.sees("Drop a photo here")
    return console
