"""The detector and the embedder inside the package, and their recipes."""

import shutil

import numpy as np
import onnx
import onnx.parser
import pytest
from PIL import Image, ImageOps

from facewire import Client, Engine, testing
from facewire.common import files
from facewire.models import reference
from facewire.plugin import BUILTIN_SHA256
from support import BLANK, COLLINS, HOPPER, fails, opened, records, run, side_by_side

BUILTIN = reference.DATA / "builtin"
PAIR = side_by_side(COLLINS, HOPPER)
QUICK = "--batch-size", 2, "--device", "cpu"


@pytest.fixture(scope="module")
def builtin(models):
    with Engine(":memory:", "builtin") as engine:
        yield engine


@pytest.fixture
def people(tmp_path):
    for person, portrait in ("a", COLLINS), ("b", HOPPER):
        (tmp_path / "people" / person).mkdir(parents=True)
        shutil.copy(portrait, tmp_path / "people" / person)
    return tmp_path / "people"


def test_they_are_small_and_the_shipped_tables_are_theirs():
    assert sum(path.stat().st_size for path in BUILTIN.glob("*.onnx")) < 8e6
    assert files.sha256(BUILTIN / "embedder.onnx") == BUILTIN_SHA256


@pytest.mark.parametrize("recognizer", ["age-invariant", "plain"])
def test_they_tell_people_apart(builtin, recognizer):
    assert builtin.verify(COLLINS, ImageOps.mirror(opened(COLLINS)).reduce(2), recognizer=recognizer).match
    assert not builtin.verify(COLLINS, HOPPER, recognizer=recognizer).match
    assert builtin.analyze(BLANK) == []


def test_int8_finds_what_float_does_in_the_dark_too(builtin):
    with Engine(":memory:", "builtin", int8=False) as exact:
        for picture in (PAIR, PAIR // 4):
            faces = [each.analyze(picture, embeddings=True, recognizer="plain") for each in (builtin, exact)]
            assert len(faces[0]) == 2
            for tuned, true in zip(*faces, strict=True):
                assert np.array(tuned.landmarks) == pytest.approx(
                    np.array(true.landmarks), abs=0.05 * true.box.width
                )
                assert tuned.landmarks != true.landmarks
                assert tuned.embedding @ true.embedding > 0.9


def test_a_processor_without_vnni_finds_the_same_faces(builtin):
    (row,) = records("analyze", COLLINS, "--models", "builtin", env={"ONEDNN_MAX_CPU_ISA": "AVX2"})
    (face,) = row["faces"]
    assert list(face["box"].values()) == pytest.approx(builtin.analyze(COLLINS)[0].box, abs=4)


@pytest.mark.standard
def test_a_gallery_goes_with_a_change_of_models_both_ways(tmp_path):
    store = tmp_path / "gallery.db"
    with Engine(store) as standard:
        standard.create_collection("c")
        standard.enroll("c", "collins", COLLINS)
        with (
            testing.server("--models", "builtin", "--store", store) as server,
            Client(server.address) as client,
        ):
            client.enroll("c", "hopper", HOPPER)
            ours, theirs = (api.analyze(PAIR, collection="c") for api in (client, standard))
    assert {face.person for face in ours} == {face.person for face in theirs} == {"collins", "hopper"}
    assert ours[0].model != theirs[0].model


def test_on_the_group_photos(data):
    *_, row = records("eval", "detection", "--data", data / "group_photos", "--models", "builtin")
    assert row["found"] >= 41
    assert row["false"] <= 2


def test_the_embedder_is_trained_from_a_teacher(people, tmp_path):
    teacher = """<ir_version: 8, opset_import: ["": 13]> tiny (float[1, 3, 112, 112] x) => (float[1, 3] y) {
        sum = Add(x, x)
        mean = GlobalAveragePool(sum)
        y = Flatten(mean) }"""
    onnx.save(onnx.parser.parse_model(teacher), tmp_path / "teacher.onnx")
    (tmp_path / "party").mkdir()
    Image.fromarray(PAIR[..., ::-1]).save(tmp_path / "party/both.png")
    options = "--teacher", tmp_path / "teacher.onnx", "--scenes", tmp_path / "party", "--steps", 2, *QUICK
    run("train", "embedder", "--data", people, "--out", tmp_path / "out", *options)
    card = (tmp_path / "out/embedder.md").read_text()
    assert "teacher.onnx" in card
    assert "trained on 4 faces" in card
    for start, numbers in ((tmp_path / "out", 256), (BUILTIN, 128)):
        again = "--start", start / "embedder.onnx", "--out", tmp_path / f"{numbers}"
        run("train", "embedder", "--data", people, *again, *options)
        assert f"into {numbers} numbers" in (tmp_path / f"{numbers}/embedder.md").read_text()


def test_the_embedder_is_fine_tuned_served_and_needs_calibrating(builtin, people, tmp_path):
    options = "--start", BUILTIN / "embedder.onnx", "--steps", 3, *QUICK
    run("train", "embedder", "--data", people, "--out", tmp_path / "out", *options)
    with Engine(":memory:", "builtin", weights=tmp_path / "out") as own:
        ours, shipped = (
            api.analyze(HOPPER, embeddings=True, recognizer="plain")[0] for api in (own, builtin)
        )
        with fails("NOT_CALIBRATED"):
            own.verify(COLLINS, HOPPER)
    assert ours.model != shipped.model
    assert 0.8 < ours.embedding @ shipped.embedding < 0.9999


def test_the_detector_is_trained_from_boxes_and_from_bare_photos(people, tmp_path):
    for folder in ("images", "labels"):
        (tmp_path / "boxed" / folder).mkdir(parents=True)
    for name in ("face", "nobody"):
        opened(COLLINS).crop((0, 0, 512, 512) if name == "face" else (0, 256, 512, 512)).save(
            tmp_path / f"boxed/images/{name}.jpg"
        )
    (tmp_path / "boxed/labels/face.txt").write_text("0 0.44 0.24 0.18 0.23\n0 0.9 0.9 0.01 0.01\n")
    (tmp_path / "boxed/labels/nobody.txt").write_text("")
    data = "--data", tmp_path / "boxed", "--data", people
    run("train", "detector", *data, "--out", tmp_path / "out", "--steps", 5, *QUICK)
    assert (
        "`boxed`: 2 pictures, 2 faces; `people`: 2 pictures, 2 faces"
        in (tmp_path / "out/detector.md").read_text()
    )
    with Engine(":memory:", weights=tmp_path / "out", int8=False) as own:
        assert own.analyze(COLLINS) == []  # It has learnt nothing yet, so it is the one that runs.
