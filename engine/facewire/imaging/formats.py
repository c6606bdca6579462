"""Tells a file's format from its first bytes, and names the formats that cannot be read."""

import re

from facewire.errors import FacewireError, Reason

READ = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF", "HEIF")
HEAD = 512
"""How many of a file's first bytes tell its format."""

SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".pnm", ".avif", ".heic", ".heif", ".hif"),
    # These are not read. They count so that each is reported.
    *(".jxl", ".jp2", ".j2k", ".jpf", ".jpx", ".jxr", ".wdp", ".pdf", ".eps", ".psd", ".psb", ".xcf", ".svg"),
    *(".exr", ".hdr", ".qoi", ".dcm", ".djvu", ".wsq", ".tga", ".pcx"),
    *(".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".sr2", ".srf", ".raf", ".orf", ".rw2", ".rwl"),
    *(".raw", ".pef", ".srw", ".x3f", ".mrw", ".3fr", ".fff", ".iiq", ".erf", ".kdc", ".dcr", ".mos", ".gpr"),
}
"""Of the files that people take for pictures."""


def raw_file(name: str) -> str:
    return f"a camera's raw file ({name})"


# An ISO media file lists its brands, four bytes each. One with both brands here is taken for an AVIF.
AVIF = re.compile(rb"....ftyp(....){0,12}?avi[fs]", re.DOTALL)
HEIF = re.compile(rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", re.DOTALL)
TIFF = re.compile(rb"II[*+]\0|MM\0[*+]")
_OTHERS = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_UNREADABLE = {
    rb"\xff\x0a|\0\0\0\x0cJXL ": "a JPEG XL file",
    rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ": "a JPEG 2000 file",
    rb"II\xbc": "a JPEG XR file",
    rb"(\xef\xbb\xbf)?\s*%PDF-": "a PDF file",
    rb"%!PS|\xc5\xd0\xd3\xc6": "a PostScript file",
    rb"8BPS": "a Photoshop (PSD) file",
    rb"gimp xcf": "a GIMP (XCF) file",
    rb"(\xef\xbb\xbf)?\s*(<\?xml.*)?<(!DOCTYPE )?svg": "an SVG file",
    rb"\x76\x2f\x31\x01": "an OpenEXR file",
    rb"#\?(RADIANCE|RGBE)": "a Radiance HDR file",
    rb"qoif": "a QOI file",
    rb".{128}DICM": "a DICOM file",
    rb"AT&TFORM": "a DjVu file",
    rb"\xff\xa0\xff[\xa2-\xa8]": "a WSQ file",
    rb"\x0a[\0\x02-\x05]\x01[\x01\x02\x04\x08]": "a PCX file",
    rb".\0[\x02\x03\x0a\x0b]\0{9}....[\x08\x10\x18\x20]": "a TGA file",
    rb"II\*\0....CR\x02": raw_file("Canon CR2"),
    rb"....ftypcrx ": raw_file("Canon CR3"),
    rb"II....HEAPCCDR": raw_file("Canon CRW"),
    rb"FUJIFILMCCD-RAW": raw_file("Fujifilm RAF"),
    rb"IIR[OS]|MMOR": raw_file("Olympus ORF"),
    rb"IIU\0": raw_file("Panasonic RW2"),
    rb"FOVb": raw_file("Sigma X3F"),
    rb"\0MRM": raw_file("Minolta MRW"),
    rb"II\*\0....IIII": raw_file("Phase One IIQ"),
}


def is_picture(head: bytes) -> bool:
    """Whether a file starts as a picture does, be it one that can be read or not."""
    return any(kind.match(head) for kind in (_OTHERS, TIFF, HEIF, AVIF)) or bool(_unreadable_kind(head))


def check_readable(head: bytes) -> None:
    if kind := _unreadable_kind(head):
        raise unreadable(kind)


def _unreadable_kind(head: bytes) -> str | None:
    return next((kind for start, kind in _UNREADABLE.items() if re.match(start, head, re.DOTALL)), None)


def unreadable(kind: str) -> FacewireError:
    return FacewireError(
        Reason.BAD_IMAGE, f"This is {kind}, which cannot be read. Convert it to JPEG or PNG."
    )


def damaged() -> FacewireError:
    return FacewireError(Reason.BAD_IMAGE, "The picture is damaged or cut short.")
