"""Finds what is probably wrong in a collection: duplicates, outliers, and faces too poor to match.

Each face is searched for among the other people, and compared with its own person's other faces. What is
found for a face does not depend on the page that it is in, so an audit keeps nothing between pages.
"""

import math
import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from facewire.common import checks
from facewire.gallery import enrolment
from facewire.gallery.index.exact import Index
from facewire.gallery.sync import Gallery, ranking
from facewire.recognition.embedder import Embedder
from facewire.recognition.encoder import Encoder
from facewire.recognition.naming import Ranking
from facewire.recognition.quality import Quality
from facewire.store.queries import Store
from facewire.store.records import Crop
from facewire.types import Box, Finding, Floats

# A search's false-match rate is set so that this many faces of the collection match another person by chance,
# within these bounds.
_CHANCE_MATCHES, _MATCH_RATES = 10, (0.001, 0.02)
_DUPLICATE_DECADES = 2  # How far under that search's threshold the typical faces of a duplicate may score.
_STRAY_DECADES = 4  # But not this far under the match itself, which is then a stray face among look-alikes.
_OUTLIER_RATE = 0.03  # A face is a stranger to its person if this share of strangers score as high.
_LEAD_DECADES = 1  # It is an outlier too if it matches someone else better by this much.
# The quality networks, and so these, are the same with any embedder. Legibility shows best which faces fail
# to match, but it overlooks the tiniest.
_LOW_LEGIBILITY, _LOW_QUALITY = 0.9, 0.15
_CANDIDATES = 5
_PEOPLE_IN_MEMORY = 16


def page(
    store: Store,
    gallery: Gallery,
    embedder: Embedder,
    collection: str,
    chosen: Sequence[str],
    after: str,
    limit: int,
) -> tuple[list[Finding], str]:
    """The findings among the `limit` faces that follow `after`, and the next page's `after` if there is one.

    The first page's is empty. Only the `chosen` faces are examined, if there are any.
    """
    if not re.fullmatch("[0-9]{0,18}", after):
        raise checks.invalid("page_token is not one that an audit gave.")
    faces = store.owners(collection, chosen, int(after or 0), limit + 1)
    audit = _Audit(store, embedder, collection, *gallery.comparable(collection), frozenset(chosen))
    findings = [finding for _, *face in faces[:limit] for finding in audit.examine(*face)]
    return findings, str(faces[limit - 1][0]) if len(faces) > limit else ""


@dataclass
class _Person:
    """`vectors` has a row for each of `faces`, whose values are those rows' numbers, oldest first."""

    name: str
    faces: dict[str, int]
    vectors: Floats

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(self.vectors.mean(axis=0))

    def support(self, face: str) -> float:
        """The face's mean score with the person's others, but for the lowest, which may be the wrong one."""
        row = self.faces[face]
        scores = np.sort(np.delete(np.vecdot(self.vectors, self.vectors[row]), row))
        return float(scores[min(len(scores) - 1, 1) :].mean())

    def likeness(self, other: _Person) -> float:
        """The mean score that most of each one's faces have with the other's. No stray face raises it."""
        if not other.faces:  # They have been forgotten meanwhile.
            return -math.inf
        pairs = (self, other), (other, self)
        return min(float(statistics.median_low(np.vecdot(a.vectors, b.mean))) for a, b in pairs)


class _Matches(NamedTuple):
    """The other people whom a search takes a face for, best first, with their scores.

    `duplicates` are its own person under other names, and `rivals` are the rest.
    """

    duplicates: dict[str, float]
    rivals: dict[str, float]


class _Audit:
    def __init__(
        self,
        store: Store,
        embedder: Embedder,
        collection: str,
        encoder: Encoder,
        index: Index,
        chosen: frozenset[str],
    ) -> None:
        self._store = store
        self._embedder = embedder
        self._encoder = encoder
        self._calibration = encoder.calibration
        self._index = index
        self._chosen = chosen
        self._rate = float(np.clip(_CHANCE_MATCHES / max(len(index), 1), *_MATCH_RATES))

        @lru_cache(_PEOPLE_IN_MEMORY)
        def person(name: str) -> _Person:
            stored = store.person_vectors(collection, name, encoder.fingerprint)
            usable = {
                face: vector
                for face, vector in sorted(stored.items())
                if vector is not None and len(vector) == encoder.dimensions
            }
            return _Person(name, {face: row for row, face in enumerate(usable)}, np.array([*usable.values()]))

        self._person = person

    def examine(self, face: str, key: int, name: str) -> Iterator[Finding]:
        person, crop = self._person(name), self._store.crop(face)
        if crop is None or face not in person.faces:  # It has been erased or moved meanwhile.
            return
        duplicates, rivals = self._matches(person, key, face, crop)
        for other, score in duplicates.items():
            if face == self._best_evidence(person, self._person(other)):
                yield Finding("duplicate", (name, other), face, score)
        quality = self._quality(crop)
        if quality.legibility < _LOW_LEGIBILITY or quality.score < _LOW_QUALITY:
            yield Finding("low_quality", (name,), face, quality.score)
        elif len(person.faces) > 1 and self._is_outlier(person, key, face, rivals):
            yield Finding("outlier", (name, *[*rivals][:1]), face, person.support(face))

    def _matches(self, person: _Person, key: int, face: str, crop: Crop) -> _Matches:
        """The threshold is a search's, so it rises with the collection's size and among look-alikes."""
        vector, matches = person.vectors[person.faces[face]], _Matches({}, {})
        ranked = self._search(vector, crop.size, key)
        needed = ranked.threshold(self._rate, None)
        decade = self._calibration.decade
        for each in ranked.candidates:
            if each.score >= needed:
                typical = max(needed - _DUPLICATE_DECADES * decade, each.score - _STRAY_DECADES * decade)
                same = person.likeness(self._person(each.person)) >= min(typical, needed)
                (matches.duplicates if same else matches.rivals)[each.person] = each.score
        return matches

    def _search(self, vector: Floats, width: float, key: int) -> Ranking:
        found = self._index.nearest_other(vector, _CANDIDATES, key)
        return ranking(self._encoder, self._index, vector, width, found) if found else Ranking()

    def _is_outlier(self, person: _Person, key: int, face: str, rivals: dict[str, float]) -> bool:
        support = person.support(face)
        # By the mean, since a rival's best face may be a stray one of this very person.
        vector, lead = person.vectors[person.faces[face]], _LEAD_DECADES * self._calibration.decade
        if any(other.faces and vector @ other.mean > support + lead for other in map(self._person, rivals)):
            return True
        if support >= self._calibration.threshold(_OUTLIER_RATE):
            return False
        if len(person.faces) > 2:
            return True
        # Either of two may be the wrong one. The newer is reported, unless the older is someone else's.
        older, newer = person.faces
        crop = self._store.crop(older) if face == newer else None
        return bool(crop and not self._matches(person, key, older, crop).rivals)

    def _best_evidence(self, a: _Person, b: _Person) -> str:
        """Of two names' examined faces, the one most like the other name. It alone reports the pair."""
        return max(
            (score, face)
            for one, other in ((a, b), (b, a))
            for face, score in zip(one.faces, np.vecdot(one.vectors, other.mean).tolist(), strict=True)
            if not self._chosen or face in self._chosen
        )[1]

    def _quality(self, crop: Crop) -> Quality:
        face, side = enrolment.from_crop(crop, self._embedder), round(crop.size)
        return face.only([replace(face.found[0], box=Box(0, 0, side, side))]).quality[0]
