"""The cross-age paper's data: crops with their texture and shape features, people's parts, and pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facewire import FacewireError, Reason
from facewire.types import Array, Floats
from facewire_age import paper, texture
from facewire_training.datasets import Photo
from facewire_training.kit.crops import Aligner, Crops

LIKE_AGE = 2
"""Years by which the ages of a like-aged pair may differ."""


@dataclass(frozen=True)
class Album:
    """One row a photo. `texture` and `shape`, the paper's X and Y, have two: as it is, and mirrored."""

    people: Array
    ages: Array
    crops: Crops
    texture: Floats
    shape: Floats

    @classmethod
    def of(cls, photos: Sequence[Photo], detector: Path | None = None) -> Album:
        crops = Aligner(paper.CROP_SIZE, detector=detector).cached([photo.path for photo in photos])
        x, y = zip(*(texture.features(np.stack([c, c[:, ::-1]])) for c in crops.pixels), strict=True)
        people, ages = np.array([(photo.person, photo.age) for photo in photos]).T
        return cls(people, ages, crops, np.stack(x), np.stack(y))

    def for_training(self, count: int) -> Array:
        """Which photos show one of `count` people drawn at random, the same in every run."""
        everyone = np.unique(self.people)
        if count > len(everyone) - 2:
            message = f"Of {len(everyone)} people, {count} cannot train and leave two over. Lower --people."
            raise FacewireError(Reason.INVALID_ARGUMENT, message)
        return np.isin(self.people, np.random.default_rng(0).permutation(everyone)[:count])


class Pairs:
    """Pairs among the album's `rows`. Half show one person at two ages; the rest show two people, as often
    of like ages as of unlike ones. With `widest_gap`, one person's pair is their youngest and oldest photo.
    """

    def __init__(self, album: Album, rows: Array, widest_gap: bool) -> None:
        self._rows, self._people, self._ages = rows, album.people, album.ages
        people, ages = album.people[rows], album.ages
        self._matches: list[tuple[int, Array]] = []
        for person in np.unique(people):
            starts = ends = rows[people == person]
            if widest_gap:
                starts, ends = starts[[ages[starts].argmin()]], ends[[ages[ends].argmax()]]
            self._matches += [(i, rest) for i in starts if len(rest := ends[ages[ends] != ages[i]])]
        if not self._matches or len(np.unique(people)) < 2:
            message = "Training needs at least two people, and photos of one person at different ages."
            raise FacewireError(Reason.INVALID_ARGUMENT, message)

    def __len__(self) -> int:
        """The pairs in an epoch: two for each photo that can start one."""
        return 2 * len(self._matches)

    def draw(self, count: int, random: np.random.Generator) -> Array:
        """Row numbers, shaped (count, 2)."""
        pairs = []
        for number, choice in enumerate(random.integers(len(self._matches), size=count)):
            first, matches = self._matches[choice]
            seconds = self._strangers(first, like_aged=number % 4 == 1) if number % 2 else matches
            pairs.append((first, random.choice(seconds)))
        return np.array(pairs)

    def _strangers(self, row: int, like_aged: bool) -> Array:
        others = self._rows[self._people[self._rows] != self._people[row]]
        gaps = abs(self._ages[others] - self._ages[row])
        like = gaps <= max(LIKE_AGE, gaps.min())
        return np.asarray(others[like if like_aged or like.all() else ~like])
