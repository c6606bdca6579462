"""Groups faces by person: average linkage (Sokal and Michener 1958), in which some faces may not be joined.

The mean score between two groups is the product of their mean vectors, so no table of all pairs is kept.
Each group tries only a few candidates a round, so the order of merges is close to the exact one, not equal.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from facewire.recognition import look_alikes
from facewire.recognition.calibration import Calibration
from facewire.settings import VERIFY_RATE
from facewire.types import Array, Floats

type Progress = Callable[[Iterable[int], int, str], Iterable[int]]

NONE = -1
"""The group of a face that is in none."""

_FALSE_LINKS = 0.25  # How many strangers of the whole set a face is expected to match.
_SIZE_DECADES = 0.3  # How much less a large group needs: a mean of many scores is seldom high by chance.
_SLACK_DECADES = 0.05  # Merges whose scores are this close may be made in either order.
_CANDIDATES = 16  # For each group in each round.
_ROWS = 512


def cluster(
    vectors: Floats,
    photos: Sequence[int],
    poor: Sequence[bool],
    calibration: Calibration,
    cohort: Floats,
    progress: Progress = lambda items, *_: items,
) -> Array:
    """Each face's group, counted from 0 with the largest first, or `NONE`.

    A group has two faces or more, and no two with the same entry in `photos`. Faces that are `poor` join
    the groups that the others have formed, and have no say in them.
    """
    if not len(vectors):
        return np.zeros(0, int)
    needed = calibration.threshold(min(_FALSE_LINKS / len(vectors), VERIFY_RATE))
    excess = look_alikes.cohort_excesses(calibration, cohort, vectors).clip(0)
    groups = _Groups(vectors, (needed + excess) / 2, _SIZE_DECADES * calibration.decade, photos)
    # Shuffled, since the candidates come one from each stretch, and one person's photos often lie together.
    order = np.random.default_rng(0).permutation(len(vectors))
    good, joining = order[~np.asarray(poor)[order]], order[np.asarray(poor)[order]]

    # A group that has no candidate can only become one for a group that has since grown.
    active = good
    while True:
        links = list(groups.links(active, groups.leaders(good), progress))
        if not groups.merge(links, _SLACK_DECADES * calibration.decade):
            break
        active = groups.leaders(active[np.isin(active, [first for _, first, _ in links])])
    for _, face, group in sorted(groups.links(joining, groups.leaders(good), progress)):
        if groups.leader(face) == face and groups.may_join(face, group):
            groups.absorb(group, face)
    return _by_size(np.array([groups.leader(face) for face in range(len(vectors))]))


type _Link = tuple[float, int, int]
"""By how much two groups' score falls short of what it needs, which is negative, and the two."""


class _Groups:
    """Disjoint sets of faces. Two may merge if their mean score reaches the sum of their mean `shares`.

    As a group grows, its share falls by up to `relief`.
    """

    def __init__(self, vectors: Floats, shares: Array, relief: float, photos: Sequence[int]) -> None:
        self._relief = relief
        self._means = np.column_stack([vectors, shares]).astype(np.float32)
        self._photos = [{photo} for photo in photos]
        self._parents = list(range(len(vectors)))

    def leader(self, face: int) -> int:
        while (parent := self._parents[face]) != face:
            self._parents[face], face = self._parents[parent], parent
        return face

    def leaders(self, faces: Array) -> Array:
        return np.fromiter(dict.fromkeys(map(self.leader, faces.tolist())), int)

    def may_join(self, a: int, b: int) -> bool:
        return self._photos[a].isdisjoint(self._photos[b])

    def absorb(self, group: int, other: int) -> None:
        self._parents[other] = group
        self._photos[group] |= self._photos[other]
        self._photos[other].clear()

    def links(self, these: Array, those: Array, progress: Progress) -> Iterator[_Link]:
        """For each of `these`, the best in each stretch of `those`, if it is good enough."""
        if not len(those):
            return
        # With these two columns, one product gives the score less both shares.
        rows = np.column_stack([self._means[these], -np.ones(len(these), np.float32)])
        columns = np.insert(self._means[those], -1, -1, axis=1)
        stretch = -(-len(those) // _CANDIDATES)
        places = np.full(len(self._parents), -1)
        places[those] = np.arange(len(those))
        starts = range(0, len(these), _ROWS)
        for start in progress(starts, len(starts), "Grouping"):
            block = these[start : start + _ROWS]
            for first in range(0, len(those), stretch):
                leads = rows[start : start + _ROWS] @ columns[first : first + stretch].T
                own = places[block] - first
                (inside,) = np.nonzero((own >= 0) & (own < stretch))
                leads[inside, own[inside]] = -np.inf
                best = leads.argmax(axis=1)
                lead = leads[np.arange(len(block)), best]
                found = -lead, block, those[first + best]
                yield from zip(*(each[lead >= 0].tolist() for each in found), strict=True)

    def merge(self, links: Iterable[_Link], slack: float) -> bool:
        """The best link first. One whose groups have changed is scored again. False if none was made."""
        queue, merged = sorted(links), False
        while queue:
            expected, a, b = heapq.heappop(queue)
            a, b = self.leader(a), self.leader(b)
            if a == b or (shortfall := self._shortfall(a, b)) > 0:
                continue
            if shortfall > expected + slack:
                heapq.heappush(queue, (shortfall, a, b))
            elif self.may_join(a, b):
                (few, a), (many, b) = sorted((len(self._photos[each]), each) for each in (a, b))
                self._means[b] += (self._means[a] - self._means[b]) * (few / (few + many))
                self._means[b, -1] -= self._relief / (few + many)
                self.absorb(b, a)
                merged = True
        return merged

    def _shortfall(self, a: int, b: int) -> float:
        x, y = self._means[a], self._means[b]
        return float(x[-1] + y[-1] - x[:-1] @ y[:-1])


def _by_size(leaders: Array) -> Array:
    _, firsts, groups, sizes = np.unique(leaders, return_index=True, return_inverse=True, return_counts=True)
    ranks = np.lexsort((firsts, -sizes)).argsort()
    return np.where(sizes[groups] > 1, ranks[groups], NONE)
