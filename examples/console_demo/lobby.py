"""What the sample camera sees: people who pass through a drawn lobby."""

import io
from functools import cache

from PIL import Image, ImageDraw

from . import cast

_WIDTH, _HEIGHT, _RATE = 960, 540, 10
_ROUND_SECONDS = 60
# Who comes, when in each round, for how long, and where they stop.
_CROSSINGS = (
    ("Eileen Collins", 0, 16, 0.7),
    ("courier", 5, 15, 0.28),
    ("Amara Okafor", 17, 15, 0.74),
    ("Grace Hopper", 22, 18, 0.36),
    ("Kenji Mori", 35, 15, 0.78),
    ("guest", 42, 13, 0.45),
    ("Priya Nair", 50, 10, 0.14),
)


@cache
def _lobby() -> Image.Image:
    lobby = Image.new("RGB", (_WIDTH, _HEIGHT), "#e7e3dc")
    pen = ImageDraw.Draw(lobby)
    pen.rectangle((0, 450, _WIDTH, _HEIGHT), "#c9bfb0")
    for left in (70, 230, 620, 780):
        pen.rectangle((left, 60, left + 130, 330), "#cfe1e8", "#f8f7f4", 8)
    pen.rectangle((405, 90, 575, 450), "#8fa7a6", "#f8f7f4", 8)
    return lobby


def _scene(*placed: tuple[str, float]) -> Image.Image:
    """Each person at their share of the way across."""
    frame = _lobby().copy()
    for who, across in placed:
        figure = _large(who)
        frame.paste(figure, (round(across * _WIDTH - figure.width / 2), _HEIGHT - figure.height), figure)
    return frame


@cache
def _large(who: str) -> Image.Image:
    return cast.figure(who).resize((400, 400), Image.Resampling.LANCZOS)


@cache
def _frame(number: int) -> bytes:
    placed = []
    for who, start, seconds, stop in _CROSSINGS:
        if abs(phase := 2 * (number / _RATE - start) / seconds - 1) < 1:
            edge = -0.2 if stop < 0.5 else 1.2
            placed.append((who, stop + (edge - stop) * phase**4 + 0.03 * phase))
    _scene(*placed).save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()


def picture(seconds: float) -> bytes:
    """A JPEG. The same people come round again and again."""
    return _frame(int(seconds % _ROUND_SECONDS * _RATE))
