"""Finds an installed font for a text, or else spells the text in Latin letters."""

import os
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import platformdirs
from anyascii import anyascii
from PIL import ImageFont, features

type Run = tuple[str, Path | None]
"""A piece of text and the file of its font. None is Pillow's own, which has little beyond ASCII."""

_PREFERRED = ("DejaVuSans", "Arial Unicode", "arial")
_NO_CHARACTER = "\U0010ffff"
_PROBE_SIZE = 16


def runs(text: str) -> list[Run]:
    """All of `text` in one font if any has it, and otherwise word by word."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if path := _font_for(text):
        return [(text, path)]
    found: list[Run] = []
    for word in text.split():
        spelled = word if _font_for(word) else anyascii(word) or "?"
        found.append((spelled, _font_for(spelled)))
    return found


@lru_cache(64)
def load(path: Path | None, size: int) -> ImageFont.FreeTypeFont:
    font = ImageFont.truetype(path, size) if path else ImageFont.load_default(size)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font


@lru_cache(4096)
def _font_for(text: str) -> Path | None:
    if not features.check("raqm") and any(map(_needs_shaping, text)):
        return None
    letters = {letter for letter in text if unicodedata.category(letter) not in ("Cf", "Zs")}
    for path in _installed():
        with suppress(OSError):  # It is damaged, or has bitmaps of fixed sizes.
            font = ImageFont.truetype(path, _PROBE_SIZE, layout_engine=ImageFont.Layout.BASIC)
            missing = bytes(font.getmask(_NO_CHARACTER))
            if all(bytes(font.getmask(letter)) != missing for letter in letters):
                return path
    return None


def _needs_shaping(letter: str) -> bool:
    """Scripts that run from right to left, or join or reorder letters, come out wrong without Raqm."""
    return unicodedata.bidirectional(letter) in ("R", "AL") or unicodedata.category(letter) in ("Mn", "Mc")


@cache
def _installed() -> list[Path]:
    """Plain sans-serif fonts first. A last-resort font is left out: its glyphs are boxes."""
    data = [platformdirs.user_data_dir(), *platformdirs.site_data_dir(multipath=True).split(os.pathsep)]
    folders = [Path(each, "fonts") for each in data] + [Path("~/.fonts").expanduser()]
    folders += [Path(each, "Library/Fonts").expanduser() for each in ("~", "/", "/System")]
    folders += [Path(os.environ.get("WINDIR", "/Windows"), "Fonts")]
    found = [
        Path(parent, name)
        for folder in folders
        for parent, _, names in os.walk(folder)
        for name in names
        if name.lower().endswith((".ttf", ".ttc", ".otf")) and not name.startswith("LastResort")
    ]

    def rank(path: Path) -> tuple[bool, bool, bool, Path]:
        styled = any(style in path.stem for style in ("Bold", "Italic", "Oblique", "Light", "Thin", "Black"))
        return path.stem not in _PREFERRED, styled, "Sans" not in path.stem, path

    return sorted(found, key=rank)
