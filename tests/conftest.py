import os
import uuid
from pathlib import Path

import hypothesis
import pytest

import facewire
from facewire import testing
from facewire.common import proxies
from facewire.models import reference
from support import ROOT, standard_models
from support.http_client import HttpClient
from support.services import postgres

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, database=None
)
hypothesis.settings.load_profile("seeded")

for url in ("http://127.0.0.1", "http://localhost"):  # Tests also use other libraries' clients.
    proxies.exempt(url)


@pytest.fixture(scope="session")
def data():
    """The folder of data sets. Tests that need it are skipped without it."""
    folder = Path(os.environ.get("FACEWIRE_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip("FACEWIRE_DATA names no folder")
    return folder


def pytest_addoption(parser):
    parser.addoption("--standard-models", action="store_true", help="Test with YuNet and SFace, not ours.")


@pytest.fixture(scope="session", autouse=True)
def models(request, tmp_path_factory):
    """The folder of the models under test. No test sees the user's own settings, gallery or cache."""
    standard = request.config.getoption("--standard-models")
    folder = ROOT / ".cache/models" if standard else reference.DATA / "builtin"
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("FACEWIRE_") and name != "FACEWIRE_DATA"]:
            patch.delenv(name)
        patch.setenv("FACEWIRE_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("FACEWIRE_CACHE", str(tmp_path_factory.mktemp("cache")))
        if standard:
            standard_models.fill(folder)
        patch.setenv("FACEWIRE_MODELS", str(folder))
        yield folder


@pytest.fixture(scope="session")
def engine(models, tmp_path_factory):
    with facewire.Engine(tmp_path_factory.mktemp("engine") / "gallery.db") as engine:
        yield engine


@pytest.fixture(scope="session")
def server(models):
    with testing.server(http=True) as server:
        yield server


@pytest.fixture(scope="session")
def client(server):
    with facewire.Client(server.address) as client:
        yield client


@pytest.fixture(scope="session")
def http(server):
    with HttpClient(server.url) as client:
        yield client


@pytest.fixture(scope="session", params=["engine", "client", "http"])
def api(request):
    """Runs a test in-process, over gRPC and over HTTP."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def cluster():
    with postgres.cluster() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def store(request, tmp_path):
    """Runs a test on an empty store of each kind."""
    in_file = request.param == "sqlite"
    return tmp_path / "gallery.db" if in_file else request.getfixturevalue("cluster").emptied()


@pytest.fixture
def collection(api):
    return api.create_collection(uuid.uuid4().hex).name
