"""1:1 verification: whether two pictures show one person."""

from dataclasses import replace

import numpy as np

from facewire.errors import about_picture
from facewire.recognition import subject, thresholds
from facewire.recognition.identify import Identifier, Probe
from facewire.recognition.pipeline import Pipeline
from facewire.recognition.thresholds import Comparison
from facewire.types import Options, Portrait, Verification


def verify(
    pipeline: Pipeline,
    first: Portrait,
    second: Portrait,
    rate: float,
    recognizer: str | None,
    plugins: tuple[str, ...],
) -> Verification:
    identifier = Identifier(pipeline, None, Options(None, plugins, True, False, rate, 0, recognizer))
    encoder = pipeline.encoder(recognizer)
    encoder.check_compares_pairs()
    encoder.load_calibration()

    def compared(a: Probe, b: Probe) -> tuple[float, float]:
        """The score, and the threshold."""
        x, y = a.observation, b.observation
        vectors = np.asarray(x.vector), np.asarray(y.vector)
        occluded = all("occluded" in each.quality.issues for each in (x, y))
        pair = Comparison(vectors, (x.width, y.width), occluded)
        return float(np.vecdot(*vectors)), thresholds.threshold(encoder, pair, rate)

    def subject_of(portrait: Portrait, judge: bool) -> Probe:
        """Of one person who is there twice, as with their own card in hand, the larger face."""
        faces = pipeline.find(portrait.image, portrait.aligned)
        (main,) = identifier.observe(faces.main(portrait.box), judge)
        rivals = [] if portrait.box else identifier.observe(faces.only(subject.rivals(faces)), judge)
        if any(score < threshold for score, threshold in (compared(main, rival) for rival in rivals)):
            raise subject.several_faces(faces)
        return max([main, *rivals], key=lambda probe: probe.detection.box.area)

    probes = []
    for which, portrait in (("a", first), ("b", second)):
        with about_picture(which):
            probes.append(subject_of(portrait, judge=which == "b"))  # The first is often a document.
    score, threshold = compared(*probes)
    faces = (replace(face, embedding=None, threshold=threshold) for face in identifier.identify(probes))
    return Verification(score >= threshold and not probes[1].verdict.refusals, score, threshold, *faces)
