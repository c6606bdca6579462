"""A fitted collection's vectors: when to fit, and who waits for it."""

import copy
import secrets
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from facewire.common import waiting
from facewire.gallery.fitted import limits
from facewire.gallery.fitted.fit import Fit, Shrink
from facewire.plugin import FittedRecognizer
from facewire.plugin_host.watchdog import Overrun
from facewire.recognition.naming import Ranking
from facewire.types import Candidate, Floats


@dataclass(frozen=True, slots=True)
class _Member:
    name: str
    labels: dict[str, str]
    vectors: Mapping[str, Floats]
    revision: int = field(default_factory=partial(secrets.randbits, 62))


class FittedIndex:
    """One collection's vectors and their latest fit. Changes never wait for a fit.

    Searches take turns to fit, inside `blocking()`, and each accepts any fit that has the faces it must see.
    """

    def __init__(self, recognizer: FittedRecognizer, shrink: Shrink, blocking: waiting.Blocking) -> None:
        self._recognizer = recognizer
        self._shrink = shrink
        self._blocking = blocking
        self._members: dict[int, _Member] = {}
        self._version = 0  # Rises when the faces change.
        self._erased_at = 0  # The version at which a face last went.
        self._latest: tuple[int, Fit] | None = None
        self._fitting: tuple[float, waiting.Outcome] | None = None  # With the time at which it began.
        self._lock = threading.Lock()
        self._turn = threading.Lock()

    def put(self, key: int, name: str, labels: dict[str, str], vectors: Mapping[str, Floats]) -> None:
        """`vectors` is by face id. A person who has none is removed."""
        with self._lock:
            before = self._members.pop(key, _Member(name, labels, {}))
            if vectors:
                self._members[key] = _Member(name, labels, vectors)
            if before.vectors.keys() != vectors.keys():
                self._version += 1
            if before.vectors.keys() - vectors.keys():
                self._erased_at, self._latest = self._version, None

    def wait_for_fit(self) -> None:
        """A request that arrived during a fit is deferred, and so holds no thread and no decoded picture."""
        if (fitting := self._fitting) and fitting[0] < waiting.arrived():
            waiting.wait(fitting[1])

    def search(self, vectors: Floats, sizes: Floats, count: int) -> list[Ranking]:
        """For each probe, given its vector and its width, the `count` best people."""
        version = self._version
        fit = self._fit_since(version)
        if fit is None or not fit.knows(sizes):
            with self._blocking(), self._turn:
                fit = self._fit_since(version) or self._refit()
                if fit is None:
                    return [Ranking()] * len(vectors)
                fit.learn(sizes, self._shrink)
        rankings = []
        for row, size in zip(fit.scores(vectors), sizes.tolist(), strict=True):
            best = np.argsort(-row, kind="stable")[:count]
            with self._lock:  # Labels are the present ones, and someone may have been forgotten meanwhile.
                people = [(each, float(row[i])) for i in best if (each := self._members.get(fit.keys[i]))]
            candidates = [Candidate(member.name, dict(member.labels), score) for member, score in people]
            rankings.append(
                Ranking(candidates, [member.revision for member, _ in people], partial(fit.threshold, size))
            )
        return rankings

    def _fit_since(self, version: int) -> Fit | None:
        latest = self._latest
        return latest[1] if latest and latest[0] >= version else None

    def _refit(self) -> Fit | None:
        with self._lock:
            version, members = self._version, sorted(self._members.items(), key=lambda item: item[1].name)
        if not members:
            return None
        limits.check_search(self._recognizer, {member.name: len(member.vectors) for _, member in members})
        outcome = waiting.pending()
        self._fitting, overrun = (waiting.now(), outcome), None
        try:
            fit = Fit(self._recognizer, {key: member.vectors for key, member in members})
            with self._lock:
                if version >= self._erased_at:
                    self._latest = version, fit
            return fit
        except Overrun as error:  # Those who waited would each wait as long again.
            overrun = copy.copy(error)
            raise
        finally:
            self._fitting = None
            outcome.set_result(overrun)
