"""Pictures to test with."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from facewire.errors import FacewireError, Reason
from facewire.types import Pixels

_BORDER = 24
_PORTRAITS = {
    "Eileen Collins": ("skimage", "data/astronaut.png"),
    "Grace Hopper": ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg"),
}


def portraits() -> dict[str, Path]:
    """Public-domain portraits by name, from the packages of the `demo` extra."""
    paths = {}
    for person, (package, file) in _PORTRAITS.items():
        spec = find_spec(package)
        if spec is None or spec.origin is None:
            raise FacewireError(Reason.NOT_FOUND, "The sample portraits need facewire's `demo` extra.")
        paths[person] = Path(spec.origin).parent / file
    return paths


def sample_crops() -> Pixels:
    """Aligned faces of nobody real, youngest first: uint8 BGR, shaped (400, 112, 112, 3)."""
    from facewire.models import reference

    return np.ascontiguousarray(reference.crops()[..., ::-1])


def sample_picture(faces: int = 1) -> Pixels:
    """A picture of so many different adults in a row, none of them real: uint8 BGR, 160 pixels high."""
    crops = sample_crops()
    chosen = crops[np.linspace(len(crops) // 2, len(crops), faces, endpoint=False, dtype=int)]
    return np.hstack([np.pad(crop, ((_BORDER,) * 2, (_BORDER,) * 2, (0, 0)), "edge") for crop in chosen])
