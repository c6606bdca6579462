"""Which face of a picture may be enrolled, what is kept of it, and the way back from that."""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from facewire.detection.detections import whole_picture
from facewire.errors import FacewireError, Reason
from facewire.imaging import alignment, decoding
from facewire.recognition import subject
from facewire.recognition.embedder import Embedder
from facewire.recognition.faces import FrameFaces
from facewire.recognition.quality import MIN_WIDTH
from facewire.settings import MIN_SIDE
from facewire.store.records import MAX_CROP_SIDE, Crop
from facewire.types import Array, Box, Pixels

_MARGIN = 0.25


def main_face(faces: FrameFaces, box: Box | None, admit: Callable[[FrameFaces], None]) -> FrameFaces:
    """`admit` may refuse the face. It comes first, since a poor print should be refused as a print."""
    main = faces.main(box)
    (first,) = main.found
    contested = box is None and subject.rivals(faces)
    if not contested:
        admit(main)
    if first.width >= MIN_WIDTH and not faces.aligned and not main.quality[0].is_face:
        message = "What was detected does not seem to be a human face. If the picture has one, give a box."
        raise FacewireError(Reason.NO_FACE, message)
    if contested:
        raise subject.several_faces(faces)
    if first.width < MIN_WIDTH and not faces.aligned:
        message = f"The face is {first.width:.0f} pixels wide; enrolling needs at least {MIN_WIDTH}."
        raise FacewireError(Reason.LOW_QUALITY, message)
    return main


def to_crop(face: FrameFaces) -> Crop:
    if face.aligned:
        pixels, landmarks = face.frame, face.landmarks[0]
    else:
        centre, side = alignment.placement(alignment.points(face.landmarks[0]))
        reach = abs(side) * (0.5 + _MARGIN)
        # The coarsest reduction that has the detail, so that a large photo need not be decoded in full.
        factor = max(2 ** int(2 * reach / MAX_CROP_SIDE).bit_length() // 2, 1)
        pixels, centre, reach = face.picture.reduced(factor), centre / factor, reach / factor
        left, top = (max(math.floor(middle - reach), 0) for middle in (centre.real, centre.imag))
        pixels = pixels[top : math.ceil(centre.imag + reach), left : math.ceil(centre.real + reach)]
        landmarks = face.landmarks[0] / factor - (left, top)
    size = np.array(pixels.shape[1::-1])
    return Crop(encoded(pixels), landmarks * _stored_size(size) / size, face.found[0].width, face.aligned)


def encoded(pixels: Pixels) -> bytes:
    """A region as it is stored. Photos that are already enrolled are recognised by these very bytes."""
    size = np.array(pixels.shape[1::-1])
    if size.max() > MAX_CROP_SIDE:
        pixels = alignment.resize(pixels, *_stored_size(size).tolist())
    # Faces of a few pixels cannot spare what JPEG takes, and cost little without it.
    suffix = ".png" if size.max() < alignment.CROP_SIZE else ".jpg"
    return cv2.imencode(suffix, pixels)[1].tobytes()


def _stored_size(size: Array) -> Array:
    if size.max() <= MAX_CROP_SIDE:
        return size
    return np.asarray(np.maximum((size * MAX_CROP_SIDE / size.max()).round(), MIN_SIDE), int)


def from_crop(crop: Crop, embedder: Embedder) -> FrameFaces:
    picture = decoding.decode(crop.image)
    found = replace(whole_picture(picture), landmarks=crop.landmarks, width=crop.size)
    return FrameFaces(embedder, picture, [found], crop.aligned)
