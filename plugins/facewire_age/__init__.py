"""The `age-invariant` plugin."""

from collections.abc import Callable

from facewire.plugin import Analyzer, Recognizer, hookimpl
from facewire_age.estimator import AgeEstimator
from facewire_age.invariant import AgeInvariant
from facewire_age.paper import DcalbpSiamese


@hookimpl
def register_recognizers(register: Callable[[Recognizer], None]) -> None:
    register(AgeInvariant())
    register(DcalbpSiamese())


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None]) -> None:
    register(AgeEstimator())
