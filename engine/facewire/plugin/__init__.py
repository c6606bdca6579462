"""All that a plugin needs to import."""

from facewire.errors import FacewireError, Reason
from facewire.plugin.contracts import (
    BUILTIN_SHA256,
    LEGIBILITY,
    SFACE_SHA256,
    Analyzer,
    Command,
    Faces,
    Network,
    Recognizer,
    Reference,
    Restorer,
)
from facewire.plugin.fitting import FittedRecognizer, Scorer
from facewire.plugin.gatekeeping import Gatekeeper, Refusal
from facewire.plugin.hookspecs import API_VERSION, hookimpl
from facewire.types import Array, Attribute, Floats, Pixels

__all__ = [
    "API_VERSION",
    "BUILTIN_SHA256",
    "LEGIBILITY",
    "SFACE_SHA256",
    "Analyzer",
    "Array",
    "Attribute",
    "Command",
    "Faces",
    "FacewireError",
    "FittedRecognizer",
    "Floats",
    "Gatekeeper",
    "Network",
    "Pixels",
    "Reason",
    "Recognizer",
    "Reference",
    "Refusal",
    "Restorer",
    "Scorer",
    "hookimpl",
]
