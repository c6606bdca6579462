"""Digests of all that decides a recognizer's vectors."""

import hashlib
from collections.abc import Sequence

from facewire.common import files
from facewire.errors import FacewireError, Reason
from facewire.imaging import alignment
from facewire.models.sources import Models
from facewire.models.weights import Weights
from facewire.plugin import Recognizer, Restorer
from facewire.plugin_host.origins import origin


def fingerprint(
    recognizer: Recognizer, models: Models, weights: Weights, restorers: Sequence[Restorer] = ()
) -> str:
    parts = [models.embedder.digest, alignment.VERSION, *_identity(recognizer, weights)]
    parts += [text for restorer in restorers for text in _identity(restorer, weights)]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _identity(part: Recognizer | Restorer, weights: Weights) -> list[str]:
    paths = [weights.network(network).path for network in part.networks]
    if missing := next((path for path in paths if not path.exists()), None):
        message = f"{part.name!r} needs {missing.name}. Train it, and name its folder with --weights DIR."
        raise FacewireError(Reason.MODEL_UNAVAILABLE, message)
    return [part.name, str(part.version), *map(files.sha256, paths), *origin(part).settings]
