"""Plugins arrive by entry point, from a package laid out as pip leaves it."""

import shutil

import numpy as np
import onnx
import onnx.parser
import pytest

from facewire import Attribute, Client, Engine, testing
from support import COLLINS, HOPPER, ROOT, fails, noise, run, side_by_side

MEAN = """<ir_version: 8, opset_import: ["": 13]> mean (uint8[N, 16, 16, 3] x) => (float[N, 3] y) {
    floats = Cast<to = 1>(x)
    y = ReduceMean<axes = [1, 2], keepdims = 0>(floats) }"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = shutil.copytree(ROOT / "tests/plugins", tmp_path_factory.mktemp("site") / "packages")
    onnx.save(onnx.parser.parse_model(MEAN), site / "mean.onnx")
    (info := site / "sample-1.2.dist-info").mkdir()
    (info / "METADATA").write_text("Name: sample\nVersion: 1.2\n")
    (info / "entry_points.txt").write_text(
        "[facewire]\nsample = sample\na-usurper = usurper\nbroken = absent\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        patch.setenv("PYTHONPATH", str(site))
        yield site


@pytest.fixture(scope="module", params=["engine", "client"])
def api(request, site):
    if request.param == "engine":
        with Engine(":memory:") as engine:
            yield engine
    else:
        with testing.server() as server, Client(server.address) as client:
            yield client


def test_plugins_are_listed_and_one_that_fails_gives_nothing(api):
    found = {plugin.name: plugin for plugin in api.plugins()}
    assert (found["plain"].recognizers, found["plain"].error) == (("plain",), None)
    sample = found["sample"]
    assert (sample.version, sample.analyzers, sample.commands) == (
        "1.2",
        ("colour", "careless"),
        ("train greet",),
    )
    assert "No module named" in found["broken"].error
    assert "'plain' is taken" in found["a-usurper"].error
    with fails("NOT_FOUND"):
        api.analyze(COLLINS, recognizer="harmless")


def test_an_analyzer_runs_its_own_network_when_asked(api):
    blue = np.full((40, 40, 3), (200, 20, 10), np.uint8)
    assert api.analyze(blue, aligned=True)[0].attributes == {}
    assert api.analyze(blue, aligned=True, plugins=["colour"])[0].attributes == {
        "colour": Attribute("b", 0.5, vector=(10, 20, 200)),
        "size": Attribute(value=40),
    }
    faces = api.analyze(side_by_side(COLLINS, HOPPER), plugins=["colour"])
    assert [face.attributes["size"].value for face in faces] == pytest.approx(
        [f.box.width for f in faces], abs=1
    )


def test_a_plugin_cannot_spoil_the_crops_and_is_named_when_it_fails(api):
    with fails("PLUGIN_FAILED", "careless") as caught:
        api.analyze(COLLINS, plugins=["careless"], embeddings=True)
    assert "read-only" not in caught.value.message


def test_a_recognizer_has_its_own_fingerprint_and_needs_its_own_calibration(api, collection):
    (plain,), (halves,) = (
        api.analyze(COLLINS, embeddings=True, recognizer=name) for name in ("plain", "halves")
    )
    assert halves.embedding.tolist() == (plain.embedding[:64] * 2).tolist()
    assert halves.model != plain.model
    with fails("NOT_CALIBRATED"):
        api.verify(COLLINS, COLLINS, recognizer="halves")
    with fails("INVALID_ARGUMENT"):
        api.analyze(COLLINS, collection=collection, recognizer="halves")
    with fails("ALREADY_EXISTS"):
        api.create_collection(collection, recognizer="halves", exist_ok=True)


def test_a_restorer_runs_only_when_named(api):
    picture, options = noise(0, size=112), {"aligned": True, "embeddings": True, "recognizer": "plain"}
    with Engine(restorers=["mirror"]) as restoring:
        (restored,) = restoring.analyze(picture, **options)
    (mirrored,), (untouched,) = api.analyze(picture[:, ::-1], **options), api.analyze(picture, **options)
    assert restored.embedding.tolist() == mirrored.embedding.tolist() != untouched.embedding.tolist()
    assert restored.model != untouched.model


def test_a_command_gets_its_options_from_its_signature(site):
    assert "Says hello." in run("train", "--help").stdout
    assert run("train", "greet", "--name", "you").stdout == "Hello, you\n"
    assert "NOT_FOUND" in run("train", "absent", status=2).stderr
