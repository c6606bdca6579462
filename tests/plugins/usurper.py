"""An outside plugin that wants a name which is taken."""

from sample import Halves

from facewire.plugin import hookimpl


@hookimpl
def register_recognizers(register):
    for name in ("harmless", "plain"):
        recognizer = Halves()
        recognizer.name = name
        register(recognizer)
