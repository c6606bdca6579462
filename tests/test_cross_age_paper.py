"""The cross-age paper's method: its features, its recipe, and the recognizer that serves it."""

import numpy as np
import pytest
import skimage.feature
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from facewire import Reason
from facewire_age import paper, texture
from support import COLLINS, HOPPER, fails, opened


def code_by_the_book(window):
    ring = [int(window[y, x]) for y, x in [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]]
    samples = [round((ring[i - 1] + ring[i] + ring[(i + 1) % 8]) / 3) for i in (1, 3, 5, 7)]
    deltas = [sample - int(window[1, 1]) for sample in samples]
    d, t = sum(deltas) / 4, sum(map(abs, deltas)) / 4
    bits = "".join(f"{delta >= d:d}{abs(delta) >= t:d}" for delta in deltas)
    return min(int(bits[turn:] + bits[:turn], 2) for turn in (0, 2, 4, 6))


@pytest.mark.parametrize(("bottom", "code"), [(41, 45), (31, 41)])
def test_the_papers_worked_example_however_it_is_turned(bottom, code):
    """The sides average 56, 59, `bottom` and 43.

    The paper prints 31, but its t = 7.75, and so its code 45, follow from 41. With 31, t is 10.25.
    """
    window = np.array([[50, 58, 60], [49, 50, 87], [30, 3 * bottom - 60, 30]], np.uint8)
    turned = np.stack([np.rot90(window, turns) for turns in range(4)])
    assert texture.dcalbp(turned).ravel().tolist() == [code] * 4


def test_there_are_70_codes():
    assert len(texture.CODES) == 70
    seen = texture.dcalbp(np.random.default_rng(0).integers(0, 256, (2, 200, 200), np.uint8))
    assert set(seen.flat) <= set(texture.CODES)


@given(
    arrays(
        np.uint8,
        st.tuples(st.integers(1, 3), st.integers(3, 8), st.integers(3, 8)),
        elements=st.integers(0, 255) | st.integers(100, 103),
        fill=st.nothing(),
    )
)
def test_dcalbp_agrees_with_a_plain_loop(grey):
    n, height, width = grey.shape
    codes = texture.dcalbp(grey)
    assert codes.shape == (n, height - 2, width - 2)
    for i, y, x in np.ndindex(codes.shape):
        assert codes[i, y, x] == code_by_the_book(grey[i, y : y + 3, x : x + 3])


def test_histograms_count_each_cells_codes():
    grey = np.random.default_rng(0).integers(0, 256, (2, 42, 42), np.uint8)
    cell = texture.dcalbp(grey)[1, 10:20, 30:]
    histogram = texture.dcalbp_histograms(grey).reshape(2, 4, 4, 70)[1, 1, 3]
    assert np.allclose(histogram, [np.mean(cell == code) for code in texture.CODES])


def test_hog_agrees_with_scikit_image():
    grey = np.stack([opened(path).convert("L").resize((224, 224)) for path in (COLLINS, HOPPER)])
    expected = [skimage.feature.hog(picture, 9, (28, 28), (2, 2)) for picture in grey]
    assert np.allclose(texture.hog(grey), expected, atol=1e-4)


def test_scores_follow_euclidean_distance_wherever_the_origin_lies():
    random = np.random.default_rng(0)
    g = 50 + random.normal(size=(20, 128)) * np.linspace(0, 0.1, 20)[:, None]
    vectors = paper.for_dot_product(g)
    squared_distances = np.sum((g - g[0]) ** 2, axis=1)
    assert np.allclose(vectors @ vectors[0], 1 - squared_distances / 16, atol=0.005)


def test_without_weights_the_recognizer_says_to_train_it(api):
    with fails(Reason.MODEL_UNAVAILABLE, "Train it.*--weights"):
        api.verify(COLLINS, HOPPER, recognizer="dcalbp-siamese")
