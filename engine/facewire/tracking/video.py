"""One video stream's frames, in order: decode, detect, associate, and identify the tracks that are due."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from facewire.detection import tiling
from facewire.detection.detections import whole_picture
from facewire.detection.detector import Proposal
from facewire.imaging import alignment, decoding
from facewire.imaging.picture import Picture
from facewire.recognition.encoder import Encoder
from facewire.recognition.faces import FrameFaces
from facewire.recognition.gatekeeping import Evidence
from facewire.recognition.identify import Identifier, Probe, Searchable
from facewire.recognition.observations import fused
from facewire.recognition.pipeline import Pipeline
from facewire.runtime import Outage
from facewire.tracking.appearance import Appearance
from facewire.tracking.clock import Clock
from facewire.tracking.following import Follower, NewFaceSearch, SeenFace
from facewire.tracking.tracks import Track, Tracker
from facewire.tracking.views import View
from facewire.types import FrameResult, Options, Payload

type OnTracks = Callable[[FrameResult, int, list[Track], FrameFaces], None]
"""Is given a frame's result, its time in milliseconds, each face's track, and the faces that it embedded."""


class VideoPipeline:
    """Every track ends when two frames' timestamps are more than `pause` seconds apart."""

    def __init__(
        self,
        pipeline: Pipeline,
        gallery: Searchable | None,
        options: Options,
        on_tracks: OnTracks,
        pause: float,
    ) -> None:
        self._on_tracks = on_tracks
        self._pause = pause
        self._pipeline = pipeline
        self._gallery = gallery
        self._options = options
        self._find_new = NewFaceSearch(pipeline.detector)
        self._follower = Follower(pipeline.detector, options.min_confidence)
        self._tracker = Tracker()
        self._clock = Clock()
        self._ended: list[int] = []  # Kept until a frame can report them.
        self._encoder: Encoder | None = None

    @property
    def stages(self) -> list[Callable[[Any, FrameResult], Any]]:
        """For a `Session`. They work on different frames at once, so that one stream fills several cores."""
        return [_decode, self._search, self._follow, self._track]

    def _search(self, picture: Picture, _: FrameResult) -> tuple[Picture, list[Proposal] | None]:
        with self._afresh_after_outage():
            return picture, None if self._options.aligned else self._find_new(picture)

    def _follow(
        self, searched: tuple[Picture, list[Proposal] | None], _: FrameResult
    ) -> tuple[Picture, list[SeenFace]]:
        picture, proposals = searched
        if self._options.aligned:
            face = whole_picture(picture)
            return picture, [
                SeenFace(face, Appearance(picture, alignment.points(face.landmarks), face.width))
            ]
        with self._afresh_after_outage():
            return picture, self._follower(picture, proposals)

    def _track(self, followed: tuple[Picture, list[SeenFace]], result: FrameResult) -> None:
        picture, found = followed
        identifier = Identifier(self._pipeline, self._gallery, self._options)
        if identifier.encoder is not self._encoder:  # The collection was made again, with another recognizer.
            self._encoder, self._ended = identifier.encoder, self._ended + self._tracker.end_all()
        if self._clock.jumps(result.timestamp, self._pause):
            self._ended += self._tracker.end_all()

        association = self._tracker.associate(picture, found, self._clock.tick(result.timestamp))
        due = FrameFaces(self._pipeline.embedder, picture, association.due_faces, self._options.aligned)
        evidence = (
            identifier.gatekeepers.examine(due.only(association.faces)) if identifier.gatekeepers else []
        )
        tracks, ended = self._tracker.update(association, self._views(identifier, due))
        self._ended += ended
        if evidence:
            self._judge(identifier, tracks, evidence, due)

        result.faces = identifier.identify([self._probe(track) for track in tracks])
        for face, track in zip(result.faces, tracks, strict=True):
            face.track_id = track.id
        result.ended_tracks, self._ended = self._ended, []
        self._on_tracks(result, association.now, tracks, due)

    def _judge(
        self, identifier: Identifier, tracks: list[Track], evidence: list[Evidence], frame: FrameFaces
    ) -> None:
        """A track that begins to pass is embedded again, so that no name comes from a refused view."""
        for track, latest in zip(tracks, evidence, strict=True):
            track.add_evidence(latest, identifier.gatekeepers.memory)
        others = [track.views[-1].observation.attributes for track in tracks]
        verdicts = identifier.gatekeepers.weigh([track.evidence for track in tracks], others)
        admitted = [
            track
            for track, verdict in zip(tracks, verdicts, strict=True)
            if track.probe.verdict.refusals and not verdict.refusals
        ]
        views = self._views(identifier, frame.only([track.face for track in admitted]))
        for track, view in zip(admitted, views, strict=True):
            track.replace_views(view)
        for track, verdict in zip(tracks, verdicts, strict=True):
            track.probe.verdict = verdict

    def _views(self, identifier: Identifier, faces: FrameFaces) -> list[View]:
        """Tracks go by the default recognizer, whichever the request names."""
        if not faces:
            return []
        observations, default = (
            [probe.observation for probe in identifier.observe(faces, judge=False)],
            self._pipeline.encoder(None),
        )
        vectors = (
            np.array([each.vector for each in observations])
            if default is identifier.encoder
            else default(faces)
        )
        return [
            View.of(*each, default.calibration_or_estimate)
            for each in zip(vectors, observations, strict=True)
        ]

    def _probe(self, track: Track) -> Probe:
        """The track's own, brought up to date with its place and its views."""
        probe = track.probe
        probe.detection = track.face
        if probe.attempts != track.attempts:
            observations, weights = zip(
                *((view.observation, view.weight) for view in track.views), strict=True
            )
            # A fitted recognizer's vectors may be pixels, whose mean is no face.
            average = not (self._encoder and self._encoder.fitted)
            probe.observation, probe.attempts = fused(observations, weights, average), track.attempts
        return probe

    @contextmanager
    def _afresh_after_outage(self) -> Iterator[None]:
        """What was marked as searched may never have reached the detector."""
        try:
            yield
        except Outage:
            self._find_new = NewFaceSearch(self._pipeline.detector)
            raise


def _decode(image: Payload, _: FrameResult) -> Picture:
    picture = decoding.decode(image)
    picture.reduced(tiling.finest(picture))
    return picture
