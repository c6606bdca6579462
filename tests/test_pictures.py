"""Pictures as people really have them, and things that are not pictures."""

import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from facewire import RawImage
from support import COLLINS, bgr, fails, opened, saved

PHOTO = opened(COLLINS).crop((0, 0, 400, 300))
BGR = bgr(PHOTO)
GREY = np.asarray(PHOTO.convert("L"))


def tagged(orientation, format, picture=PHOTO):
    """Stored so that the tag turns it upright."""
    turn = Image.Transpose
    stored = {2: turn.FLIP_LEFT_RIGHT, 3: turn.ROTATE_180, 4: turn.FLIP_TOP_BOTTOM, 5: turn.TRANSPOSE}
    stored |= {6: turn.ROTATE_90, 7: turn.TRANSVERSE, 8: turn.ROTATE_270}
    exif = Image.Exif()
    exif[0x0112] = orientation
    return saved(picture.transpose(stored[orientation]), format, exif=exif)


def declaring(width, height):
    data = bytearray(saved(PHOTO, "PNG"))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


SAME = {
    **{name: saved(PHOTO, name) for name in ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")},
    **{f"JPEG tagged {n}": tagged(n, "JPEG") for n in range(2, 9)},
    **{f"{name} tagged 6": tagged(6, name) for name in ("PNG", "WEBP", "TIFF", "AVIF")},
    "progressive": saved(PHOTO, progressive=True),
    "MPO": saved(PHOTO, "MPO", save_all=True, append_images=[PHOTO.rotate(90)]),
    "JPEG with a trailer": saved(PHOTO) + b"motion photo" * 99,
    "CMYK": saved(PHOTO.convert("CMYK")),
    "grey JPEG": saved(PHOTO.convert("L")),
    "alpha": saved(PHOTO.convert("RGBA"), "PNG"),
    "16-bit grey": saved(Image.fromarray(GREY.astype(np.uint16) * 257), "PNG"),
    "12 bits in 16": saved(Image.fromarray(GREY.astype(np.uint16) * 16), "TIFF"),
    "16-bit colour": cv2.imencode(".png", BGR.astype(np.uint16) * 257)[1].tobytes(),
    "bytearray": bytearray(saved(PHOTO)),
    "PIL": PHOTO,
    "PIL palette": PHOTO.convert("P", palette=Image.Palette.ADAPTIVE),
    "array": np.ascontiguousarray(BGR),
    "array view": BGR,
    "array in Fortran order": np.asfortranarray(BGR),
    "grey array": GREY,
    "array with an unused fourth channel": np.dstack([BGR, np.zeros_like(GREY)]),
    "raw RGB": RawImage(PHOTO.tobytes(), 400, 300, "rgb"),
    "raw I420": RawImage(cv2.cvtColor(BGR, cv2.COLOR_BGR2YUV_I420).tobytes(), 400, 300, "i420"),
}

REFUSED = {
    "empty": (b"", "BAD_IMAGE"),
    "text": (b"hello", "BAD_IMAGE"),
    "cut JPEG": (saved(PHOTO)[:9000], "BAD_IMAGE"),
    "cut PNG": (saved(PHOTO, "PNG")[:9000], "BAD_IMAGE"),
    "a format that is not allowed": (saved(PHOTO, "EPS"), "BAD_IMAGE"),
    "missing file": (COLLINS.with_name("absent.png"), "BAD_IMAGE"),
    "folder": (COLLINS.parent, "BAD_IMAGE"),
    "None, as cv2.imread gives": (None, "BAD_IMAGE"),
    "floats": (BGR / 255, "BAD_IMAGE"),
    "channels first": (BGR.transpose(2, 0, 1), "BAD_IMAGE"),
    "no pixels": (BGR[:0], "BAD_IMAGE"),
    "seven pixels": (BGR[:7, :7], "BAD_IMAGE"),
    "raw of the wrong size": (RawImage(bytes(100), 400, 300), "BAD_IMAGE"),
    "raw of an unknown format": (RawImage(bytes(192), 8, 8, "hsv"), "BAD_IMAGE"),
    "odd I420": (RawImage(bytes(121), 9, 9, "i420"), "BAD_IMAGE"),
    "81 megapixels": (declaring(9000, 9000), "TOO_LARGE"),
    "900 megapixels": (declaring(30000, 30000), "TOO_LARGE"),
    "too many bytes": (np.broadcast_to(np.uint8(0), (7000, 7000, 3)), "TOO_LARGE"),
}


@pytest.mark.parametrize("name", SAME)
def test_every_form_gives_the_same_face_in_the_same_place(api, name):
    found = api.verify(PHOTO, SAME[name])
    assert found.score > 0.8
    assert found.face_b.box == pytest.approx(found.face_a.box, abs=8)


def test_a_large_tagged_jpeg_gives_boxes_in_its_own_pixels(api):
    (small,), (large,) = api.analyze(PHOTO), api.analyze(tagged(6, "JPEG", PHOTO.resize((4000, 3000))))
    assert large.box == pytest.approx([10 * value for value in small.box], abs=80)


def test_raw_4k_fits_a_message(api):
    frame = np.zeros((2160, 3840, 3), np.uint8)
    frame[:300, :400] = BGR
    assert len(api.analyze(frame)) == 1


def test_what_is_transparent_is_not_seen(api):
    hidden = PHOTO.convert("RGBA")
    hidden.putalpha(0)
    assert api.analyze(saved(hidden, "PNG")) == []


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_is_refused_and_costs_a_stream_one_frame(api, name):
    image, reason = REFUSED[name]
    with fails(reason):
        api.analyze(image)
    results = list(api.stream([PHOTO, image, PHOTO]))
    assert [len(result.faces) for result in results] == [1, 0, 1]
    assert [result.error and result.error.reason for result in results] == [None, reason, None]
