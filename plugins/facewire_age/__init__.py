"""The `age-invariant` plugin."""

from collections.abc import Callable

from facewire.plugin import Analyzer, Recognizer, hookimpl


@hookimpl
def register_recognizers(register: Callable[[Recognizer], None]) -> None:
    pass


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None]) -> None:
    pass
