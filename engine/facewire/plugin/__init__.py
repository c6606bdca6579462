"""All that a plugin needs to import."""

from facewire.errors import FacewireError, Reason
from facewire.plugin.contracts import Analyzer, Command, Faces, Network, Recognizer, Restorer
from facewire.plugin.hookspecs import hookimpl
from facewire.types import Attribute

__all__ = [
    "Analyzer",
    "Attribute",
    "Command",
    "Faces",
    "FacewireError",
    "Network",
    "Reason",
    "Recognizer",
    "Restorer",
    "hookimpl",
]
