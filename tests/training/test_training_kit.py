import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from facewire import Reason
from facewire.models import networks, reference, sources
from facewire.plugin import LEGIBILITY
from facewire.runtime.openvino.runtime import OpenVinoRuntime
from facewire_lowres.restorer import LOWRES
from facewire_training import datasets
from facewire_training.kit import losses, outputs, resume
from facewire_training.kit.card import write_card
from facewire_training.kit.crops import Aligner
from facewire_training.kit.export import export
from facewire_training.kit.loop import Run, fit
from facewire_training.kit.teacher import Teacher
from facewire_training.recipes.detector.network import DetectorNetwork
from facewire_training.recipes.lowres.data import shrunk
from facewire_training.recipes.lowres.network import RestorerNetwork
from support import BLANK, COLLINS, HOPPER, ROOT, fails, opened, run
from support.toy_recipe import Line

TORCHRUN = ("-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2")


@pytest.fixture
def short(tmp_path):
    return Run(tmp_path / "run", 50, {"size": 1}, device="cpu", checkpoint_seconds=0)


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_the_loop_learns(short, precision):
    line = fit(Line, replace(short, precision=precision))
    assert line.layer.weight[0].tolist() == pytest.approx([1, -2, 3], abs=0.05)


def test_each_epoch_shows_every_row_once_in_a_new_order(short):
    first, second = np.reshape(fit(Line, short).seen, (8, 50))[:2].tolist()
    assert sorted(first) == sorted(second) == list(range(50))
    assert first != second


def test_an_interrupted_run_resumes_to_the_same_weights(short, tmp_path):
    whole = fit(lambda: Line(0.3), replace(short, out=tmp_path / "whole"))
    with pytest.raises(KeyboardInterrupt):
        fit(lambda: Line(0.3, interrupt_at=20), short)
    resumed = fit(lambda: Line(0.3), short)
    assert resumed.seen == whole.seen[20 * 8 :]
    assert torch.equal(resumed.layer.weight, whole.layer.weight)
    other_seed = fit(lambda: Line(0.3), replace(short, out=tmp_path / "other", seed=1))
    assert not torch.equal(other_seed.layer.weight, whole.layer.weight)


def test_a_checkpoint_of_another_configuration_is_refused(short):
    fit(Line, short)
    with fails(Reason.INVALID_ARGUMENT, "size was 1, not 2"):
        fit(Line, replace(short, config={"size": 2}))


def test_a_checkpoint_that_holds_objects_is_refused(short):
    fit(Line, short)
    path = short.out / "checkpoint.pt"
    torch.save({**torch.load(path), "extra": Path("an object")}, path)
    with fails(Reason.BAD_MODEL, "damaged"):
        fit(Line, short)


def test_a_run_that_diverges_stops_and_saves_nothing(short):
    with fails(Reason.INVALID_ARGUMENT, "loss became"):
        fit(lambda: Line(1e30), short)
    assert not (short.out / "checkpoint.pt").exists()


def test_two_processes_train_what_one_does(tmp_path):
    done = run(ROOT / "tests/support/toy_recipe.py", tmp_path / "two", program=TORCHRUN)
    alone = fit(Line, Run(tmp_path / "one", 10, {}, device="cpu"))
    np.testing.assert_allclose(
        json.loads(done.stdout.splitlines()[-1]), alone.layer.weight.tolist(), rtol=1e-5
    )


def test_without_torch_the_message_names_the_extra():
    hidden = "import sys; sys.modules['torch'] = None; from facewire.cli import main; main()"
    assert "`train` extra" in run("train", "age", status=2, program=("-c", hidden)).stderr


@pytest.mark.standard
def test_the_teacher_matches_its_file_and_passes_gradients(models):
    network = sources.locate(models).embedder
    crops = reference.samples()[:2]
    expected = OpenVinoRuntime(1, int8=False).run(network, crops)[0]
    teacher, pixels = Teacher(network.onnx()).train(), torch.tensor(crops).float().requires_grad_()
    np.testing.assert_allclose(teacher(pixels).detach(), expected, atol=1e-3)
    assert not teacher.state_dict()

    def gap(pixels):
        return losses.distillation(teacher(pixels), torch.tensor(expected).flip(0))

    (before := gap(pixels)).backward()
    assert gap(pixels - 0.5 * pixels.grad.sign()) < 0.9 * before


def test_the_teacher_names_what_it_cannot_run():
    header = '<ir_version: 8, opset_import: ["": 18]> net (float[1, 1, 4, 4] x) => (float[1, 1, 4, 4] y)'
    for node, named in ("Erf(x)", "Erf"), ('Conv<auto_pad = "SAME_UPPER">(x, x)', "auto_pad"):
        with fails(Reason.UNSUPPORTED, named):
            Teacher(onnx.parser.parse_model(f"{header} {{ y = {node} }}").SerializeToString())
    with fails(Reason.BAD_MODEL):
        Teacher(b"not a network")


def test_only_what_a_recipe_wrote_is_replaced(tmp_path):
    texts = dict.fromkeys(("summary", "data", "terms", "retrain"), "")
    network, card = tmp_path / "net.onnx", tmp_path / "net.md"
    writers = {
        network: lambda: outputs.write(network, b"new", outputs.is_network),
        card: lambda: write_card(network, **texts, settings={}, results={}),
    }
    for path, write in writers.items():
        path.write_text("# My own")
        with fails("ALREADY_EXISTS", path.name):
            write()
        assert path.read_text() == "# My own"
        path.write_bytes(LEGIBILITY.path.with_suffix(path.suffix).read_bytes())
        write()
        assert path.read_bytes() != LEGIBILITY.path.with_suffix(path.suffix).read_bytes()


def test_an_export_that_differs_from_pytorch_is_not_written(tmp_path):
    class TwoFaced(nn.Module):
        def forward(self, pixels):
            return pixels.float() + (50 if torch.compiler.is_exporting() else 0)

    with fails(Reason.BAD_MODEL, "PyTorch's answers"):
        export(TwoFaced(), BLANK[None], tmp_path / "net.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("kind", "true"), [(losses.CosFace, math.cos(1) - 0.3), (losses.ArcFace, math.cos(1.3))]
)
def test_margin_losses_follow_their_formulas(kind, true):
    loss = kind(2, 2, scale=8, margin=0.3)
    loss.centres.data = 3 * torch.eye(2)
    value = loss(5 * torch.tensor([[math.cos(1), math.sin(1)]]), torch.tensor([0]))
    assert value.item() == pytest.approx(math.log1p(math.exp(8 * (math.sin(1) - true))), rel=1e-5)


def test_arcface_never_rewards_a_wider_angle():
    cosines = torch.linspace(-1, 1, 201, requires_grad=True)
    harder = losses.ArcFace(2, 2).harder(cosines)
    harder.sum().backward()
    assert (harder.diff() > 0).all()
    assert cosines.grad.isfinite().all()


def test_contrastive_loss_pulls_the_same_and_pushes_the_near():
    a = torch.zeros(4, 2, requires_grad=True)
    b = torch.tensor([[3.0, 4], [0, 1.5], [0, 9], [0, 0]])
    loss = losses.contrastive(a, b, torch.tensor([True, False, False, True]), margin=2)
    loss.backward()
    assert loss.item() == pytest.approx((25 + 0.25) / 2 / 4)
    assert a.grad[:, 1].sign().tolist() == [-1, 1, 0, 0]


def test_cached_crops_are_the_faces_and_follow_the_pictures(engine, tmp_path):
    paths = [tmp_path / "face.png", tmp_path / "none.png"]
    opened(COLLINS).save(paths[0])
    opened(COLLINS).crop((0, 400, 64, 464)).save(paths[1])
    aligner = Aligner()
    crops = aligner.cached(paths)
    assert crops.found.tolist() == [True, False]
    assert (
        engine.verify(np.array(crops.pixels[0]), COLLINS, aligned=(True, False), recognizer="plain").score
        > 0.99
    )

    written = Path(crops.pixels.filename).stat().st_mtime_ns
    assert Path(aligner.cached(paths).pixels.filename).stat().st_mtime_ns == written
    assert Aligner(48, margin=0.2).cached(paths).pixels.shape == (2, 48, 48, 3)
    shutil.copy(HOPPER, paths[1])
    assert aligner.cached(paths).found.all()


def test_fgnet_names_give_person_and_age(tmp_path):
    (tmp_path / "images").mkdir()
    for name in "012A07.JPG", "001A43a.JPG", "Thumbs.db":
        (tmp_path / "images" / name).touch()
    assert [(photo.person, photo.age) for photo in datasets.fgnet(tmp_path)] == [(1, 43), (12, 7)]


def test_a_picture_outside_any_subfolder_has_no_label(tmp_path):
    shutil.copy(HOPPER, tmp_path)
    with fails(Reason.INVALID_ARGUMENT, "no label"):
        datasets.labelled(tmp_path)


@pytest.mark.parametrize("kind", ["detector", "restorer"])
def test_a_shipped_network_gives_its_own_answers_when_training_goes_on_from_it(kind):
    if kind == "detector":
        shipped = networks.detector(networks.BUILTIN_FOLDER / "detector.onnx")
        network, pixels, slack = DetectorNetwork(), reference.scenes()[:4], 0.01
    else:
        shipped, network, pixels, slack = LOWRES, RestorerNetwork(), shrunk(reference.crops()[::100], 12), 1
    resume.begin(network, shipped.path, torch.tensor(pixels[:2]))
    with torch.no_grad():
        ours = network(torch.tensor(pixels))
    theirs = OpenVinoRuntime(1).run_in_float(shipped, pixels)[0]
    assert np.abs((ours[0] if kind == "detector" else ours).double().numpy() - theirs).max() <= slack
    assert any(isinstance(each, torch.nn.BatchNorm2d) for each in network.modules())
