"""The cross-age paper's texture (DCALBP) and shape (HOG) features. Pictures are shaped (n, height, width)."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from facewire.plugin import Floats, Pixels

_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))  # Clockwise from the top left.
_LEAST_ROTATION = np.array(
    [min((bits >> turn | bits << 8 - turn) & 255 for turn in (0, 2, 4, 6)) for bits in range(256)], np.uint8
)
CODES: Pixels = np.unique(_LEAST_ROTATION)
"""The 70 values that DCALBP can take."""

_BIN_OF_CODE = np.searchsorted(CODES, _LEAST_ROTATION)
_ORIENTATIONS = 9


def dcalbp(grey: Pixels) -> Pixels:
    """The double-coded average local binary pattern of each 3×3 window, so a pixel less all round."""
    windows = sliding_window_view(grey.astype(np.int16), (3, 3), axis=(1, 2))
    ring = [windows[..., y, x] for y, x in _RING]
    samples = np.stack([(ring[i - 1] + ring[i] + ring[(i + 1) % 8] + 1) // 3 for i in (1, 3, 5, 7)])
    differences = samples - windows[..., 1, 1]
    # Four times a value against the sum of four is the value against their mean, in whole numbers.
    above, strong = (4 * each >= each.sum(axis=0, dtype=np.int16) for each in (differences, abs(differences)))
    top, right, bottom, left = above.view(np.uint8) * 2 + strong
    return np.asarray(_LEAST_ROTATION[top * 64 + right * 16 + bottom * 4 + left])


def dcalbp_histograms(grey: Pixels, grid: int = 4) -> Floats:
    """The share of each code in each of `grid`×`grid` cells, shaped (n, grid × grid × 70)."""
    counts = _histograms(_BIN_OF_CODE[dcalbp(grey)], len(CODES), grid)
    return np.asarray(counts / counts.sum(axis=3, keepdims=True), np.float32).reshape(len(grey), -1)


def hog(grey: Pixels, grid: int = 8) -> Floats:
    """Histograms of oriented gradients (Dalal and Triggs 2005), which OpenCV 5 no longer has.

    Nine unsigned orientations in `grid`×`grid` cells, normalised by L2-Hys in overlapping 2×2 blocks.
    """
    pixels = grey.astype(np.float32)
    across, down = np.zeros_like(pixels), np.zeros_like(pixels)
    across[:, :, 1:-1] = pixels[:, :, 2:] - pixels[:, :, :-2]
    down[:, 1:-1] = pixels[:, 2:] - pixels[:, :-2]
    turns = np.arctan2(down, across) / np.float32(np.pi)
    bins = np.floor(turns * _ORIENTATIONS).astype(np.int8) % _ORIENTATIONS
    cells = _histograms(bins, _ORIENTATIONS, grid, np.sqrt(across**2 + down**2))
    blocks = np.moveaxis(sliding_window_view(cells, (2, 2), axis=(1, 2)), 3, -1)
    clipped = np.minimum(_unit(blocks.reshape(len(grey), -1, 4 * _ORIENTATIONS)), 0.2)
    return _unit(clipped).reshape(len(grey), -1)


def features(crops: Pixels) -> tuple[Floats, Floats]:
    """The paper's X and Y for BGR crops: their DCALBP histograms, and their HOG."""
    column = cv2.cvtColor(crops.reshape(-1, *crops.shape[2:]), cv2.COLOR_BGR2GRAY)
    grey = np.asarray(column, np.uint8).reshape(crops.shape[:3])
    return dcalbp_histograms(grey), hog(grey)


def _histograms(bins: NDArray[np.integer], count: int, grid: int, weights: Floats | None = None) -> Floats:
    """Shaped (n, grid, grid, count)."""
    n, height, width = bins.shape
    rows, columns = (np.arange(side) * grid // side for side in (height, width))
    cells = (np.arange(n)[:, None, None] * grid + rows[:, None]) * grid + columns
    votes = None if weights is None else weights.ravel()
    totals = np.bincount((cells * count + bins).ravel(), votes, n * grid * grid * count)
    return totals.astype(np.float32).reshape(n, grid, grid, count)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-10)[..., None], np.float32)
