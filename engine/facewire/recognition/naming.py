"""From a search's scores and thresholds to names: ties, names that a track holds, and one name a picture."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from facewire.types import Candidate

CANDIDATES_NEEDED = 3

_HOLDING = 100  # A track keeps its name at a false-match rate this many times laxer.
_MOST_HOLDING_RATE = 0.5
# Leads, as shares of what a tenth of the rate would add to the threshold.
_LEAD_TO_BE_NAMED, _LEAD_TO_TAKE_OVER = 0.1, 1


class Ranking(NamedTuple):
    """One probe's best people, best first, and the threshold for a rate and a track's attempts.

    Each person's entry in `revisions` changes whenever that person does.
    """

    candidates: Sequence[Candidate] = ()
    revisions: Sequence[int] = ()
    threshold: Callable[[float, int | None], float] = lambda *_: math.inf


class Match(NamedTuple):
    candidate: Candidate
    revision: int


def decide(
    ranking: Ranking, rate: float, attempts: int | None, held: Match | None
) -> tuple[Match | None, float]:
    """Who the probe is, and the score that was needed. `held` is who its track has been so far."""
    matches = [*map(Match, ranking.candidates, ranking.revisions, strict=True)]
    if not matches:
        return None, math.inf
    best = matches[0].candidate.score
    second = matches[1].candidate.score if matches[1:] else -math.inf
    needed = ranking.threshold(rate, attempts)
    # Whoever has been enrolled again may be another face, and must earn the name anew.
    kept = held and next(
        (m for m in matches if (m.candidate.person, m.revision) == (held.candidate.person, held.revision)),
        None,
    )
    if second < needed <= best and kept in (None, matches[0]):
        return matches[0], needed
    if not kept and best < needed:
        return None, needed

    decade = ranking.threshold(rate / 10, attempts) - needed
    if kept and best != second and best - kept.candidate.score <= _LEAD_TO_TAKE_OVER * decade:
        holding = min(ranking.threshold(max(min(rate * _HOLDING, _MOST_HOLDING_RATE), rate), None), needed)
        if kept.candidate.score >= holding:
            return kept, needed if kept.candidate.score >= needed else holding
    if second >= needed:
        needed = math.nextafter(second + _LEAD_TO_BE_NAMED * decade, math.inf)
    return matches[0] if best >= needed else None, needed


def once_each(matches: Sequence[Match | None]) -> list[Match | None]:
    """Of one picture's faces that match the same person, only the best keeps the match."""
    ranked = sorted(
        (match.candidate.score, -i, match.candidate.person) for i, match in enumerate(matches) if match
    )
    owners = {person: -i for _, i, person in ranked}
    return [
        match if match and owners[match.candidate.person] == i else None for i, match in enumerate(matches)
    ]
