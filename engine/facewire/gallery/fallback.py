"""The cases in which an engine may not fall back to the built-in models."""

from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cache

from facewire.errors import FacewireError, Reason
from facewire.models.networks import BUILTIN_FOLDER
from facewire.models.sources import Models
from facewire.models.weights import Weights
from facewire.plugin_host.registry import Registry
from facewire.recognition.fingerprints import fingerprint
from facewire.recognition.pipeline import applied_restorers
from facewire.store.location import Location
from facewire.store.queries import Store


def objection(
    allowed: bool,
    location: Location,
    registry: Registry,
    weights: Weights,
    restorers: Sequence[str],
    models: Models,
) -> str | None:
    """A `sources.Objection`, once all but `models` is given. It creates no store."""
    if not allowed:
        return "in a server that listens beyond loopback, or with Engine(fallback=False)"
    if location.is_postgres:
        return "for a gallery in PostgreSQL"
    if models.embedder.path.parent != BUILTIN_FOLDER:  # The user's own embedder decides the vectors.
        return None
    try:
        store = Store(location.open(create=False))
    except FacewireError as error:
        if error.reason == Reason.NOT_FOUND:
            return None
        raise
    applied = applied_restorers(registry, restorers)

    @cache
    def ours(recognizer: str) -> str:
        """No vector is that of a recognizer which is missing or untrained."""
        with suppress(KeyError, FacewireError):
            return fingerprint(registry.recognizers[recognizer], models, weights, applied)
        return ""

    with closing(store):
        other = any(store.has_other_vectors(each.name, ours(each.recognizer)) for each in store.collections())
    return "for a gallery that holds other vectors" if other else None
