"""How a threshold is chosen from a false-match rate, whoever is being compared."""

from collections.abc import Callable
from dataclasses import dataclass

from facewire.recognition import look_alikes
from facewire.recognition.encoder import Encoder
from facewire.recognition.look_alikes import Neighbours
from facewire.settings import SEARCH_RATE, VERIFY_RATE
from facewire.types import CalibrationInfo, Floats

# A smaller collection is searched as if it had this many faces, so that its default rate is `verify`'s.
_FEWEST_FACES = round(SEARCH_RATE / VERIFY_RATE)

MOST_ATTEMPTS = 8
"""Views of one face are so alike that their mean soon settles, and further ones are no further chances."""

_OCCLUDED_DECADES = 1.2
_LINK_RATE = 1e-3
_DESCRIBED_RATES = (look_alikes.COHORT_RATE, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10)


@dataclass(frozen=True)
class Search:
    """What the gallery says of a probe and its best match. The match's neighbours take a second search."""

    faces: int
    probe_neighbours: Neighbours
    match_neighbours: Callable[[], Neighbours]


@dataclass(frozen=True)
class Comparison:
    """Two faces' vectors and widths in pixels, and the `search` that paired them, if one did."""

    vectors: tuple[Floats, Floats]
    widths: tuple[float, float]
    both_occluded: bool = False
    search: Search | None = None


def threshold(encoder: Encoder, pair: Comparison, rate: float, attempts: int | None = None) -> float:
    """The score that the pair must reach, so that strangers reach it with the probability `rate`.

    In a search each enrolled face is a chance to be mistaken, and so is each of a track's `attempts`, so the
    rate is divided among them. The calibration turns what is left into a score. That score is then raised for
    whatever makes different people more alike: small or covered faces, and a group of look-alikes.
    """
    calibration, search, rate = encoder.calibration, pair.search, rate_an_attempt(rate, attempts)
    needed = calibration.threshold(rate / max(search.faces, _FEWEST_FACES) if search else rate)
    needed += calibration.margin(*pair.widths) + pair.both_occluded * _OCCLUDED_DECADES * calibration.decade

    # The cohort stands in for as much of a gallery as is lacking. Many faces of one person show no crowd.
    people = len(set(search.probe_neighbours.owners.tolist())) if search else 0
    lacking = 1 - people / look_alikes.NEIGHBOURS
    if lacking > 0:
        needed += lacking * max(look_alikes.cohort_excess(calibration, encoder.cohort, *pair.vectors), 0)
    if search is None:
        return needed

    # A false match takes two faces of one crowd, so the one that is less deep in it counts.
    usual = calibration.threshold(rate / search.faces)
    excess = look_alikes.gallery_excess(calibration, search.probe_neighbours, usual)
    if usual + excess > needed:
        excess = min(excess, look_alikes.gallery_excess(calibration, search.match_neighbours(), usual))
    return max(needed, usual + excess)


def link_threshold(encoder: Encoder, vector: Floats, width: float, rate: float = _LINK_RATE) -> float:
    """The score at which another face is likely this one's person, as far as one face can say."""
    return threshold(encoder, Comparison((vector, vector), (width, width)), rate)


def describe(encoder: Encoder) -> CalibrationInfo:
    """The table goes on below the measured rates, so that no caller has to extrapolate its tail."""
    encoder.check_compares_pairs()
    scores = [encoder.calibration.threshold(rate) for rate in _DESCRIBED_RATES]
    return CalibrationInfo(encoder.fingerprint, [*_DESCRIBED_RATES], scores, encoder.cohort.copy())


def rate_an_attempt(rate: float, attempts: int | None) -> float:
    """What a track's latest attempt may spend of `rate`. Even the first leaves some for those to come."""
    return rate if attempts is None else rate / (2 * min(attempts, MOST_ATTEMPTS))
