"""Against the real Triton server, which runs the exported repository on the CPU."""

import itertools
import os
import queue
import runpy
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import cv2
import numpy as np
import onnx
import onnx.parser
import pytest
from PIL import Image
from tritonclient.grpc import InferenceServerClient

from facewire import Client, Engine, FacewireError, testing
from facewire.detection import postprocessing
from facewire.models import sources
from facewire.plugin import LEGIBILITY
from facewire.plugin_host.registry import Registry
from facewire.runtime.detector_output import LOWEST_LOGIT
from facewire.runtime.openvino.runtime import OpenVinoRuntime
from facewire.runtime.triton.runtime import TritonRuntime
from support import BLANK, COLLINS, HOPPER, ROOT, bgr, certificate, fails, installed, opened, records, saved
from support.services import PATIENCE, free_port, triton, until

pytestmark = pytest.mark.triton

FACE = testing.sample_picture()
CROWD = np.vstack(np.split(testing.sample_picture(36), 6, axis=1))  # More than a batch.
PICTURES = {"no face": (BLANK, 0), "one": (COLLINS, 1), "a crowd": (CROWD, 36)}


def save(graph, path):
    """With the IR version that `onnx` writes by default, which Triton cannot read."""
    header = f'<ir_version: {onnx.IR_VERSION}, opset_import: ["": 13]>'
    onnx.save(onnx.parser.parse_model(f"{header} network {graph}"), path)


def export(folder, *arguments):
    """It exits with 2, for the plugin's garbled network."""
    return records("models", "export-triton", folder, "--cpu", *arguments, status=2)


def cosines(ours, theirs):
    a, b = (np.array([face.embedding for face in faces]) for faces in (ours, theirs))
    return np.vecdot(a, b) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def in_rows(faces):
    return sorted(faces, key=lambda face: (face.box.y // 160, face.box.x))


class Site:
    """A repository, and a Triton that serves it and can be stopped for a while."""

    def __init__(self, folder, stack):
        self.folder, self._stack, self._port = folder, stack, free_port()
        self.models = {row["network"]: row["model"] for row in export(folder)}
        self._start()

    def _start(self):
        control = ["--model-control-mode=explicit", "--load-model=*"]
        self.address, self.process = self._stack.enter_context(
            triton.server(self.folder, self._port, control)
        )
        self.control = self._stack.enter_context(InferenceServerClient(self.address))

    @contextmanager
    def stopped(self):
        self._stack.close()
        try:
            yield
        finally:
            self._start()

    def counts(self):
        """For each model without its digest: the rows that it ran, and in how many batches."""
        stats = self.control.get_inference_statistics().model_stats
        return {s.name.rpartition("-")[0]: np.array([s.inference_count, s.execution_count]) for s in stats}


@pytest.fixture(scope="module")
def site(models, tmp_path_factory):
    plugins = tmp_path_factory.mktemp("plugins")
    for name, graph in runpy.run_path(shutil.copy(ROOT / "tests/support/plugins/awkward.py", plugins))[
        "GRAPHS"
    ].items():
        save(graph, plugins / f"{name}.onnx")
    with installed(plugins, "awkward", {"awkward": "awkward"}) as patch, ExitStack() as stack:
        patch.setenv("FACEWIRE_TRITON_TIMEOUT", str(PATIENCE))
        yield Site(tmp_path_factory.mktemp("repository"), stack)


@pytest.fixture(scope="module")
def remote(site, tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("store") / "gallery.db", triton=site.address) as engine:
        yield engine


@pytest.fixture(scope="module")
def exact(site):
    with Engine(":memory:", int8=False) as engine:
        yield engine


@pytest.fixture(scope="module")
def runtimes(site):
    with closing(TritonRuntime(site.address, 1)) as served, closing(OpenVinoRuntime(1, int8=False)) as local:
        yield served, local


@pytest.mark.parametrize("case", PICTURES)
def test_faces_and_embeddings_are_those_of_the_embedded_runtime(remote, exact, engine, case):
    picture, count = PICTURES[case]
    ours, floats, int8 = (in_rows(e.analyze(picture, embeddings=True)) for e in (remote, exact, engine))
    assert len(ours) == len(floats) == count
    for a, b in zip(ours, floats, strict=True):
        assert a.model == b.model
        assert np.allclose(a.landmarks, b.landmarks, atol=0.01)
    if count:
        assert cosines(ours, floats).min() >= 0.9999
        assert cosines(ours, int8).mean() >= 0.985


def test_every_declared_network_answers_as_embedded_for_one_row_and_for_more_than_a_batch(runtimes):
    networks = {n for n in Registry().networks if n.path.suffix == ".onnx" and n.path.exists()}
    assert {"age", "one-row", "unbatchable", "any-length", "numbers"} <= {n.name for n in networks}
    for network in networks:
        axes = onnx.load_from_string(network.onnx()).graph.input[0].type.tensor_type.shape.dim[1:]
        shape = [axis.dim_value or 5 for axis in axes]
        if len(shape) == 3 and shape[2] <= 4:  # Pictures, perhaps with a further channel.
            crops = [cv2.resize(crop, shape[1::-1]) for crop in testing.sample_crops()[::12]]
            batch = np.array(crops)[..., np.arange(shape[2]) % 3]
        else:
            batch = np.random.default_rng(0).uniform(0, 9, (34, *shape))  # Both must cast it, and alike.
        for rows in (batch[:1], batch):
            for got, wanted in zip(*(runtime.run(network, rows) for runtime in runtimes), strict=True):
                assert (got.shape, got.dtype, got.flags.writeable) == (wanted.shape, wanted.dtype, True)
                slack = 1 if got.dtype == np.uint8 else 1e-3 * np.abs(wanted).max()
                assert np.abs(got.astype(float) - wanted).max() <= slack, network.name


@pytest.mark.parametrize(
    ("count", "height", "width"),
    [(70, 96, 96), (2, 128, 128), (2, 128, 256), (1, 256, 384), (1, 512, 128), (2, 384, 512), (1, 640, 640)],
)
def test_a_tile_on_its_canvas_shows_what_it_shows_alone_even_at_its_edge(runtimes, count, height, width):
    cut = np.roll(CROWD, (height % 160 + 50, width % 160 + 50), (0, 1))[::2, ::2]
    tiles = np.stack([np.roll(np.tile(cut, (2, 2, 1)), 13 * i, 1)[:height, :width] for i in range(count)])
    tiles[1:2] = 0  # A row with nothing to send, beside one with much.
    ours, theirs = (runtime.run(sources.locate(None).detector, tiles) for runtime in runtimes)
    assert any(postprocessing.read(ours, sources.locate(None).detector.manifest.confidence))
    for got, wanted in zip(ours, theirs, strict=True):
        clear = np.abs(wanted[..., 1] - LOWEST_LOGIT) > 1e-3
        likely = clear & (wanted[..., 1] > LOWEST_LOGIT)
        assert np.array_equal(clear & np.isfinite(got[..., 1]), likely)
        assert np.allclose(got[likely], wanted[likely], atol=1e-3)


def test_plugins_work_and_fail_as_they_do_embedded(remote, exact):
    ours, theirs = (e.analyze(FACE, plugins=["mean"])[0].attributes["mean"].value for e in (remote, exact))
    assert ours == pytest.approx(theirs, abs=1e-3)
    reasons = {"misshapen": "PLUGIN_FAILED", "garbled": "BAD_MODEL", "untrained": "BAD_MODEL"}
    for api, (analyzer, reason) in itertools.product((remote, exact), reasons.items()):
        with fails(reason) as caught:
            api.analyze(FACE, plugins=[analyzer])
        assert caught.value.metadata["plugin"] == "awkward"


def test_a_gallery_enrolled_through_one_runtime_serves_through_the_other(site, tmp_path, caplog):
    store = tmp_path / "gallery.db"
    with Engine(store) as embedded, testing.server("--store", store, "--triton", site.address) as server:
        caplog.set_level("INFO", "facewire")
        with Client(server.address) as client:
            embedded.create_collection("staff")
            embedded.enroll("staff", "Collins", COLLINS)
            client.enroll("staff", "Hopper", HOPPER)
            for api, (name, path) in [(client, ("Collins", COLLINS)), (embedded, ("Hopper", HOPPER))]:
                assert api.analyze(bgr(opened(path))[:, ::-1], collection="staff")[0].person == name
    assert "stored faces" not in caplog.text  # No vector had to be made again.


def test_frames_of_different_streams_share_batches(site, remote):
    # A face that keeps still would be followed with no network.
    frames = [np.ascontiguousarray(FACE[:, : FACE.shape[1] - 2 * (i % 2)]) for i in range(12)]

    def follow(_):
        return [len(result.faces) for result in remote.stream(frames, video=True)]

    def some_were_batched():
        before = site.counts()["detector-96x96"]
        assert list(pool.map(follow, range(8))) == [[1] * 12] * 8
        rows, batches = site.counts()["detector-96x96"] - before
        return rows >= 8 * 11 and batches < rows / 1.5  # Triton may count a request after answering it.

    with ThreadPoolExecutor(8) as pool:
        until(some_were_batched)


def test_an_engine_with_other_weights_is_refused_until_they_are_exported_beside_the_old(
    site, remote, tmp_path
):
    save(
        "(float[N, 8, 8, 3] x) => (float[N] y) { y = ReduceMax<axes=[1,2,3], keepdims=0>(x) }",
        tmp_path / "one-row.onnx",
    )
    with fails("MODEL_UNAVAILABLE", r"has not loaded one-row-\w{16}\. Run `facewire models export-triton"):
        Engine(":memory:", weights=tmp_path, triton=site.address)

    before = {path: path.stat().st_mtime_ns for path in site.folder.glob("*/**/*")}
    (added,) = (
        row["model"] for row in export(site.folder, "--weights", tmp_path) if row["state"] == "written"
    )
    assert before == {path: path.stat().st_mtime_ns for path in before}
    site.control.load_model(added)
    with Engine(":memory:", weights=tmp_path, triton=site.address) as newer:
        old, new = (e.analyze(FACE, plugins=["mean"])[0].attributes["mean"].value for e in (remote, newer))
        assert old < new

        # Another file under the model's name does not load.
        site.control.unload_model(added)
        until(lambda: not newer.ready())
        shutil.copy(site.folder / site.models["one-row"] / "1/model.onnx", site.folder / added / "1")
        with pytest.raises(Exception, match="input_"):
            site.control.load_model(added)
        shutil.rmtree(site.folder / added)
        with fails("UNAVAILABLE"):
            newer.analyze(FACE, plugins=["mean"])
    until(remote.ready)


def test_a_triton_that_hangs_costs_a_call_only_its_deadline(site, monkeypatch):
    monkeypatch.setenv("FACEWIRE_TRITON", site.address)
    monkeypatch.setenv("FACEWIRE_TRITON_TIMEOUT", "0.5")
    with Engine(":memory:", only_plugins=[], preload=False) as hasty:
        until(lambda: answers(hasty))
        os.kill(site.process.pid, signal.SIGSTOP)
        try:
            with fails("UNAVAILABLE"):
                hasty.analyze(BLANK)
            assert not hasty.ready()
        finally:
            os.kill(site.process.pid, signal.SIGCONT)
        until(lambda: answers(hasty))


def answers(engine):
    try:
        return engine.analyze(BLANK) == []
    except FacewireError as error:
        return error.reason != "UNAVAILABLE" and pytest.fail(str(error))


def test_while_triton_is_down_calls_are_unavailable_and_then_all_goes_on(site, remote, caplog):
    empty = np.full((320, 320, 3), 128, np.uint8)
    arrived = empty.copy()
    arrived[:160, :160] = FACE
    frames = queue.SimpleQueue()
    results = remote.stream(iter(frames.get, None), video=True)

    def show(frame):
        frames.put(saved(Image.fromarray(frame[..., ::-1]), "BMP"))
        return next(results)

    assert show(empty).faces == []
    with site.stopped():
        assert not remote.ready()
        for analyzer in ("mean", "swallows", "disguises"):
            with fails("UNAVAILABLE") as caught:
                remote.analyze(FACE, aligned=True, plugins=[analyzer])
            assert "plugin" not in caught.value.metadata
        with fails("UNAVAILABLE"):
            remote.analyze(CROWD)
        assert {result.error.reason for result in map(show, [arrived] * 33) if result.error} == {
            "UNAVAILABLE"
        }
        assert "The plugin" not in caplog.text
    until(remote.ready)
    assert len(remote.analyze(FACE, plugins=["swallows"])) == 1
    assert len(show(arrived).faces) == 1  # They came while nobody could look, and have not moved since.
    frames.put(None)
    assert list(results) == []


def test_over_tls_each_side_checks_the_other(site, runtimes, tmp_path, monkeypatch):
    for owner in ("triton", "engine"):
        (tmp_path / owner).mkdir()
    theirs, ours = certificate(tmp_path / "triton"), certificate(tmp_path / "engine")
    mutual = ["--grpc-use-ssl-mutual=true", f"--grpc-root-cert={ours}", f"--grpc-server-cert={theirs}"]
    mutual += [f"--grpc-server-key={theirs.with_suffix('.key')}"]
    only = ["--model-control-mode=explicit", f"--load-model={site.models['legibility']}"]
    axes = onnx.load(LEGIBILITY.path).graph.input[0].type.tensor_type.shape.dim[1:]
    rows, pair = (
        np.ones((1, *(axis.dim_value for axis in axes))),
        {"CERT": ours, "KEY": ours.with_suffix(".key")},
    )

    def call(**variables):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(f"FACEWIRE_TRITON_TLS_{name}", str(value))
            with closing(TritonRuntime(address, 1)) as runtime:
                return runtime.run(LEGIBILITY, rows)[0]

    with triton.server(site.folder, arguments=[*mutual, *only]) as (address, _):
        assert np.array_equal(call(CA=theirs, **pair), runtimes[0].run(LEGIBILITY, rows)[0])
        for variables, cause in [
            ({}, "does not answer"),
            ({"CA": theirs}, "does not answer"),
            ({"CA": ours, **pair}, "CERTIFICATE_VERIFY_FAILED"),
            ({"CA": "system", **pair}, "CERTIFICATE_VERIFY_FAILED"),
        ]:
            with fails("UNAVAILABLE", cause):
                call(**variables)


def test_bench_gives_the_engines_own_cost(site):
    arguments = "--only", "video", "--frames", "4", "--rounds", "1", "--seconds", "0"
    rows = records("bench", "--triton", site.address, *arguments)
    assert [row["clip"] for row in rows] == ["still camera", "moving camera"]
    assert all(row["faces"] and row["engine_cpu_ms"] > 0 for row in rows)
