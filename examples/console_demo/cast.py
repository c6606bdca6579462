"""Who is in the demo. Two are public-domain portraits; the others are blends of faces, and nobody real."""

from functools import cache

from PIL import Image, ImageDraw, ImageFilter

from facewire import testing

# Each with the number of their face among the sample crops, and their team.
STAFF = {
    "Amara Okafor": (236, "Design"),
    "Daniel Wright": (218, "Engineering"),
    "Hana Kobayashi": (226, "Engineering"),
    "Ingrid Lindqvist": (291, "Finance"),
    "José Álvarez": (280, "Sales"),
    "Kenji Mori": (244, "Engineering"),
    "Lucía Romero": (237, "Reception"),
    "Marek Novák": (233, "Facilities"),
    "Niamh O'Brien": (234, "Sales"),
    "Omar Haddad": (222, "Design"),
    "Priya Nair": (278, "Finance"),
    "Ruth Adler": (294, "Legal"),
    "Samuel Mensah": (268, "Engineering"),
    "Wei Zhang": (275, "Legal"),
}
STRANGERS = {"courier": 282, "guest": 283, "client": 214, "cleaner": 286}
# Where the head is in each portrait.
_HEADS = {"Eileen Collins": (140, 25, 310, 215), "Grace Hopper": (130, 90, 400, 390)}
_SHIRTS = "#35507a", "#7a3b46", "#3f6b5a", "#8a6a35", "#4a4a58", "#5b4a80", "#2f6f82"
_WALLS = "#dfe8ea", "#ece4da", "#e2e0ee", "#dde9df", "#eee0e0"
SIDE = 300


@cache
def figure(who: str) -> Image.Image:
    """A head on drawn shoulders, with nothing behind it."""
    scale = 3  # For smooth edges.
    drawn = Image.new("RGBA", (scale * SIDE,) * 2)
    pen, number = ImageDraw.Draw(drawn), sum(who.encode())

    def shape(*box: int) -> list[int]:
        return [scale * each for each in box]

    if who in _HEADS:
        face = Image.open(testing.portraits()[who]).convert("RGB").crop(_HEADS[who]).resize((150, 168))
        corner, oval, hair = (75, 32), (4, 4, 146, 164), None
    else:
        crop = testing.sample_crops()[STRANGERS.get(who) or STAFF[who][0]]
        face = Image.fromarray(crop[..., ::-1]).resize((140, 140), Image.Resampling.LANCZOS)
        corner, oval, hair = (80, 58), (19, 16, 121, 140), "#2e2420"
    skin = face.resize((1, 1), box=(50, 75, 90, 100)).getpixel((0, 0))
    if hair:
        pen.ellipse(shape(91, 52, 209, 178), hair)
    pen.rounded_rectangle(shape(35, 212, 265, 400), 70 * scale, _SHIRTS[number % len(_SHIRTS)])
    pen.rounded_rectangle(shape(126, 160, 174, 232), 22 * scale, skin)
    whole, mask = drawn.reduce(scale), Image.new("L", face.size)
    ImageDraw.Draw(mask).ellipse(oval, 255)
    face.putalpha(mask.filter(ImageFilter.GaussianBlur(2)))
    whole.alpha_composite(face, corner)
    return whole


def portrait(who: str) -> Image.Image:
    wall = Image.new("RGBA", (SIDE, SIDE), _WALLS[sum(who.encode()) % len(_WALLS)])
    return Image.alpha_composite(wall, figure(who)).convert("RGB")
