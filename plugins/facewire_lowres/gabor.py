"""Grey faces at the paper's sizes, and their responses to a bank of Gabor wavelets."""

from functools import cache

import cv2
import numpy as np

from facewire.plugin import Array, Faces, Floats, Pixels

SHARP = 48
SCALES, ORIENTATIONS = 5, 8
_PADDING = 4
_GAMMA, _BLACK = 0.25, 0.02
_AT_ONCE = 16  # Faces, so that their responses stay in the processor's cache.


def thumbnails(faces: Faces) -> Floats:
    """What the recognizers store: grey pixels from 0 to 1, shaped (n, 48 × 48)."""
    return np.array([grey(crop).ravel() for crop in faces.crops(SHARP)])


def grey(crop: Pixels) -> Floats:
    return np.asarray(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), np.float32) / np.float32(255)


def squares(vectors: Floats) -> Floats:
    return vectors.reshape(-1, SHARP, SHARP)


def resized(pictures: Floats, side: int) -> Floats:
    """Shrunk by area, which smooths as it samples, or enlarged bicubically. Values stay from 0 to 1."""
    method = cv2.INTER_AREA if side < pictures.shape[1] else cv2.INTER_CUBIC
    scaled = [cv2.resize(picture, (side, side), interpolation=method) for picture in pictures]
    return np.array(scaled, np.float32).clip(0, 1)


def magnitudes(pictures: Floats, cell: int = 1) -> Floats:
    """For pictures shaped (n, side, side): (n, 40, side / cell, side / cell), by scale and then orientation.

    The pictures are mirrored at their edges, and each value is the mean over a square of `cell` pixels.
    """
    from scipy import fft

    side, inner = pictures.shape[1], slice(_PADDING, -_PADDING)
    padded = np.pad(pictures, ((0, 0), (_PADDING, _PADDING), (_PADDING, _PADDING)), "symmetric")
    spectra, bank = fft.fft2(padded)[:, None], _bank(side + 2 * _PADDING)
    pooling = np.repeat(np.eye(side // cell, dtype=np.float32), cell, axis=0) / np.float32(cell)
    batches = (spectra[start : start + _AT_ONCE] * bank for start in range(0, len(spectra), _AT_ONCE))
    responses = (np.abs(fft.ifft2(batch, overwrite_x=True)[..., inner, inner]) for batch in batches)
    return np.concatenate([pooling.T @ response @ pooling for response in responses])


def features(pictures: Floats, cell: int = 1) -> Floats:
    """`magnitudes` made to bear changes of light: shadows are lifted first, and then the square roots are
    scaled to unit length for each face.
    """
    roots = np.sqrt(magnitudes((pictures + _BLACK) ** _GAMMA, cell))
    return unit(flat(roots)).reshape(roots.shape)


def flat(maps: Array) -> Array:
    return maps.reshape(len(maps), -1)


def unit(rows: Array) -> Array:
    """Rows of length 1, except that zeros stay zeros."""
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6))


def unbounded(cosines: Array) -> Array:
    """Fisher's transformation, which takes away the ceiling at 1."""
    return np.asarray(np.arctanh(cosines.clip(-0.9999, 0.9999)))


@cache
def _bank(side: int) -> Floats:
    """The wavelets' spectra. Wavelengths run from 4 to 16 pixels, each under a Gaussian half as wide."""
    frequencies = 2 * np.pi * np.fft.fftfreq(side)
    plane = frequencies + 1j * frequencies[:, None]
    radii = np.pi / 2 / np.sqrt(2) ** np.arange(SCALES)
    centres = np.outer(radii, np.exp(1j * np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS)).reshape(-1, 1, 1)
    spread = 2 * (np.abs(centres) / np.pi) ** 2
    # The second term takes out the response to plain brightness.
    offset = np.exp(-(np.abs(plane) ** 2 + np.abs(centres) ** 2) / spread)
    return np.asarray(np.exp(-(np.abs(plane - centres) ** 2) / spread) - offset, np.float32)
