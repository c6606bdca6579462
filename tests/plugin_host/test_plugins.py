"""Plugins arrive by entry point, from a package laid out as pip leaves it."""

import re
import shutil

import numpy as np
import onnx
import onnx.parser
import pytest

from facewire import Attribute, Client, Engine, PluginInfo, testing
from facewire.common.environment import Environment
from support import BLANK, COLLINS, HOPPER, ROOT, fails, installed, noise, run, side_by_side
from support.http_client import HttpClient

MEAN = """<ir_version: 8, opset_import: ["": 13]> mean (uint8[N, 16, 16, 3] x) => (float[N, 3] y) {
    floats = Cast<to = 1>(x)
    y = ReduceMean<axes = [1, 2], keepdims = 0>(floats) }"""


PRELUDE = """
from dataclasses import dataclass
from pathlib import Path
from facewire.plugin import *
from sample import MEAN, Halves

@hookimpl
def register_recognizers(register):
    for changes in RECOGNIZERS:
        recognizer = Halves()
        vars(recognizer).update({"name": "harmless", **changes})
        register(recognizer)

RECOGNIZERS = [{}]
"""

# What each plugin adds to the prelude, and the error with which it is then listed.
UNLOADABLE = {
    "imports": ("import absent", "No module named 'absent'"),
    "syntax": ("def", "SyntaxError"),
    "exits": ("raise SystemExit('no licence')", "SystemExit: no licence"),
    "future": ("FACEWIRE_API = 2", "needs plugin API 2, and this facewire has 1"),
    "hook-raises": ("RECOGNIZERS += [None]", "TypeError"),
    "hook-misspelt": ("@hookimpl\ndef register_analysers(register): ...", "'register_analysers'"),
    "hook-argument": ("@hookimpl\ndef register_analyzers(registry): ...", "registry"),
    "hook-undecorated": ("def register_analyzers(register): ...", "lacks the decorator"),
    "class": ("@hookimpl\ndef register_restorers(register): register(Halves)", "takes Restorer instances"),
    "group": (
        "@hookimpl\ndef register_commands(register): register(Command('run', 'a', 'a:b'))",
        "must be 'train' or 'eval'",
    ),
    "a-usurper": ("RECOGNIZERS += [{'name': 'plain'}]", "recognizer name 'plain' is taken"),
    "twice": ("RECOGNIZERS += [{}]", "two recognizers named 'harmless'"),
    "nameless": ("RECOGNIZERS = [{'name': None}]", "needs a `name`"),
    "versionless": ("RECOGNIZERS = [{'version': None}]", "needs a `version`"),
    "network-bare": ("RECOGNIZERS = [{'networks': MEAN}]", "list or tuple"),
    "network-text": ("RECOGNIZERS = [{'networks': [Network('a', 'a.onnx')]}]", "pathlib.Path"),
    "network-slash": ("RECOGNIZERS = [{'networks': [Network('a/b', Path())]}]", "needs a `name`"),
    "network-taken": ("RECOGNIZERS = [{'networks': [Network('Age', Path())]}]", "name 'Age' is taken"),
    "network-core": ("RECOGNIZERS = [{'networks': [Network('embedder', Path())]}]", "'embedder' is taken"),
    "settings-class": ("class Settings: ...", "must be a dataclass"),
    "settings-needed": ("@dataclass\nclass Settings: key: str", "settings-needed.key: Field required"),
}
FACE = {"image": noise(0), "aligned": True}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = shutil.copytree(ROOT / "tests/support/plugins", tmp_path_factory.mktemp("site") / "packages")
    onnx.save(onnx.parser.parse_model(MEAN), site / "mean.onnx")
    modules = {name: f"unloadable_{number}" for number, name in enumerate(UNLOADABLE)}
    for name, (source, _) in UNLOADABLE.items():
        (site / f"{modules[name]}.py").write_text(PRELUDE + source)
    modules |= {"sample": "sample", "faulty": "faulty", "subtle": "subtle", "plain": "sample", "idle": "json"}
    with installed(site, "sample", modules):
        yield site


@pytest.fixture(scope="module")
def engine(site):
    with Engine(":memory:") as engine:
        yield engine


@pytest.fixture(scope="module")
def server(site):
    with testing.server(http=True) as server:
        yield server


@pytest.fixture(scope="module")
def client(server):
    with Client(server.address) as client:
        yield client


@pytest.fixture(scope="module")
def http(server):
    with HttpClient(server.url) as client:
        yield client


@pytest.fixture(scope="module", params=["engine", "client", "http"])
def api(request):
    return request.getfixturevalue(request.param)


def names(**selection):
    with Engine(preload=False, **selection) as engine:
        return {plugin.name for plugin in engine.plugins()}


def test_plugins_are_listed(api):
    (sample,) = (plugin for plugin in api.plugins() if plugin.name == "sample")
    assert sample == PluginInfo(
        "sample", "1.2", ("halves", "scaled"), ("colour",), ("mirror",), ("train greet",)
    )


@pytest.mark.parametrize("name", UNLOADABLE)
def test_a_plugin_that_cannot_load_says_why_and_gives_nothing(api, name):
    (plugin,) = (plugin for plugin in api.plugins() if plugin.name == name)
    assert UNLOADABLE[name][1] in plugin.error
    with fails("NOT_FOUND"):
        api.analyze(**FACE, recognizer="harmless")


def test_a_plugin_cannot_take_the_name_of_another(api):
    ours, theirs = (plugin for plugin in api.plugins() if plugin.name == "plain")
    assert (ours.recognizers, ours.error) == (("plain",), None)
    assert "plugin name 'plain' is taken" in theirs.error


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


@pytest.mark.parametrize(
    ("analyzer", "message"),
    [
        ("raises", "log has the details"),
        ("exits", "log has the details"),
        ("scribbles", "log has the details"),
        ("made-up-reason", "log has the details"),
        ("surrogate", "log has the details"),
        ("nothing", "not None"),
        ("no-list", "not an object of type dict"),
        ("too-many", "returned 2 for 1"),
        ("no-dictionary", "holds an object of type Attribute"),
        ("no-attribute", "'a' must be an Attribute"),
        ("numbered", "name must be a string"),
        ("nan", "value of 'a' must be finite"),
        ("row", "must be one number"),
        ("text", "must be numeric"),
        ("number-label", "label of 'a' must be a string"),
        ("percent", "from 0 to 1, not 80"),
        ("matrix", "must have one axis"),
        ("infinite", "vector of 'a' must be finite"),
        ("overwrites", "'age' is already given by 'age'"),
        ("no-rows", "on an empty batch"),
        ("capitals", "the order 'bgr' or 'rgb'"),
        ("borrows", "ran 'mean-colour', which is not a Network listed"),
    ],
)
def test_a_faulty_analyzer_is_named_and_the_next_call_works(api, analyzer, message):
    with fails("PLUGIN_FAILED", f"'faulty' failed in '{analyzer}'.*{message}") as caught:
        api.analyze(**FACE, plugins=[analyzer, "age-invariant"])
    assert caught.value.metadata == {"plugin": "faulty", "part": analyzer}
    assert "private" not in caught.value.message
    assert "colour" in api.analyze(**FACE, plugins=["colour"])[0].attributes


@pytest.mark.parametrize(("analyzer", "reason"), [("refuses", "LOW_QUALITY"), ("garbled", "BAD_MODEL")])
def test_other_errors_keep_their_reason_and_name_the_plugin(api, analyzer, reason):
    with fails(reason) as caught:
        api.analyze(**FACE, plugins=[analyzer])
    assert caught.value.metadata["plugin"] == "faulty"


def test_a_stream_goes_on_after_a_plugin_exits(api):
    results = api.stream([testing.sample_picture(), BLANK], plugins=["exits"])
    assert [result.error and result.error.metadata["plugin"] for result in results] == ["faulty", None]


@pytest.mark.parametrize(
    ("recognizer", "message"),
    [
        ("flat", "one vector a face"),
        ("empty", "one vector a face"),
        ("nan", "finite"),
        ("growing", "then of"),
    ],
)
def test_a_faulty_recognizer_is_named_and_enrols_nobody_wrongly(api, recognizer, message):
    collection = f"{recognizer}-{type(api).__name__}"  # The two transports share a server.
    api.create_collection(collection, recognizer=recognizer)
    with fails("PLUGIN_FAILED", f"'faulty' failed in '{recognizer}'.*{message}"):
        for person in "ab":
            api.enroll(collection, person, **FACE)
    assert "b" not in [person.name for person in api.people(collection)]


def test_a_faulty_restorer_is_named_and_the_recognizer_above_it_is_not(site):
    with Engine(restorers=["floating"], int8=False) as engine:
        for image, message in (
            (noise(0), "not an array of float64"),
            (BLANK * 0, "cannot read faces.embeddings"),
        ):
            with fails("PLUGIN_FAILED", message) as caught:
                engine.analyze(image, aligned=True, embeddings=True, recognizer="halves")
            assert caught.value.metadata == {"plugin": "faulty", "part": "floating"}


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
    assert "PLUGIN_FAILED" in run("eval", "misspelt", status=2).stderr


def test_the_operator_chooses_the_plugins(site, monkeypatch):
    everything = names()
    assert names(only_plugins=["sample"]) == {"sample", "plain", "age-invariant"}
    assert names(only_plugins=[]) == {"plain", "age-invariant"}
    monkeypatch.setenv("FACEWIRE_SKIP_PLUGINS", "sample training")
    assert names() == everything - {"sample", "training"}
    assert names(skip_plugins=["faulty"]) == everything - {"faulty"}
    monkeypatch.setenv("FACEWIRE_ONLY_PLUGINS", "sample subtle")
    assert names() == {"subtle", "plain", "age-invariant"}


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"only_plugins": ["sampel"]}, "no plugin named 'sampel'. Installed: .*sample"),
        ({"skip_plugins": ["sampel"]}, "no plugin named 'sampel'"),
        ({"skip_plugins": ["age-invariant"]}, "cannot be skipped"),
        ({"only_plugins": "sample"}, "list of plugin names"),
        ({"plugin_settings": {"sampel": {}}}, "no plugin named 'sampel'"),
        ({"plugin_settings": {"sample": {"gian": 1}}}, "no setting 'gian'. It has: gain, table, title"),
        ({"plugin_settings": {"faulty": {"gain": 1}}}, "It has: none"),
        ({"plugin_settings": {"sample": {"gain": "much"}}}, "sample.gain: .*number"),
        ({"plugin_settings": {"sample": {"gain": -1}}}, "gain must be above 0"),
        ({"plugin_settings": {"sample.gain": 1}}, "must look like"),
    ],
)
def test_the_operators_mistakes_stop_the_engine(site, selection, message):
    with fails("INVALID_ARGUMENT", message):
        names(**selection)


@pytest.mark.parametrize("text", ["gain=1", "sample.gain", "sample.title='open"])
def test_a_malformed_variable_stops_the_engine(site, monkeypatch, text):
    monkeypatch.setenv("FACEWIRE_PLUGIN_SETTINGS", text)
    with fails("INVALID_ARGUMENT", "SETTING"):
        names()


def test_a_server_takes_its_selections_and_starts_though_a_collection_is_broken(site, engine, tmp_path):
    with Engine(tmp_path / "gallery.db", preload=False) as earlier:
        earlier.create_collection("broken", recognizer="unadaptable")
    options = ["--store", tmp_path / "gallery.db", "--skip-plugin=subtle", "--plugin-setting=sample.gain=4"]
    env = {"FACEWIRE_PLUGIN_SETTINGS": "sample.gain=3 sample.title='mean colour'"}
    with testing.server(*options, env=env) as server, Client(server.address) as client:
        assert "subtle" not in [plugin.name for plugin in client.plugins()]
        (face,) = client.analyze(**FACE, plugins=["colour"], embeddings=True, recognizer="halves")
        with fails("PLUGIN_FAILED", "unadaptable"):
            client.analyze(**FACE, collection="broken")
        with fails("NOT_CALIBRATED"):  # The table that it ships is for another gain.
            client.verify(FACE["image"], FACE["image"], aligned=True, recognizer="scaled")
    (usual,) = engine.analyze(**FACE, embeddings=True, recognizer="halves")
    assert engine.verify(FACE["image"], FACE["image"], aligned=True, recognizer="scaled")
    assert "mean colour" in face.attributes
    assert face.embedding == pytest.approx(usual.embedding * 2)
    assert face.model != usual.model


def test_a_fingerprint_follows_the_settings_that_may_change_vectors(site, tmp_path):
    def model(**settings):
        with Engine(plugin_settings={"sample": settings}, restorers=["mirror"], int8=False) as engine:
            return engine.analyze(**FACE, embeddings=True, recognizer="plain")[0].model

    for name, text in {"a": "same", "b": "same", "c": "other"}.items():
        (tmp_path / name).write_text(text)
    first = model(table=tmp_path / "a")
    assert model(table=tmp_path / "b", gain="2", title="hue") == first != model(table=tmp_path / "c")


def test_a_valid_plugin_passes_the_check(site):
    testing.check_plugin("sample", {"gain": 3}, [COLLINS])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("absent", ["no plugin named 'absent'.*entry point"]),
        ("future", ["did not load. It needs plugin API 2"]),
        ("idle", ["registers nothing"]),
        (
            "subtle",
            [
                "'eval misspelt': AttributeError",
                r"'ratio', on an aligned face that is all black: ZeroDivisionError.*\n.*subtle.py.*analyze",
                "'random', on one face: The same picture twice",
                "'stateful', on several threads",
                "'centred', on three faces: A face's vector depends on the other faces",
                "'unshipped', in its calibrations: .*absent.json",
                "'unshipped', on three faces: Different people get the same vector",
                "'distances', fitted on a collection: .*higher is more alike",
            ],
        ),
    ],
)
def test_the_check_tells_an_author_what_is_wrong(site, name, expected):
    with pytest.raises(AssertionError) as caught:
        testing.check_plugin(name)
    problems = str(caught.value).split("\n- ")[1:]
    for problem, pattern in zip(problems, expected, strict=True):
        assert re.search(pattern, problem), problem


@pytest.mark.parametrize(("platform", "first"), [("linux", "a.b=C:x"), ("win32", r"a.b=C:\x")])
def test_on_windows_a_backslash_in_a_variable_is_part_of_a_path(monkeypatch, platform, first):
    with monkeypatch.context() as patch:
        patch.setenv("FACEWIRE_PLUGIN_SETTINGS", r"a.b=C:\x a.c='#1 2'")
        patch.setattr("sys.platform", platform)
        words = Environment.read().plugin_settings
    assert words == [first, "a.c=#1 2"]
