"""The cache of quantized networks: when it is stale, damaged, full, or its writer is killed."""

import io
import math
import shutil
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from facewire import Engine
from facewire.common import files
from facewire.common.environment import Environment
from facewire.runtime.openvino import int8_cache
from support import ROOT, installed, noise
from support.faults import killed_writing, no_file_beyond

ONE = pytest.approx(1, rel=0.03)


class Site:
    """The plugin `quantized`, as a package whose network is in another module, and a cache without it."""

    def __init__(self, folder):
        self.folder, self.calls = folder, folder / "calls"
        self.cache = shutil.copytree(Environment.read().cache, folder / "cache")
        self._before = set(self.cache.rglob("*"))
        (folder / "quantized").mkdir()
        (folder / "quantized/__init__.py").write_text(
            "from quantized.network import Settings, register_analyzers\n"
        )
        shutil.copy(ROOT / "tests/support/plugins/quantized.py", folder / "quantized/network.py")

    def upgrade(self, old, new):
        source = self.folder / "quantized/network.py"
        source.write_text(source.read_text().replace(old, new))

    def start(self, **settings):
        """The network's answer in a new engine, and which of the plugin's functions that called."""
        self.calls.write_text("")
        try:
            with Engine(
                only_plugins=["plain", "quantized"], plugin_settings={"quantized": settings}, preload=False
            ) as new:
                (face,) = new.analyze(noise(0), aligned=True, plugins=["quantized"], recognizer="plain")
        finally:
            del sys.modules["quantized"], sys.modules["quantized.network"]
        return face.attributes["mean"].value, set(self.calls.read_text().split())

    def added(self):
        return sorted(set(self.cache.rglob("*")) - self._before)


@pytest.fixture
def site(engine, tmp_path):
    site = Site(tmp_path)
    with installed(tmp_path, "quantized", {"quantized": "quantized"}) as patch:
        patch.setattr(sys, "dont_write_bytecode", True)  # Python misses an edit within the same second.
        patch.setattr(int8_cache, "_SLOWER", math.inf)  # Or so small a network may stay in float for speed.
        patch.setenv("FACEWIRE_CACHE", str(site.cache))
        patch.setenv("CALLS", str(site.calls))
        yield site


def test_an_upgrade_is_never_answered_from_the_old_network(site):
    site.upgrade("REACH = 1", "REACH = 0.5")
    assert site.start()[0] < 0.8  # The input is beyond the samples, and is cut off.
    site.upgrade("REACH = 0.5", "REACH = 1")
    assert site.start() == (ONE, {"prepare", "samples"})
    assert site.start() == (ONE, set())
    site.upgrade("GAIN = 1", "GAIN = 2")
    assert site.start()[0] / 2 == ONE
    assert len(site.added()) == 1


@pytest.mark.slow
def test_a_setting_that_reaches_prepare_gets_its_own_network(site):
    assert [site.start(gain=gain)[0] / gain for gain in (3, 4)] == [ONE, ONE]
    assert site.start(gain=4)[1] == {"prepare"}


@pytest.mark.slow
def test_a_network_that_must_stay_in_float_is_not_quantized_at_every_start(site, caplog):
    site.upgrade("OUTLIER = 0", "OUTLIER = 1e6")
    assert site.start()[1] == {"prepare", "samples"}
    assert site.start() == (pytest.approx(1, rel=1e-4), {"prepare"})
    assert caplog.text.count("runs in float") == 2


@pytest.mark.slow
@pytest.mark.parametrize("damage", [(b"{'descr'", b"('descr'"), (b"'<f4'", b"'<f2'")], ids=["syntax", "type"])
def test_a_damaged_header_is_not_believed(site, damage):
    site.start()
    (path,) = site.added()
    path.write_bytes(path.read_bytes().replace(*damage))
    assert site.start() == (ONE, {"prepare", "samples"})
    assert zipfile.ZipFile(io.BytesIO(path.read_bytes())).testzip() is None


def test_a_full_disk_costs_only_time(site, caplog):
    with no_file_beyond(50_000):
        assert site.start()[0] == ONE
    assert "is full or read-only" in caplog.text
    assert site.added() == []


@pytest.mark.slow
@pytest.mark.parametrize("size", [50_000, 160_000], ids=["the weights", "the packed file"])
def test_a_kill_while_tuning_leaves_nothing_after_the_next_start(site, size, monkeypatch):
    (temporary := site.folder / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    always = "from facewire.runtime.openvino import int8_cache; int8_cache._SLOWER = float('inf')"
    killed_writing(size, f"{always}; Engine().analyze(noise(0), aligned=True, plugins=['quantized'])")
    assert site.added()
    assert site.start() == (ONE, {"prepare", "samples"})
    assert [path.suffix for path in (*site.added(), *temporary.iterdir())] == [".npz"]


def test_writers_of_one_file_all_succeed_and_leave_it_whole(tmp_path):
    contents = [bytes([number]) * 100_000 for number in range(64)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda data: files.write_atomic(tmp_path / "[a]", data), contents))
    assert [path.read_bytes() in contents for path in tmp_path.iterdir()] == [True]
