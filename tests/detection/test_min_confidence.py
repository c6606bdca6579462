"""`min_confidence`, in photos, in video and on the command line."""

import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import COLLINS, records
from support.synthetic_video import head, scene


def crowd(seed):
    """Fifteen heads, from clear to barely there."""
    random = np.random.default_rng(seed)
    placed = []
    for x, y in itertools.product(range(50, 480, 95), range(55, 320, 105)):
        pixels = head(str(random.choice(["collins", "hopper"])), int(random.integers(20, 90))).copy()
        pixels[round(len(pixels) * random.uniform(0.45, 1)) :] = 128
        placed.append((cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.3, 3)), x, y))
    return scene(*placed)


def boxes(faces):
    return {face.box for face in faces}


@settings(max_examples=12)
@given(st.integers(0, 1000), st.floats(0.01, 1), st.floats(0.01, 1), st.integers(0, 3))
def test_no_face_is_under_it_and_a_lower_value_loses_none(engine, seed, a, b, quarters):
    picture, (low, high) = np.rot90(crowd(seed), quarters), sorted((a, b))
    many, few = (engine.analyze(picture, min_confidence=value) for value in (low, high))
    assert all(face.confidence >= low for face in many)
    assert all(face.confidence >= high and face in many for face in few)


@pytest.mark.parametrize("seed", range(3))
def test_a_low_value_adds_to_the_default_faces(api, seed):
    assert boxes(api.analyze(crowd(seed))) < boxes(api.analyze(crowd(seed), min_confidence=0.4))


def test_video_honours_it(api):
    counts = []
    for value in (0.5, 0.8, 0.92):
        results = list(api.stream([crowd(0)] * 5, video=True, min_confidence=value))
        assert all(face.confidence >= value for result in results for face in result.faces)
        counts.append(len(results[-1].faces))
    assert counts[0] > counts[1] > counts[2]


def test_the_commands_take_it(server, client, tmp_path):
    name = client.create_collection("min-confidence").name
    client.enroll(name, "collins", COLLINS)
    cv2.imwrite(photo := tmp_path / "crowd.png", crowd(0))
    film = cv2.VideoWriter(clip := tmp_path / "clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (480, 320))
    for _ in range(10):
        film.write(scene(("collins", 240, 160)))
    film.release()

    def output(*command, value):
        return records(*command, "--min-confidence", value, "--server", server.address)

    for command in (["analyze"], ["identify", name]):
        (row,) = output(*command, photo, value=0.5)
        assert len(row["faces"]) == len(client.analyze(photo, min_confidence=0.5))
    assert "arrived" not in {row["event"] for row in output("watch", clip, value=1)}
    client.delete_collection(name)
