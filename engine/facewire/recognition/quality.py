"""Face quality: how usable a face is for recognition, and what is wrong with it.

Two small networks read each crop. `legibility` scales the default recognizer's vectors, and so is part of
their fingerprint. `quality-issues` gives the reasons, and is part of none.
"""

import bisect
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from facewire.detection.detections import Detection
from facewire.imaging import alignment
from facewire.models.networks import QUALITY_ISSUES
from facewire.plugin import LEGIBILITY

if TYPE_CHECKING:
    from facewire.recognition.faces import FrameFaces

ISSUES = "small", "blurred", "dark", "occluded", "profile"
MIN_WIDTH = 24
"""Of a face that may be enrolled, in pixels."""
_SMALL, _FULL_WIDTH = 40, 80
_LOGITS_PER_YAW = 10  # The network and the landmarks each miss some profiles.
_BY_ISSUE_LOGIT = (-2, 3), (1, 0.6)
_BY_SHARE_IN_VIEW = (0.7, 0.97), (0.5, 1)

# The curves of `Quality.legibility`. Stored vectors depend on them.
_BY_FACE_LOGIT = (-3, 0), (0.1, 1)  # Not zero, so that a vector keeps its direction.
_BY_LOSS = (0.06, 0.2, 0.55, 1), (1, 0.9, 0.77, 0.5)
_BY_YAW = (0.38, 0.7), (1, 0.84)
_LARGE = (24, 32), (0, 1)  # Smaller faces are blurred by nature, and the thresholds allow for that.


class Logits(NamedTuple):
    """The outputs of the `quality-issues` network."""

    face: float
    blurred: float
    dark: float
    occluded: float
    profile: float


_LEVELS = Logits(face=-1, blurred=0.25, dark=-0.5, occluded=0.25, profile=0.25)
"""Above these, each holds."""


@dataclass(frozen=True, slots=True)
class Quality:
    """`score` is above 0 and up to 1. `legibility` is as `facewire.plugin.Faces` describes it."""

    score: float
    issues: tuple[str, ...]
    is_face: bool
    legibility: float


def upper_bound(face: Detection) -> float:
    """The score of a face of this size and pose whose pixels have no defect. It runs no network."""
    return _by_size_and_pose(face, float(alignment.yaw(face.landmarks)))


def _by_size_and_pose(face: Detection, yaw: float) -> float:
    whole = _interpolate(face.in_view, *_BY_SHARE_IN_VIEW)
    return whole * min(face.box.width / _FULL_WIDTH, 1) * math.exp(-4 * min(yaw, 1) ** 2)


def assess(faces: FrameFaces) -> list[Quality]:
    crops = faces.crops()
    outputs = (faces.run(network, crops)[0].tolist() for network in (LEGIBILITY, QUALITY_ISSUES))
    return [
        *map(_quality, faces.found, faces.native_size.tolist(), faces.yaw.tolist(), *outputs, strict=True)
    ]


def _quality(
    face: Detection, width: float, yaw: float, legibility: Sequence[float], issues: Sequence[float]
) -> Quality:
    (face_logit, lost), logits = legibility, Logits(*issues)
    large = _interpolate(width, *_LARGE)
    intact = _interpolate(face_logit, *_BY_FACE_LOGIT) * _interpolate(lost * large, *_BY_LOSS)
    score = _by_size_and_pose(face, yaw) * intact * _interpolate(logits.face, *_BY_FACE_LOGIT)
    for logit in (logits.blurred, logits.dark, logits.occluded):
        score *= _interpolate(logit, *_BY_ISSUE_LOGIT)
    small = width < _SMALL
    present = (
        small,
        logits.blurred > _LEVELS.blurred and not small,  # Every small face is blurred once enlarged.
        logits.dark > _LEVELS.dark,
        logits.occluded > _LEVELS.occluded,
        logits.profile + _LOGITS_PER_YAW * yaw > _LEVELS.profile,
    )
    return Quality(
        score,
        tuple(itertools.compress(ISSUES, present)),
        logits.face > _LEVELS.face,
        intact * _interpolate(yaw * large, *_BY_YAW),
    )


def _interpolate(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    """`np.interp` for one number, in a tenth of its time."""
    i = bisect.bisect(xs, x)
    if i in (0, len(xs)):
        return float(ys[-1 if i else 0])
    return (ys[i] - ys[i - 1]) / (xs[i] - xs[i - 1]) * (x - xs[i - 1]) + ys[i - 1]
