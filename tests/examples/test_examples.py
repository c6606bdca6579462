"""The examples, installed as their users install them, against real servers."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import onnx
import pytest
from PIL import Image, ImageEnhance, ImageFilter

from facewire import Client, testing
from support import BLANK, COLLINS, HOPPER, ROOT, opened, run, saved, side_by_side
from support.services import proxy

EXAMPLE = ROOT / "examples/facewire-quality"
LEFTOVERS = shutil.ignore_patterns("node_modules", "__pycache__", ".*_cache", ".venv", "dist")


def tutorial_files():
    """Each block of code that follows a file's name."""
    text = (ROOT / "docs/guides/write-a-plugin.md").read_text()
    return dict(re.findall(r"^`([\w./]+)`:\n\n```\w+\n(.*?)^```$", text, re.MULTILINE | re.DOTALL))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """An empty folder, after following the tutorial."""
    folder = tmp_path_factory.mktemp("facewire-quality")
    for name, source in tutorial_files().items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(source)
    run(program=[folder / "build_network.py"])
    return folder


def test_the_tutorial_makes_the_example(project, tmp_path):
    def contents(folder):
        read = {".onnx": lambda path: onnx.load(path).graph}
        paths = [path for path in folder.rglob("*") if path.is_file()]
        return {path.relative_to(folder): read.get(path.suffix, type(path).read_text)(path) for path in paths}

    assert contents(project) == contents(shutil.copytree(EXAMPLE, tmp_path / "example", ignore=LEFTOVERS))


@pytest.fixture(scope="module")
def with_quality(tmp_path_factory):
    """The environment of a process for which pip has installed the example."""
    site = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, EXAMPLE]
    subprocess.run(command, check=True)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))}


@pytest.fixture(scope="module")
def server(with_quality):
    with testing.server(env={**with_quality, "FACEWIRE_API_KEY": "sesame"}) as server:
        yield server


@pytest.fixture(scope="module")
def client(server):
    with Client(server.address, "sesame") as client:
        yield client


@pytest.mark.examples
@pytest.mark.parametrize("portrait", [COLLINS, HOPPER], ids=["Collins", "Hopper"])
@pytest.mark.parametrize(
    ("verdict", "blur", "light"),
    [("good", 0, 1), ("good", 0, 0.5), ("blurred", 4, 1), ("dark", 0, 0.12), ("bright", 0, 1.9)],
)
def test_the_plugin_judges_faces_over_grpc(client, portrait, verdict, blur, light):
    picture = ImageEnhance.Brightness(opened(portrait).filter(ImageFilter.GaussianBlur(blur))).enhance(light)
    face = client.analyze(picture, plugins=["quality"])[0]
    assert face.attributes["quality"].label == verdict


@pytest.mark.examples
def test_the_plugin_takes_its_settings(with_quality):
    env = {**with_quality, "FACEWIRE_PLUGIN_SETTINGS": "quality.min_sharpness=5"}
    assert "blurred" in run("analyze", COLLINS, "--plugin", "quality", env=env).stdout


@pytest.mark.examples
def test_the_plugin_passes_its_own_tests(with_quality, project):
    assert (
        "2 passed"
        in run(project, "-p", "no:cacheprovider", env=with_quality, program=["-m", "pytest"]).stdout
    )


@pytest.fixture(scope="module")
def node(tmp_path_factory, server):
    """Starts the Node client, from a copy that has nothing of facewire's but `proto/`."""
    root = tmp_path_factory.mktemp("node")
    for name in ("proto", "examples/node-client"):
        folder = shutil.copytree(ROOT / name, root / name, ignore=LEFTOVERS)
    subprocess.run(["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts"], cwd=folder, check=True)

    def start(*arguments, key="sesame"):
        return subprocess.Popen(
            ["node", folder / "stream.js", "--server", server.address, *arguments],
            env={**os.environ, "FACEWIRE_API_KEY": key},
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )

    return start


@pytest.mark.examples
def test_node_gets_names_and_a_plugins_attributes(node, client, tmp_path):
    client.create_collection("staff")
    client.enroll("staff", "Eileen", COLLINS)
    paths = [tmp_path / name for name in ("both.png", "blank.png", "bad.png", "absent.png")] + [HOPPER]
    for path, pixels in zip(paths, (side_by_side(COLLINS, HOPPER), BLANK), strict=False):
        Image.fromarray(pixels[..., ::-1]).save(path)
    paths[2].write_text("no picture")
    with node("--collection", "staff", "--plugin", "quality", *paths) as process:
        out, complaints = process.communicate(timeout=60)
    both, blank, bad, last = map(json.loads, out.splitlines())
    assert {face.get("person") for face in both["faces"]} == {"Eileen", None}
    assert (blank["faces"], blank["error"], bad["error"]["reason"]) == ([], None, "BAD_IMAGE")
    (face,), (expected,) = last["faces"], client.analyze(HOPPER, plugins=["quality"])
    assert (last["path"], face["box"]) == (str(HOPPER), expected.box._asdict())
    assert face["attributes"]["sharpness"]["value"] == expected.attributes["sharpness"].value
    assert process.returncode == 2
    assert "absent.png" in complaints


@pytest.mark.examples
@pytest.mark.parametrize(
    ("arguments", "key", "message"),
    [([], "wrong", "UNAUTHENTICATED"), (["--plugin=x"], "sesame", "NOT_FOUND")],
)
def test_node_reports_a_refused_call_without_waiting_for_input(node, arguments, key, message):
    with node(*arguments, key=key) as process:
        assert process.wait(timeout=60) == 2
        assert message in process.stderr.read()


@pytest.mark.examples
def test_node_sends_no_local_call_to_a_proxy(node):
    with proxy.in_use() as asked, node(HOPPER) as process:
        assert json.loads(process.communicate(timeout=60)[0])["faces"]
    assert not asked


@pytest.mark.examples
def test_node_reads_no_further_than_the_server_takes(node, server, tmp_path):
    """The last file is spoilt while the server stands still. A client that ran ahead has it whole."""
    first, last = tmp_path / "first.bmp", tmp_path / "last.bmp"
    for path in (first, last):
        path.write_bytes(saved(opened(COLLINS), "BMP"))
    with node("--aligned") as process:
        print(first, file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["faces"]  # It answers before the input ends.
        server.process.send_signal(signal.SIGSTOP)
        try:
            print(*[first] * 100, last, sep="\n", file=process.stdin, flush=True)
            time.sleep(2)
            last.write_text("no picture")
        finally:
            server.process.send_signal(signal.SIGCONT)
        results = list(map(json.loads, process.communicate(timeout=60)[0].splitlines()))
    assert [result["error"] and result["error"]["reason"] for result in results] == [None] * 100 + [
        "BAD_IMAGE"
    ]
