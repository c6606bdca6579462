"""`facewire eval` and `facewire bench`."""

import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from facewire_training.evaluations.verification.lfw import accuracy
from support import BLANK, COLLINS, HOPPER, opened, records
from support.synthetic_video import scene


def test_a_folds_threshold_comes_from_the_other_folds():
    same = np.array([[True, False]] * 3)
    assert accuracy(np.array([[0.9, 0.1], [0.8, 0.2], [0.7, 0.3]]), same) == 1
    assert accuracy(np.array([[0.9, 0.5], [0.9, 0.5], [0.2, 0.1]]), same) == pytest.approx(5 / 6)


def test_lfw_counts_a_face_not_found_as_wrong(tmp_path, server):
    for person, picture in [("A", opened(COLLINS)), ("B", opened(HOPPER)), ("C", Image.fromarray(BLANK))]:
        (tmp_path / person).mkdir()
        picture.save(tmp_path / f"{person}/{person}_0001.jpg")
        ImageOps.mirror(picture).save(tmp_path / f"{person}/{person}_0002.jpg")
    (tmp_path / "pairs.txt").write_text("3\t1\nA 1 2\nA 1 B 1\nB 1 2\nA 1 B 1\nA 1 2\nA 1 C 1\n")
    (row,) = records("eval", "lfw", "--data", tmp_path, "--server", server.address)
    assert (row["accuracy_%"], row["faces_not_found"]) == (83.33, 1)
    assert (row["same_matched_by_default_%"], row["different_matched_by_default_%"]) == (100, 0)


def test_cfp_reads_its_protocol_and_counts_a_face_not_found_as_wrong(tmp_path, server):
    (tmp_path / "Data").mkdir()
    pictures = opened(COLLINS), opened(HOPPER), Image.new("RGB", (200, 200))
    for number, picture in enumerate(pictures, 1):
        picture.save(tmp_path / f"Data/F{number}.jpg")
        ImageOps.mirror(picture).save(tmp_path / f"Data/P{number}.jpg")
    for fold, (same, different) in enumerate([("1,1", "1,2"), ("2,2", "2,1"), ("1,1", "2,3")]):
        (folder := tmp_path / f"Protocol/Split/FP/{fold:02}").mkdir(parents=True)
        (folder / "same.txt").write_text(f"{same}\r\n")
        (folder / "diff.txt").write_text(f"{different}\r\n")
    for view in "FP":
        listing = "".join(f"{number} ../Data/{view}{number}.jpg\n" for number in (1, 2, 3))
        (tmp_path / f"Protocol/Pair_list_{view}.txt").write_text(listing)
    (row,) = records("eval", "cfp", "--data", tmp_path, "--server", server.address)
    assert row == {"accuracy_%": 83.33, "pairs": 6, "faces_not_found": 1}


def test_lfw_counts_a_pair_that_verify_refuses_as_a_miss(tmp_path, server):
    both = scene(("collins", 140, 160), ("hopper", 340, 160))
    pictures = opened(COLLINS), opened(COLLINS), opened(HOPPER), Image.fromarray(both[..., ::-1])
    for name, picture in zip(("A_0001", "A_0002", "B_0001", "B_0002"), pictures, strict=True):
        (tmp_path / name[0]).mkdir(exist_ok=True)
        picture.save(tmp_path / f"{name[0]}/{name}.jpg")
    (tmp_path / "pairs.txt").write_text("2\t1\nA 1 2\nA 1 B 1\nB 1 2\nA 1 B 1\n")
    (row,) = records("eval", "lfw", "--data", tmp_path, "--server", server.address)
    assert (row["same_matched_by_default_%"], row["same_refused_%"]) == (50, 50)


@pytest.mark.standard
def test_group_photos_have_all_their_faces_and_no_dog(data):
    (row,) = records("eval", "detection", "--data", data / "group_photos")
    assert (row["labelled"], row["found"], row["false"]) == (43, 43, 0)


@pytest.mark.standard
def test_open_set_identification_on_orl(data, server, client):
    before = client.collections()
    options = "--enrolled", 20, "--seeds", 25, "--server", server.address
    (row,) = records("eval", "strangers", "--data", data / "orl", *options)
    assert row["named_rightly_%"] >= 90
    assert row["named_rightly_at_1%_of_strangers_%"] >= 90
    assert row["strangers_named_%"] <= 1  # Of 500 searches, among people who are mostly young white men.
    assert client.collections() == before


@pytest.mark.standard
def test_audit_finds_errors_planted_in_orl(data, server):
    options = "--enrolled", 30, "--planted", 4, "--seeds", 1, "--server", server.address
    (row,) = records("eval", "audit", "--data", data / "orl", *options)
    assert row["duplicates_found"] + row["wrong_photos_found"] >= 7
    assert row["other_duplicates"] + row["other_outliers"] <= 1


@pytest.mark.slow
def test_bench_gives_every_transport_the_same_work():
    rows = records("bench", "--only", "http", "--rounds", 1, "--seconds", 0)
    assert [(row["transport"], row["faces"]) for row in rows] == [
        (transport, 20) for transport in ("gRPC", "HTTP", "gRPC", "WebSocket")
    ]
    assert rows[1]["ratio"] == pytest.approx(
        rows[1]["photos_a_second"] / rows[0]["photos_a_second"], rel=0.05
    )


@pytest.mark.standard
def test_bench_has_both_sides_decode_the_same_files():
    rows = records("bench", "--only", "files", "--frames", 4, "--rounds", 1, "--seconds", 0)
    assert [(row["clip"], row["engine"], row["faces"]) for row in rows] == [
        (f"{kind} camera, H.264", engine, 12)
        for kind in ("still", "moving")
        for engine in ("facewire", "OpenCV")
    ]


@pytest.mark.standard
def test_bench_gives_both_sides_the_same_work(tmp_path):
    shutil.copy(COLLINS, tmp_path)
    rows = records("bench", "--large", tmp_path, "--frames", 4, "--rounds", 1, "--seconds", 0)
    faces = {"portraits": 20, "groups": 48, "large": 1, "still camera": 12, "moving camera": 12}
    assert [(row.get("pictures") or row["clip"], row["engine"], row["faces"]) for row in rows] == [
        (name, engine, count) for name, count in faces.items() for engine in ("facewire", "OpenCV")
    ]
    assert rows[0]["ratio"] == pytest.approx(
        rows[0]["photos_a_second"] / rows[1]["photos_a_second"], rel=0.05
    )
