"""Where a recognizer's calibration table is found, and how to make one."""

import os
import shlex
from pathlib import Path

from facewire.common.environment import Environment
from facewire.errors import FacewireError, Reason
from facewire.models.sources import Models
from facewire.models.weights import Weights
from facewire.plugin import Recognizer
from facewire.plugin_host.origins import origin
from facewire.recognition.calibration import Calibration
from facewire.recognition.fingerprints import fingerprint


class CalibrationFiles:
    """`own` is where the user's table is saved. `shipped` came with the recognizer, or with its weights."""

    def __init__(self, recognizer: Recognizer, models: Models, weights: Weights) -> None:
        self._name = recognizer.name
        self.own = (
            Environment.read().home / "calibrations" / f"{fingerprint(recognizer, models, weights)}.json"
        )
        self._default_settings = origin(recognizer).default_settings
        retrained = any(weights.network(network) != network for network in recognizer.networks)
        shipped = recognizer.calibrations.get(models.embedder.digest) if self._default_settings else None
        self.shipped = weights.calibration(self._name) if retrained else shipped
        options = {"--models": models.source, "--weights": weights.folder, "--recognizer": self._name}
        self.options = " ".join(f"{key} {shlex.quote(str(value))}" for key, value in options.items() if value)
        """What `facewire models calibrate` and `reset` must be given, to mean this table."""

    @property
    def in_use(self) -> Path | None:
        # `exists` raises in a home that is shut.
        return self.own if os.access(self.own, os.F_OK) else self.shipped

    def load(self) -> Calibration:
        advice = f"`facewire models calibrate DIR {self.options}` on a folder of people"
        if not self._default_settings:
            advice += ", with the plugin's settings in FACEWIRE_PLUGIN_SETTINGS"
        if (path := self.in_use) is None:
            message = f"The recognizer {self._name!r} has no calibration for this embedder. Run {advice}."
            raise FacewireError(Reason.NOT_CALIBRATED, message)
        try:
            return Calibration.load(path)
        except FacewireError as error:
            message = f"The calibration in {path} cannot be read. Run {advice}."
            raise FacewireError(Reason.NOT_CALIBRATED, message) from error
