"""Keeps each collection's index in step with the store, through the store's change log."""

from __future__ import annotations

import logging
import threading
from dataclasses import dataclass, field

import numpy as np

from facewire import enrolment
from facewire.embed import Encoder
from facewire.index import Index
from facewire.pipeline import Pipeline
from facewire.store import Change, Head
from facewire.store.sqlite import SqliteStore
from facewire.types import Candidate, Floats

log = logging.getLogger(__name__)

_PEOPLE_AT_ONCE = 1000


@dataclass
class _Loaded:
    key: int
    revision: int = 0
    index: Index = field(default_factory=Index)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Gallery:
    """Every search first catches up, so it sees whatever any process has acknowledged."""

    def __init__(self, store: SqliteStore, pipeline: Pipeline) -> None:
        self._store = store
        self._pipeline = pipeline
        self._loaded: dict[str, _Loaded] = {}

    def search(self, name: str, head: Head, vectors: Floats, count: int) -> tuple[list[list[Candidate]], int]:
        """The `count` people nearest to each vector, and the number of faces that were searched."""
        loaded = self.load(name, head)
        with loaded.lock:
            return [loaded.index.nearest(vector, count) for vector in vectors], len(loaded.index)

    def load(self, name: str, head: Head) -> _Loaded:
        """Bring the collection's index up to `head`, or past it."""
        loaded = self._loaded.get(name) or self._loaded.setdefault(name, _Loaded(head.key))
        if loaded.key != head.key:  # It was deleted and made again.
            loaded = self._loaded[name] = _Loaded(head.key)
        encoder = self._pipeline.encoder(head.recognizer)
        with loaded.lock:
            while loaded.revision < head.revision:
                revision, changes = self._store.changes(
                    head.key, loaded.revision, encoder.fingerprint, _PEOPLE_AT_ONCE
                )
                self._apply(changes, loaded.index, encoder)
                loaded.revision = revision or head.revision
        return loaded

    def purge(self, name: str) -> None:
        """Drop from memory, now, what was erased from the store."""
        if name in self._loaded:
            self.load(name, self._store.head(name))

    def drop(self, name: str) -> None:
        self._loaded.pop(name, None)

    def _apply(self, changes: list[Change], index: Index, encoder: Encoder) -> None:
        missing = [face for change in changes for face, vector in change.vectors.items() if vector is None]
        made = self._embed_again(missing, encoder) if missing else {}
        for change in changes:
            found = (made.get(face, stored) for face, stored in change.vectors.items())
            if vectors := [vector for vector in found if vector is not None]:
                index.put(change.key, change.name, change.labels, np.array(vectors))
            else:
                index.remove(change.key)

    def _embed_again(self, faces: list[str], encoder: Encoder) -> dict[str, Floats]:
        """Vectors for faces that were enrolled with other models, from their stored crops."""
        log.info("Embedding %d stored faces for the model %s", len(faces), encoder.fingerprint)
        made = {
            face: encoder(enrolment.from_crop(crop, self._pipeline.embedder))[0]
            for face in faces
            if (crop := self._store.crop(face))
        }
        self._store.add_vectors(encoder.fingerprint, made)
        return made
