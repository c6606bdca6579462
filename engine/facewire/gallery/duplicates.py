"""Recognises a photo that is already enrolled, from the crop that was kept of it.

Another detector places the crop a little differently, so its digest differs. Instead, the stored crop is
located in the photo, and that region is cut and encoded again. Only the same pixels give the same bytes, so
two photos stay two faces however alike they are.
"""

import itertools
import math
from collections.abc import Iterator

import cv2
import numpy as np

from facewire.gallery import enrolment
from facewire.imaging import alignment, decoding
from facewire.imaging.picture import Picture
from facewire.recognition.faces import FrameFaces
from facewire.store.queries import Store
from facewire.store.records import MAX_CROP_SIDE, Crop
from facewire.types import Array, Floats, Pixels

_MOST_COMPARED = 32  # Of a person's faces that have this model's vectors; the nearest are taken.
# Registration goes from coarse to fine: a side in pixels, and the correlation needed to go on from it.
_LEVELS = ((24, 0.9), (64, 0.97), (MAX_CROP_SIDE, 0.97))
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-5)
_SEARCH_MARGIN = 0.3
_EDGE_ERROR = 0.35  # In pixels. An edge this near to halfway between two is tried at both.


def crop_to_store(
    store: Store, collection: str, person: str, face: FrameFaces, vector: tuple[str, Floats]
) -> Crop:
    """The crop that `person` already has of this face in this photo, or else a new one."""
    new = enrolment.to_crop(face)
    if face.aligned:  # No detector had a say in its crop.
        return new
    for candidate in _candidates(store, collection, person, *vector):
        old = store.crop(candidate)
        if old and not old.aligned and (old.image == new.image or _was_cut_from(old, face)):
            return old
    return new


def _candidates(store: Store, collection: str, person: str, fingerprint: str, vector: Floats) -> list[str]:
    stored = store.person_vectors(collection, person, fingerprint)
    distances = {
        face: float(np.linalg.norm(other - vector))
        for face, other in stored.items()
        if other is not None and other.shape == vector.shape
    }
    nearest = sorted(distances, key=lambda face: distances[face])[:_MOST_COMPARED]
    return nearest + [face for face in stored if face not in distances]


def _was_cut_from(crop: Crop, face: FrameFaces) -> bool:
    pixels = decoding.decode(crop.image).reduced()
    size = np.array(pixels.shape[1::-1])
    sides = [
        abs(alignment.placement(alignment.points(each))[1]) for each in (face.landmarks[0], crop.landmarks)
    ]
    scale = sides[0] / sides[1]
    corner = face.landmarks[0].mean(axis=0) - scale * crop.landmarks.mean(axis=0)
    region: Array = np.array([corner, corner + scale * size])
    for side, needed in _LEVELS:
        correlation, region = _registered(pixels, face.picture, region, side)
        if correlation < needed:
            return False
    return any(enrolment.encoded(cut) == crop.image for cut in _cuts(face.picture, region, size))


def _registered(crop: Pixels, picture: Picture, region: Array, side: int) -> tuple[float, Array]:
    """Improve `region`, the two corners of `crop` in the picture, by ECC (Evangelidis and Psarakis 2008)."""
    size = np.maximum((np.array(crop.shape[1::-1]) * min(side / max(crop.shape), 1)).round(), 1).astype(int)
    extent = region[1] - region[0]
    factor = _power_of_two(extent.max() / size.max())
    left, top = origin = np.maximum((region[0] - _SEARCH_MARGIN * extent) // factor, 0).astype(int)
    right, bottom = np.maximum((region[1] + _SEARCH_MARGIN * extent) // factor, 0).astype(int)
    window = picture.reduced(factor)[top:bottom, left:right]
    step = extent / size / factor
    # OpenCV's coordinates are those of pixels' centres.
    warp: Array = np.column_stack([np.diag(step), region[0] / factor - origin + step / 2 - 0.5])
    try:
        template, window_grey = (
            cv2.cvtColor(each, cv2.COLOR_BGR2GRAY)
            for each in (alignment.resize(crop, *size.tolist()), window)
        )
        correlation, warp = cv2.findTransformECC(
            template, window_grey, warp.astype(np.float32), cv2.MOTION_AFFINE, _STOP
        )
    except cv2.error:  # It does not converge on different pictures.
        return 0, region
    middle, half = warp @ [*(size - 1) / 2, 1] + 0.5 + origin, warp.diagonal() * size / 2
    return correlation if half.min() > 0 else 0, np.array([middle - half, middle + half]) * factor


def _cuts(picture: Picture, region: Array, size: Array) -> Iterator[Pixels]:
    """What `to_crop` would have made of the region, from each reduction that it may have used."""
    scale = (region[1] - region[0]).max() / size.max()
    for factor in {_power_of_two(scale * error) for error in (0.95, 1.05)}:
        edges = [
            {max(round(edge + error), 0) for error in (-_EDGE_ERROR, _EDGE_ERROR)}
            for edge in (region / factor).ravel().tolist()
        ]
        for reduction in picture.variants(factor):
            for left, top, right, bottom in itertools.product(*edges):
                if (pixels := reduction[top:bottom, left:right]).size:
                    yield pixels


def _power_of_two(scale: float) -> int:
    """The largest that is not above `scale`, and at least 1."""
    return 1 << max(math.floor(math.log2(scale)), 0)
