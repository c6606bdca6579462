"""The `wavelet` plugin."""

from collections.abc import Callable

from facewire.plugin import Recognizer, hookimpl
from facewire_wavelet.recognizer import WaveletAdaBoost

FACEWIRE_API = 1


@hookimpl
def register_recognizers(register: Callable[[Recognizer], None]) -> None:
    register(WaveletAdaBoost())
