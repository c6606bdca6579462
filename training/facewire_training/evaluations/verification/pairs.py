"""What `verify` says of many pairs. Each has a threshold of its own, so no one score can stand for it."""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

from facewire import Face, FacewireError, Verification, settings
from facewire.api import Api
from facewire.errors import PICTURE_REASONS
from facewire.types import Array, Image
from facewire_training import datasets

SAMPLE = 200
Sample = Annotated[
    int,
    typer.Option(
        min=1,
        help="Of the pairs that score enough to match, verify the N highest, and N from each band below "
        "them. Each band ends four times as far down as the last.",
        metavar="N",
    ),
]

_BAND_GROWTH = 4


class Side(NamedTuple):
    """One picture of a pair. `face`, with its embedding, is the one meant; without it, `verify` chooses."""

    image: Image
    face: Face | None = None
    aligned: bool = False


def found(images: Iterable[Path | bytes], faces: Iterable[Face | None]) -> list[Side]:
    return [Side(*each) for each in zip(images, faces, strict=True)]


@dataclass(frozen=True)
class Verifier:
    api: Api
    recognizer: str | None
    sample: int = SAMPLE
    rate: float = settings.VERIFY_RATE

    def answers(self, pairs: Iterable[tuple[Side, Side]]) -> list[Verification | None]:
        """None for a pair that is refused."""
        with ThreadPoolExecutor(2 * settings.cores()) as pool:
            return list(pool.map(self._verify, pairs))

    def matched(self, pairs: Sequence[tuple[Side, Side]]) -> float:
        """The share that match. A side in which no face was found matches nothing."""
        scores = np.array([_scores([a], [b]).item() for a, b in pairs])
        rows = np.arange(len(pairs))
        return self._matched([a for a, _ in pairs], [b for _, b in pairs], rows, rows, scores)

    def matched_across(self, first: Sequence[Side], second: Sequence[Side], counted: Array) -> float:
        """The same among the pairs of `first[i]` and `second[j]` for which `counted[i, j]` is true."""
        rows, columns = counted.nonzero()
        return self._matched(first, second, rows, columns, _scores(first, second)[counted])

    def matched_among(self, sides: Sequence[Side]) -> float:
        """The same among all pairs of `sides`."""
        return self.matched_across(sides, sides, ~np.tri(len(sides), dtype=bool))

    def _matched(
        self, first: Sequence[Side], second: Sequence[Side], rows: Array, columns: Array, scores: Array
    ) -> float:
        def pairs(chosen: Iterable[int]) -> list[tuple[Side, Side]]:
            return [(first[rows[i]], second[columns[i]]) for i in chosen]

        (scored,) = np.isfinite(scores).nonzero()
        ranked = scored[np.argsort(-scores[scored])]
        close = ranked[scores[ranked] >= self._lowest_threshold].tolist()
        matches, start, end = 0.0, 0, self.sample
        while band := close[start:end]:
            answers = self.answers(pairs(datasets.spread(band, self.sample)))
            matches += len(band) * sum(map(bool, answers)) / len(answers)
            start, end = end, end * _BAND_GROWTH
        return matches / len(scores) if len(scores) else math.nan

    @cached_property
    def _lowest_threshold(self) -> float:
        """No pair needs less: `verify` only raises the calibration's score."""
        table = self.api.calibration(recognizer=self.recognizer)
        laxer = (score for rate, score in zip(table.rates, table.scores, strict=True) if rate >= self.rate)
        return max(laxer, default=-math.inf)

    def _verify(self, pair: tuple[Side, Side]) -> Verification | None:
        a, b = pair
        box_a, box_b = (side.face.box if side.face and not side.aligned else None for side in pair)
        try:
            return self.api.verify(
                a.image,
                b.image,
                false_match_rate=self.rate,
                aligned=(a.aligned, b.aligned),
                recognizer=self.recognizer,
                box_a=box_a,
                box_b=box_b,
            )
        except FacewireError as error:
            if error.reason not in PICTURE_REASONS:
                raise
            return None


def _scores(first: Sequence[Side], second: Sequence[Side]) -> Array:
    """NaN where a side has no face."""
    scores = np.full((len(first), len(second)), np.nan, np.float32)
    a, b = ({i: side.face.embedding for i, side in enumerate(each) if side.face} for each in (first, second))
    if a and b:
        scores[np.ix_([*a], [*b])] = np.array([*a.values()]) @ np.array([*b.values()]).T
    return scores
