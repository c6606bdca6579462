"""The liveness plugin, against attacks that are drawn here and not by the recipe's simulation."""

import math
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facewire import Attribute, Engine, Frame, testing
from facewire.common import files
from facewire_liveness.gatekeeper import LIVENESS, Liveness
from support import COLLINS, bgr, fails, opened, records, run, saved
from support.commands import command
from support.synthetic_video import wall
from support.visits import DAY

CHECK = {"plugins": ["liveness"]}
PERSON = bgr(opened(COLLINS))[:360, :480]


def glowing(pixels):
    y, x = np.indices(pixels.shape[:2])[..., None]
    fringes = 1 + 0.1 * np.sin(0.9 * x + 0.25 * y + 3e-4 * x * y + np.array([0, 1, 2]))
    return ((cv2.GaussianBlur(pixels, (0, 0), 1) * (1, 0.9, 0.8) + (50, 35, 25)) * fringes).clip(0, 255)


def on_paper(pixels):
    faded = cv2.GaussianBlur(pixels, (0, 0), 1.2)
    return 0.45 * faded + 0.2 * faded.mean(axis=2, keepdims=True) + 50


@cache
def attack(kind):
    """The face stays where `PERSON` has it."""
    if kind == "filling":
        return glowing(PERSON).astype(np.uint8)
    frame = wall()[:360, :480].copy()
    frame[12:250, 132:320] = 18 if kind == "phone" else 235
    frame[30:230, 144:308] = (glowing if kind == "phone" else on_paper)(PERSON)[30:230, 144:308]
    return frame


def label(face):
    return face.attributes["liveness"].label


@pytest.fixture
def staff(api, collection):
    api.enroll(collection, "collins", PERSON, **CHECK)
    return collection


@pytest.mark.parametrize("kind", ["phone", "print", "filling"])
def test_a_picture_of_a_person_is_refused_everywhere(api, staff, kind):
    assert api.analyze(attack(kind), collection=staff)[0].candidates
    face = api.analyze(attack(kind), collection=staff, **CHECK)[0]
    assert (label(face), face.person, face.candidates) == ("spoof", None, [])
    assert face.attributes["liveness"].value < 0.5 < face.attributes["liveness"].confidence
    with fails("NOT_LIVE", "a print or a screen"):
        api.enroll(staff, "other", attack(kind), **CHECK)
    assert [person.name for person in api.people(staff)] == ["collins"]


def test_only_the_second_picture_must_be_live(api):
    assert api.verify(PERSON, attack("print"))
    assert not api.verify(PERSON, attack("print"), **CHECK)
    assert api.verify(attack("print"), PERSON, **CHECK)


@pytest.mark.parametrize(("scale", "quality"), [(1, 95), (0.6, 40), (2, 75)])
def test_a_person_passes_at_any_size_and_compressed(engine, scale, quality):
    photo = opened(COLLINS)
    picture = saved(photo.resize([round(scale * side) for side in photo.size]), quality=quality)
    assert label(engine.analyze(picture, **CHECK)[0]) == "live"


def test_a_person_beside_their_photo_keeps_the_name(api, staff):
    faces = api.analyze(np.hstack([attack("phone"), PERSON]), collection=staff, **CHECK)
    found = [(label(face), face.person) for face in sorted(faces, key=lambda face: face.box.x)]
    assert found == [("spoof", None), ("live", "collins")]


@pytest.mark.parametrize("aligned", [True, False], ids=["aligned", "small"])
def test_a_face_that_cannot_be_judged_does_not_pass(api, staff, aligned):
    picture = PERSON[60:185, 163:288] if aligned else cv2.resize(PERSON, None, None, 0.3, 0.3, cv2.INTER_AREA)
    options = {"collection": staff, "aligned": aligned, **CHECK}
    face = api.analyze(picture, **options)[0]
    assert (face.attributes["liveness"], face.person) == (Attribute("unsure"), None)
    tracked = [result.faces[0] for result in api.stream([picture] * 5, video=True, **options)]
    assert {(label(face), face.person) for face in tracked} == {("unsure", None)}
    assert not api.verify(PERSON, picture, aligned=(False, aligned), **CHECK)
    with fails("NOT_LIVE", "cannot be judged"):
        api.enroll(staff, "collins", picture, aligned=aligned, **CHECK)


def test_a_photo_swapped_in_loses_the_name_at_once_and_is_recorded(engine):
    staff = engine.create_collection("swapped").name
    engine.enroll(staff, "collins", PERSON)
    frames = [Frame(each, DAY + i / 10) for i, each in enumerate([PERSON] * 6 + [attack("phone")] * 12)]
    faces = [result.faces[0] for result in engine.stream(frames, collection=staff, record=True, **CHECK)]
    assert [face.person for face in faces] == [None] * 2 + ["collins"] * 4 + [None] * 12
    assert [label(faces[i]) for i in (0, 2, -1)] == ["unsure", "live", "spoof"]
    visits = {(visit.person, label(visit)) for visit in engine.visits(staff)}
    engine.delete_collection(staff)
    assert visits == {("collins", "live"), (None, "spoof")}


def weighed(scores):
    frames = [{"liveness": Attribute(value=score and 1 / (1 + math.exp(-score)))} for score in scores]
    return Liveness().weigh(frames)["liveness"].label


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([9, 9], "unsure"),
        ([1, 1, 1], "live"),
        ([3, 3, -1, 3], "live"),
        ([9, 9, 9, -0.1], "unsure"),
        ([9, 9, 9, -1, 0.5], "unsure"),
        ([9, 9, 9, -1, -1, -1], "spoof"),
        ([-5, -5, 1, 1, 1], "spoof"),
        ([9, 9, 9, None], "unsure"),
        ([9, 9, None, 9, 9], "unsure"),
    ],
)
def test_how_a_tracks_frames_are_weighed(scores, expected):
    assert weighed(scores) == expected


SCORES = st.integers(-40, 40).map(lambda quarters: quarters / 4 + 0.01)


@given(st.lists(SCORES, max_size=5), st.lists(SCORES, min_size=3, max_size=5))
def test_earlier_frames_never_make_later_ones_pass(earlier, later):
    assert weighed(earlier + later) != "live" or weighed(later) == "live"


def test_strictness_moves_the_threshold():
    with Engine(":memory:", plugin_settings={"liveness": {"strictness": 10}}, preload=False) as strict:
        assert label(strict.analyze(PERSON, **CHECK)[0]) == "spoof"
    with fails("INVALID_ARGUMENT", "strictness"):
        Engine(":memory:", plugin_settings={"liveness": {"strictness": "nan"}})


def test_it_keeps_the_plugin_contract():
    testing.check_plugin("liveness")


def test_the_card_is_of_the_shipped_network():
    assert files.sha256(LIVENESS.path) in LIVENESS.path.with_suffix(".md").read_text()
    assert LIVENESS.path.stat().st_size < 1_500_000


@pytest.fixture
def pictures(tmp_path):
    blank = np.zeros_like(PERSON)
    sets = {"live": [PERSON] * 3 + [blank], "spoof": [attack("phone"), attack("print"), PERSON]}
    for name, frames in sets.items():
        (tmp_path / "set" / name).mkdir(parents=True)
        for number, frame in enumerate(frames):
            cv2.imwrite(tmp_path / "set" / name / f"{number}.png", frame)
    return tmp_path / "set"


def test_the_command_line_says_why_a_photo_does_not_match(pictures):
    said = command(
        "verify", pictures / "live/0.png", pictures / "spoof/1.png", "--plugin", "liveness", status=1
    )
    assert "refused the face in picture b" in said.stdout
    assert "Picture b: liveness spoof" in said.stdout


def test_the_evaluation_counts_a_face_that_is_not_found(server, pictures):
    rows = records("eval", "liveness", "--data", pictures, "--server", server.address)
    assert [(row["people"], row["APCER_%"], row["BPCER_%"]) for row in rows] == [
        (4, 33.33, 25),
        (3, 33.33, 0),
    ]


@pytest.mark.slow
def test_the_recipe_makes_a_network_that_the_engine_runs(data, pictures, tmp_path):
    names = "face_antispoof.onnx", "minifasnet_2.7.onnx", "minifasnet_4.0.onnx"
    close, *context = (data.parent / "models" / name for name in names)
    if not close.exists():
        pytest.skip("The teachers are not in the folder `models` beside the data")
    teachers = "--close-teacher", close, *(word for path in context for word in ("--context-teacher", path))
    sizes = "--examples", 72, "--steps", 2, "--batch-size", 8
    out = tmp_path / "out"
    run(
        "train",
        "liveness",
        "--data",
        pictures / "live",
        "--frames",
        pictures,
        *teachers,
        *sizes,
        "--out",
        out,
    )
    with (
        Engine(":memory:", weights=out, preload=False) as trained,
        Engine(":memory:", preload=False) as shipped,
    ):
        new, old = (each.analyze(PERSON, **CHECK)[0].attributes["liveness"] for each in (trained, shipped))
    assert 0 < new.value < 1
    assert new.value != old.value
