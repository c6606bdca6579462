"""The `gender` plugin."""

from collections.abc import Callable

from facewire.plugin import Analyzer, hookimpl
from facewire_gender.estimator import GenderEstimator


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None]) -> None:
    register(GenderEstimator())
