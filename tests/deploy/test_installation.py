"""The base install, in a clean environment outside the checkout."""

import json
import os
import re
import subprocess
import sys
import venv

import pytest

from facewire import Client
from support import COLLINS, HOPPER, ROOT
from support.http_client import HttpClient
from support.services import running, until

pytestmark = [pytest.mark.examples, pytest.mark.usefixtures("engine")]  # The engine fills the cache.

# glibc, and the three that Debian's slim image has for apt's sake.
IN_A_SLIM_IMAGE = r"lib(c|dl|m|mvec|pthread|rt|util|gcc_s|stdc\+\+|z)\.so\.\d+"


class Clean:
    def __init__(self, folder):
        venv.create(folder / "venv", symlinks=True)
        self.folder, self.bin = folder, folder / "venv/bin"
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_"))
        }

    def run(self, *command):
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def pip(self, *arguments):
        return self.run(sys.executable, "-m", "pip", "--python", self.bin / "python", *arguments)

    def facewire(self, *arguments):
        return [
            json.loads(line) for line in self.run(self.bin / "facewire", *arguments, "--json").splitlines()
        ]

    def check_the_main_job(self, store):
        self.facewire("enroll", "staff", COLLINS, "--person", "collins", "--store", store)
        rows = self.facewire("identify", "staff", COLLINS, HOPPER, "--store", store)
        assert [row["faces"][0]["person"] for row in rows] == ["collins", None]
        serve = [
            self.bin / "facewire",
            "serve",
            "--listen",
            "127.0.0.1:0",
            "--http",
            "127.0.0.1:0",
            "--store",
            store,
        ]
        with running(serve, log := self.folder / "log", "Listening on", env=self.env):
            until(lambda: re.search(r"Listening on http.*\n", log.read_text()))
            with HttpClient(re.search(r"Listening on (http\S+)", log.read_text())[1]) as http:
                for file in (ROOT / "engine/facewire/console").rglob("*.[jcs][sv]*"):
                    served = http.request("GET", f"/static/{file.as_posix().rpartition('/console/')[2]}")
                    assert served.data == file.read_bytes()
            with Client(re.search(r"Listening on (\S+)", log.read_text())[1]) as client:
                (face,) = client.analyze(COLLINS, collection="staff", plugins=["gender", "age-invariant"])
        assert (face.person, face.attributes.keys()) == ("collins", {"gender", "age"})


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """With facewire from a wheel. The last test changes it."""
    clean = Clean(tmp_path_factory.mktemp("clean"))
    clean.run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
    clean.pip("install", "--no-compile", *clean.folder.glob("facewire-*.whl"))
    return clean


def test_from_a_wheel(clean, tmp_path):
    clean.check_the_main_job(tmp_path / "gallery.db")
    assert "wavelet" in {row["name"] for row in clean.facewire("plugins")}
    clean.run(clean.bin / "python", "-c", "import facewire.cameras.watcher, facewire.cameras.recording")


def test_it_brings_no_torch(clean):
    names = {
        path.name.partition("-")[0] for path in clean.folder.glob("venv/lib/*/site-packages/*.dist-info")
    }
    assert names & {"torch", "openvino"} == {"openvino"}


def test_it_needs_no_library_that_a_slim_image_lacks(clean):
    bundled = [
        path for path in clean.folder.glob("venv/lib/**/*.so*") if re.search(r"\.so[.\d]*$", path.name)
    ]
    # OpenVINO's plugin for GPUs wants OpenCL, and is never loaded.
    listed = clean.run("ldd", *(path for path in bundled if "gpu_plugin" not in path.name))
    needed = set(re.findall(r"([^\s/]+) =>", listed)) - {path.name for path in bundled}
    assert "libc.so.6" in needed
    assert [name for name in needed if not re.fullmatch(IN_A_SLIM_IMAGE, name)] == []


def test_from_a_git_url_and_without_pyav(clean, tmp_path):
    clean.run("git", "init", "--bare", repository := tmp_path / "facewire.git")
    git = "git", "--git-dir", repository, "--work-tree", ROOT, "-c", "user.name=a", "-c", "user.email=a@b"
    clean.run(*git, "add", "--all")
    clean.run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "The working tree")
    clean.pip("uninstall", "--yes", "facewire", "av")
    clean.pip("install", "--no-compile", "--no-deps", f"git+{repository.as_uri()}")
    clean.check_the_main_job(tmp_path / "gallery.db")
