"""The `lowres` plugin."""

from collections.abc import Callable

from facewire.plugin import Recognizer, hookimpl
from facewire_lowres.discriminant import Gabor
from facewire_lowres.paper import GaborLleRcca


@hookimpl
def register_recognizers(register: Callable[[Recognizer], None]) -> None:
    register(Gabor())
    register(GaborLleRcca())
