"""What can be checked with no Triton running."""

from importlib.metadata import version

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
import yaml
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup

from facewire import Engine
from facewire.models import networks
from facewire.models.networks import QUALITY_NETWORKS
from facewire.plugin import Network
from facewire.plugin_host.registry import Registry
from facewire.runtime.openvino.runtime import OpenVinoRuntime
from facewire.runtime.triton import compatibility, repository
from facewire.runtime.triton.models import models_of
from support import ROOT, cuda_operators, fails, records, run
from support.services import free_port


def test_the_repository_has_every_network_batched_on_a_gpu_and_running_again_repairs_it(tmp_path):
    rows = records("models", "export-triton", tmp_path)
    assert {row["network"] for row in rows} == {
        "detector",
        "embedder",
        *(n.name for n in (*QUALITY_NETWORKS, *Registry().networks)),
    }
    assert {row["model"] for row in rows if row["model"]} == {path.name for path in tmp_path.iterdir()}
    for folder in tmp_path.iterdir():
        config = text_format.Parse((folder / "config.pbtxt").read_text(), ModelConfig())
        assert (config.name, config.instance_group[0].kind) == (folder.name, ModelInstanceGroup.KIND_GPU)
        assert config.max_batch_size > 1
        assert config.HasField("dynamic_batching")
        assert min(config.input[0].dims) > 0
        assert config.parameters["cudnn_conv_algo_search"].string_value == "1"
        model = onnx.load(folder / "1/model.onnx")
        assert (model.ir_version, model.opset_import[0].version) <= (8, 18)
        assert cuda_operators.on_the_cpu(model) == [], folder.name

    (tmp_path / rows[0]["model"] / "1/model.onnx").write_bytes(b"cut off")
    again = records("models", "export-triton", tmp_path)
    assert [row for row in again if row["state"] == "written"] == rows[:1]


def test_an_edited_configuration_is_kept_and_any_other_is_replaced(tmp_path):
    (model,) = models_of(QUALITY_NETWORKS[0])
    config = tmp_path / model.name / "config.pbtxt"
    assert [repository.write(model, tmp_path, cpu) for cpu in (False, True)] == ["written"] * 2
    ours = config.read_text()
    config.write_text(edited := ours.replace("max_batch_size: 32", "max_batch_size: 64"))
    assert (repository.write(model, tmp_path, True), config.read_text()) == ("kept", edited)
    config.write_text(ours[:99])
    assert (repository.write(model, tmp_path, True), config.read_text()) == ("written", ours)


def test_every_network_in_the_source_tree_runs_wholly_on_the_gpu():
    """Also those that no installed plugin declares."""
    paths = [path for folder in ("engine", "plugins", "examples") for path in (ROOT / folder).rglob("*.onnx")]
    assert len(paths) >= 9
    for path in paths:
        assert cuda_operators.on_the_cpu(compatibility.converted(onnx.load(path))) == [], path


def test_the_chart_the_check_and_the_list_of_kernels_are_for_one_release():
    image = yaml.safe_load((ROOT / "deploy/chart/values.yaml").read_text())["triton"]["image"]
    assert image.endswith(f":{compatibility.RELEASE}-py3")
    # `ort_version` in build.py, at that release's tag of Triton's source.
    assert {"26.07": "1.27"}[compatibility.RELEASE] == cuda_operators.VERSION
    assert version("onnxruntime").startswith(f"{cuda_operators.VERSION}.")


def saved(path, opset, body, kind="float"):
    """With the IR version that `onnx` writes by default."""
    header = f'<ir_version: {onnx.IR_VERSION}, opset_import: ["": {opset}]>'
    graph = f"network ({kind}[N, 1, 4, 4] x) => ({kind}[N, 1, 4, 4] y) {{ {body} }}"
    onnx.save(onnx.parser.parse_model(f"{header} {graph}"), path)
    return Network(path.stem, path)


POOL = "y = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)"


@pytest.mark.parametrize(
    ("opset", "body", "written"),
    [
        (6, "y = Relu(x)", 13),
        (11, "y = Softmax<axis = 2>(x)", 13),
        (17, POOL, 17),
        (22, POOL, 18),
        (onnx.defs.onnx_opset_version(), POOL, 18),
        (onnx.defs.onnx_opset_version(), "y = Gelu(x)", 21),
    ],
)
def test_a_graph_of_any_age_is_written_for_triton_and_answers_as_before(tmp_path, opset, body, written):
    network = saved(tmp_path / "own.onnx", opset, body)
    (model,) = models_of(network)
    graph, _ = model.build(cpu=False)
    assert onnx.load_from_string(graph).opset_import[0].version == written
    rows = np.random.default_rng(0).normal(size=(3, 1, 4, 4)).astype(np.float32)
    (got,) = onnxruntime.InferenceSession(graph).run(None, {model.input: rows})
    assert np.allclose(got, OpenVinoRuntime(1).run_in_float(network, rows)[0], atol=1e-4)


def test_a_detector_of_an_old_opset_is_written(tmp_path):
    nodes = " ".join(
        f"p{s} = MaxPool<kernel_shape = [{s}, {s}], strides = [{s}, {s}]>(x)"
        f"c{s} = Concat<axis = 1>(p{s}, p{s}, p{s}, p{s}, p{s}, p{s})"
        f"s{s} = Slice<axes = [1], starts = [0], ends = [16]>(c{s})"
        f"grid_{s} = Transpose<perm = [0, 2, 3, 1]>(s{s})"
        for s in (8, 16, 32)
    )
    grids = ", ".join(f"float[N, H{s}, W{s}, 16] grid_{s}" for s in (8, 16, 32))
    text = f'<ir_version: 4, opset_import: ["": 9]> old (float[N, 3, H, W] x) => ({grids}) {{ {nodes} }}'
    onnx.save(onnx.parser.parse_model(text), tmp_path / "detector.onnx")
    for model in models_of(networks.detector(tmp_path / "detector.onnx")):
        assert cuda_operators.on_the_cpu(onnx.load_from_string(model.build(cpu=False)[0])) == []


def test_what_only_the_embedded_runtime_can_load_is_refused(tmp_path):
    network = saved(tmp_path / "bytes.onnx", 18, "y = Relu(x)", "int16")
    assert OpenVinoRuntime(1).run_in_float(network, np.ones((1, 1, 4, 4)))[0].all()
    with fails("BAD_MODEL", r"bytes\.onnx: Triton [\d.]+ would refuse it.*NOT_IMPLEMENTED"):
        models_of(network)[0].build(cpu=False)


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"CA": "absent.pem"}, "absent.pem"),
        ({"CA": "system", "CERT": "tls.crt"}, "go together"),
        ({"CERT": "tls.crt", "KEY": "tls.key"}, "need FACEWIRE_TRITON_TLS_CA"),
    ],
)
def test_tls_settings_that_cannot_work_are_refused(variables, complaint, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(f"FACEWIRE_TRITON_TLS_{name}", value)
    with fails("INVALID_ARGUMENT", complaint):
        Engine(":memory:", triton=f"127.0.0.1:{free_port()}")


def test_an_engine_does_not_start_without_its_triton():
    address = f"127.0.0.1:{free_port()}"
    with fails("UNAVAILABLE", f"does not answer at {address}"):
        Engine(":memory:", triton=address)
    with Engine(":memory:", triton=address, preload=False) as engine:
        assert not engine.ready()


@pytest.mark.parametrize("address", ["127.0.0.1", "http://127.0.0.1:8000", ":8001", 8001])
def test_an_address_is_a_host_and_a_port(address):
    with fails("INVALID_ARGUMENT", "HOST:PORT"):
        Engine(":memory:", triton=address)


@pytest.mark.parametrize("seconds", ["0", "soon", "inf"])
def test_a_deadline_is_a_number_of_seconds(seconds, monkeypatch):
    monkeypatch.setenv("FACEWIRE_TRITON_TIMEOUT", seconds)
    with fails("INVALID_ARGUMENT", "FACEWIRE_TRITON_TIMEOUT"):
        Engine(":memory:", triton=f"127.0.0.1:{free_port()}")


def test_without_the_extra_the_message_names_it(tmp_path):
    program = "-c", "import sys; sys.modules['tritonclient'] = None; from facewire.cli import main; main()"
    (line,) = run("models", "export-triton", tmp_path, program=program, status=2).stderr.splitlines()
    assert "facewire[triton]" in line
