"""The gender network's two sizes, how each is trained, and the variants that the paper compares."""

from dataclasses import dataclass, replace
from typing import Literal

from facewire_training.recipes.gender.network import Conv, Shape

PresetName = Literal["slim", "paper"]


@dataclass(frozen=True)
class Settings:
    """`optimizer` is Muon with a cosine schedule, or the paper's SGD at a constant rate."""

    shape: Shape
    steps: int
    batch_size: int
    learning_rate: float
    optimizer: Literal["muon", "sgd"]


_VGG16 = tuple(
    Conv(channels, pool=place == count - 1)
    for channels, count in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))
    for place in range(count)
)

_PAPER = Shape(
    top=0,
    left=0,
    side=112,
    size=224,
    deep=_VGG16,
    shallow=(Conv(96, 7, 4, pool=True), Conv(256, 5, pool=True), Conv(256, 5, pool=True)),
    features=512,
    dropout=0.5,
    shortcuts=False,
    margin=0.35,
)

# It reads only what UTKFace covers, from the forehead to the chin.
_SLIM = Shape(
    top=28,
    left=16,
    side=80,
    size=80,
    deep=(
        *(Conv(64, 6, 4), Conv(64)),
        *(Conv(128, stride=2), Conv(128), Conv(128)),
        *(Conv(192, stride=2), Conv(192)),
        Conv(192, stride=2),
    ),
    shallow=(Conv(16, 7, 4, pool=True), Conv(16, 5, pool=True), Conv(32, 5, pool=True)),
    features=128,
    dropout=0.1,
    shortcuts=True,
    margin=0.1,
)

PRESETS: dict[PresetName, Settings] = {
    "slim": Settings(_SLIM, 11_000, 128, 6e-3, "muon"),
    "paper": Settings(_PAPER, 50_000, 64, 1e-4, "sgd"),
}


def variants(shape: Shape) -> dict[str, Shape]:
    """The paper's three experiments, in its order."""
    return {
        "one path": replace(shape, shallow=(), max_feature_map=False, margin=None),
        "two paths, max-feature-map": replace(shape, margin=None),
        "the same with AM-Softmax": shape,
    }
