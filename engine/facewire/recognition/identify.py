"""The step from detected faces to answers, which photos, video and `verify` share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from facewire.common import checks
from facewire.detection.detections import Detection
from facewire.plugin_host import calls
from facewire.recognition import naming
from facewire.recognition.encoder import Encoder
from facewire.recognition.faces import FrameFaces
from facewire.recognition.gatekeeping import PASSED, Gatekeepers, Verdict
from facewire.recognition.naming import Match, Ranking
from facewire.recognition.observations import Observation
from facewire.recognition.pipeline import Pipeline
from facewire.store.records import CollectionVersion
from facewire.types import Candidate, Face, Floats, Options


class Searchable(Protocol):
    """The enrolled people."""

    def version(self, collection: str) -> CollectionVersion: ...

    def search(
        self, collection: str, version: CollectionVersion, vectors: Floats, widths: Floats, count: int
    ) -> list[Ranking]:
        """For each probe, given its vector and its width, the `count` best people."""


@dataclass(eq=False)
class Probe:
    """A face to identify, and what was last found for it. A photo's is used once; a track keeps its own.

    `attempts` is how many times a track's face has been embedded, and None for a photo's.
    """

    detection: Detection
    observation: Observation
    attempts: int | None = None
    candidates: Sequence[Candidate] = ()
    threshold: float = math.inf
    match: Match | None = None
    named: bool = False
    """False if it has no match, or another face of its frame has matched that person better."""
    searched: tuple[Observation, CollectionVersion] | None = field(default=None, repr=False)
    """What `candidates`, `threshold` and `match` came from."""
    verdict: Verdict = PASSED

    def forget_search(self) -> None:
        self.candidates, self.threshold, self.match, self.searched = (), math.inf, None, None


class Identifier:
    """A request's options, resolved against the plugins and against the collection as it is now."""

    def __init__(self, pipeline: Pipeline, gallery: Searchable | None, options: Options) -> None:
        self._options = options
        self._gallery = gallery
        analyzers = pipeline.analyzers(options.plugins)
        self.gatekeepers = Gatekeepers(analyzers)
        self._version = gallery.version(options.collection) if gallery and options.collection else None
        recognizer = self._version.recognizer if self._version else options.recognizer
        if options.recognizer not in (None, recognizer):
            raise checks.invalid(f"{options.collection!r} is searched with the recognizer {recognizer!r}.")
        embeds = bool(options.embeddings or self._version)
        pipeline.wait_for_plugins(analyzers, recognizer, embeds)
        encoder = pipeline.encoder(recognizer)
        if self._version:
            encoder.wait_for_cohort()
        self.encoder: Encoder | None = encoder if embeds else None

    def check_calibrated(self) -> None:
        """Raise now what every search would."""
        if self.encoder and self._version and not self.encoder.fitted:
            self.encoder.load_calibration()

    def observe(self, faces: FrameFaces, judge: bool = True) -> list[Probe]:
        """Run the analyzers and the recognizer, and with `judge` the gatekeepers too."""
        if not faces:
            return []
        attributes = calls.attributes(self.gatekeepers.others, faces)
        vectors = self.encoder(faces) if self.encoder else [None] * len(faces)
        verdicts = (
            self.gatekeepers.judge(faces, attributes) if judge and self.gatekeepers else [PASSED] * len(faces)
        )
        return [
            Probe(face, Observation(said, vector, face.width, quality), verdict=verdict)
            for face, said, vector, quality, verdict in zip(
                faces.found, attributes, vectors, faces.quality, verdicts, strict=True
            )
        ]

    def identify(self, probes: Sequence[Probe]) -> list[Face]:
        """The answer for each of one frame's faces. A probe is searched again only after a change.

        One that is refused is never searched, so nothing can tell whose face it is.
        """
        if self._version:
            due = []
            for probe in probes:
                if probe.verdict.refusals:
                    probe.forget_search()
                elif probe.searched != (probe.observation, self._version):
                    due.append(probe)
            self._search(due, self._version)
            for probe, match in zip(probes, naming.once_each([p.match for p in probes]), strict=True):
                probe.named = match is not None
        return [self._face(probe) for probe in probes]

    def _search(self, probes: Sequence[Probe], version: CollectionVersion) -> None:
        if not probes:
            return
        assert self._gallery
        assert self._options.collection
        vectors = np.array([probe.observation.vector for probe in probes])
        widths = np.array([probe.observation.width for probe in probes], np.float32)
        count, rate = (
            max(self._options.max_candidates, naming.CANDIDATES_NEEDED),
            self._options.false_match_rate,
        )
        rankings = self._gallery.search(self._options.collection, version, vectors, widths, count)
        for probe, ranking in zip(probes, rankings, strict=True):
            match, probe.threshold = naming.decide(
                ranking, rate, probe.attempts, probe.match if probe.named else None
            )
            probe.candidates = sorted(
                ranking.candidates, key=lambda each: not match or each is not match.candidate
            )
            probe.match, probe.searched = match, (probe.observation, version)

    def _face(self, probe: Probe) -> Face:
        """It shares nothing that a caller could change with the probe, which a later frame may use."""
        detection, seen = probe.detection, probe.observation
        candidates = probe.candidates[: self._options.max_candidates]
        return Face(
            detection.box,
            detection.confidence,
            detection.points,
            person=probe.match.candidate.person if probe.match and probe.named else None,
            candidates=[replace(candidate, labels=dict(candidate.labels)) for candidate in candidates],
            attributes={**seen.attributes, **probe.verdict.attributes},
            embedding=seen.vector.copy() if self._options.embeddings and seen.vector is not None else None,
            model=self.encoder.fingerprint if self.encoder else None,
            quality=seen.quality.score,
            quality_issues=seen.quality.issues,
            threshold=probe.threshold if probe.candidates and probe.threshold < math.inf else None,
        )
