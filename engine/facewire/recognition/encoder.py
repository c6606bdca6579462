"""A recognizer as the engine uses it: its vectors, their fingerprint and their calibration."""

import threading
from functools import cached_property, partial

import numpy as np

from facewire.common import waiting
from facewire.common.timing import timed
from facewire.errors import FacewireError, Reason
from facewire.plugin import FittedRecognizer, Recognizer
from facewire.plugin_host import calls
from facewire.plugin_host.origins import invoke
from facewire.plugin_host.watchdog import Allowance
from facewire.recognition import cohort
from facewire.recognition.calibration import Calibration, measure
from facewire.recognition.calibration_files import CalibrationFiles
from facewire.recognition.embedder import Embedder, ReferenceFaces
from facewire.recognition.faces import FrameFaces
from facewire.recognition.fingerprints import fingerprint
from facewire.types import Floats


class Encoder:
    """A recognizer on top of the embedder, with the fingerprint of its vectors and their calibration."""

    def __init__(self, recognizer: Recognizer, embedder: Embedder, blocking: waiting.Blocking) -> None:
        self.name = recognizer.name
        self._recognizer = recognizer
        self.fitted = recognizer if isinstance(recognizer, FittedRecognizer) else None
        self.fingerprint = fingerprint(recognizer, embedder.models, embedder.weights, embedder.restorers)
        self.calibration_files = CalibrationFiles(recognizer, embedder.models, embedder.weights)
        self.dimensions: int | None = None
        self._calibration: Calibration | None = None
        self._embedder = embedder
        self._blocking = blocking
        self._cohort: Floats | None = None
        self._making_cohort = threading.Lock()
        self._cohort_made: waiting.Outcome | None = None  # While it is being made.
        invoke(recognizer, partial(recognizer.adapt, ReferenceFaces(embedder)), Allowance.SETUP)

    @timed("recognize")
    def __call__(self, faces: FrameFaces) -> Floats:
        vectors = calls.vectors(self._recognizer, faces, self.dimensions)
        self.dimensions = vectors.shape[1]
        return vectors

    def check_compares_pairs(self) -> None:
        if self.fitted:
            raise FacewireError(
                Reason.UNSUPPORTED,
                f"The recognizer {self.name!r} is fitted on a collection, and takes its thresholds from the "
                "faces in it. It cannot verify a pair and needs no calibration: enrol people, then search.",
            )

    @property
    def calibration(self) -> Calibration:
        """The user's own if there is one, or else the one that came with the recognizer."""
        if self._calibration is None:
            self._calibration = self.calibration_files.load()
        return self._calibration

    @cached_property
    def calibrated(self) -> bool:
        return not self.fitted and self.calibration_files.in_use is not None

    @cached_property
    def calibration_or_estimate(self) -> Calibration:
        """For tracking, which needs no calibration. The estimate is measured on the cohort."""
        return self.calibration if self.calibrated else measure(self.cohort, np.arange(len(self.cohort)))

    @property
    def cohort(self) -> Floats:
        """The vectors of the cohort's faces. Making them takes a few seconds, once on each machine."""
        if self._cohort is None:
            with self._blocking(), self._making_cohort:
                if self._cohort is None:
                    self._cohort_made = made = waiting.pending()
                    try:
                        self._cohort = cohort.vectors(self, self._embedder, self.fingerprint)
                    finally:
                        self._cohort_made = None
                        made.set_result(None)
        return self._cohort

    def wait_for_cohort(self) -> None:
        """While another call makes it, this one's attempt is deferred."""
        if made := self._cohort_made:
            waiting.wait(made, long=False)

    def load_calibration(self) -> None:
        """Get ready now for what thresholds need, or raise `NOT_CALIBRATED`. It may defer the attempt."""
        self.wait_for_cohort()
        _ = self.calibration, self.cohort
