"""Annotated pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import PIL.Image
from PIL import ImageDraw

from facewire.imaging import decoding, fonts, outputs
from facewire.imaging.inputs import to_payload
from facewire.imaging.label_placement import Layout
from facewire.types import Attribute, Box, Face, Image

_NAMED, _UNKNOWN = "#3ddc84", "#ffc247"
_SMALLEST_TEXT = 10
_LONGEST_NAME = 40


def draw(image: Image, faces: Sequence[Face], path: Path, searched: bool = True) -> None:
    outputs.save(annotated(image, faces, searched=searched), path)


def annotated(
    image: Image, faces: Sequence[Face], visits: Sequence[int | None] = (), *, searched: bool
) -> PIL.Image.Image:
    """`image` with each face boxed, named if a collection was `searched`, and numbered by its visit."""
    pixels = decoding.decode(to_payload(image)).reduced()
    canvas = PIL.Image.frombytes("RGB", pixels.shape[1::-1], pixels.tobytes(), "raw", "BGR")
    pen = ImageDraw.Draw(canvas)
    line = max(round(max(canvas.size) / 400), 2)
    layout = Layout(canvas.size, [face.box for face in faces])
    labels = []
    # Where room is short, the named come first.
    for index, face in sorted(enumerate(faces), key=lambda item: item[1].person is None):
        colour = _NAMED if face.person else _UNKNOWN
        pen.rectangle(_corners(face.box), outline=colour, width=line)
        for point in face.landmarks:
            pen.circle(point, line / 2, fill=colour)
        runs = _runs(face, searched, visits[index] if visits else None)
        largest = line * (7 if face.box.width >= 14 * line else 5)
        if runs and (placed := _place(layout, index, runs, largest)):
            pen.line(_link(placed[0], face.box), colour, max(line // 2, 1))
            labels.append((*placed, runs, colour))
    for box, size, runs, colour in labels:
        pen.rectangle(_corners(box), fill=colour)
        left = box.x + size / 6
        for (text, path), width in zip(runs, _widths(runs, size), strict=True):
            pen.text((left, box.y + 1.05 * size), text, "black", fonts.load(path, size), "ls")
            left += width
    return canvas


def _runs(face: Face, searched: bool, visit: int | None) -> list[fonts.Run]:
    """The name is set apart from the rest, which may need another font or run the other way."""
    name = (face.person or "unknown") if searched else ""
    name = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."
    rest = ", ".join([f"#{visit}"] * bool(visit) + described(face.attributes))
    return [run for text in (name, rest) if text for run in fonts.runs(text)]


def _widths(runs: Sequence[fonts.Run], size: int) -> list[float]:
    return [fonts.load(path, size).getlength(text) + size / 3 for text, path in runs]


def _place(layout: Layout, face: int, runs: Sequence[fonts.Run], largest: int) -> tuple[Box, int] | None:
    """The label's box and the size of its text, which shrinks if it must. None if there is no room."""
    for find in (layout.beside, layout.within):
        for size in (max(largest * quarters // 4, _SMALLEST_TEXT) for quarters in (4, 3, 2)):
            if box := find(face, round(sum(_widths(runs, size))), round(1.45 * size)):
                return box, size
    return None


def _link(label: Box, face: Box) -> list[tuple[int, int]]:
    """The shortest line between them."""

    def nearest(box: Box, x: int, y: int) -> tuple[int, int]:
        left, top, right, bottom = _corners(box)
        return min(max(x, left), right), min(max(y, top), bottom)

    start = nearest(label, face.x + face.width // 2, face.y + face.height // 2)
    return [start, nearest(face, *start)]


def _corners(box: Box) -> tuple[int, int, int, int]:
    return box.x, box.y, box.x + max(box.width - 1, 0), box.y + max(box.height - 1, 0)


def caption(face: Face, searched: bool) -> str:
    name = [face.person or "unknown"] if searched else []
    return ", ".join(name + described(face.attributes))


def described(attributes: Mapping[str, Attribute]) -> list[str]:
    parts = []
    for name, attribute in attributes.items():
        if attribute.label is not None:
            parts.append(f"{name} {attribute.label}")
        elif attribute.value is not None:
            parts.append(f"{name} {attribute.value:.3g}")
    return parts
