"""Re-embedding: vectors for faces that were enrolled with other models, made from their stored crops."""

import logging
import random
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from itertools import islice

from facewire.errors import FacewireError, Reason, public
from facewire.gallery import enrolment
from facewire.plugin_host.watchdog import Overrun
from facewire.recognition.embedder import Embedder
from facewire.recognition.encoder import Encoder
from facewire.runtime import Outage
from facewire.store.queries import Store
from facewire.store.records import Crop
from facewire.types import Floats

log = logging.getLogger(__name__)

_FACES_PER_JOB = 4  # A call that finds every worker taken waits for one job.
_FACES_PER_COMMIT = 128
_MAX_FAILURES = 10  # With more, the fault is hardly in the faces.
_LOG_SECONDS = 10

type Embedded = tuple[str, Floats | FacewireError | None]
"""A face's id and its vector. None if it needs none any more."""

type Progress = Callable[[Iterable[Embedded], int, str], Iterable[Embedded]]
"""Passes the items on, and shows how far they are, given their number and a description."""


@dataclass(frozen=True)
class Reindexed:
    """How many faces were `embedded` for the fingerprint `model`, and how many other vectors `pruned`."""

    collection: str
    model: str
    embedded: int
    pruned: int


def logged(items: Iterable[Embedded], total: int, description: str) -> Iterator[Embedded]:
    log.info("%s: 0 of %d faces", description, total)
    last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if done == total or time.monotonic() > last + _LOG_SECONDS:
            log.info("%s: %d of %d faces", description, done, total)
            last = time.monotonic()


class Reindexer:
    """Embeds on `lane`, with at most `width` jobs in it for a collection. No worker may call it.

    Vectors go only to the store, which refuses those of forgotten faces. Each method calls its `check` often,
    and that raises to stop it.
    """

    def __init__(
        self, store: Store, embedder: Embedder, lane: Executor, width: int, progress: Progress
    ) -> None:
        self._store = store
        self._embedder = embedder
        self._lane = lane
        self._width = width
        self._progress = progress
        self._remaining: dict[object, int] = {}

    def remaining(self) -> int:
        """How many faces the runs under way have yet to embed."""
        return sum(self._remaining.copy().values())

    def complete(self, collection: str, encoder: Encoder, check: Callable[[], None]) -> int:
        """Embed every face of the collection that has no vector of the encoder's. Returns their number."""
        missing = []
        for page in self._store.vector_lengths(collection, encoder.fingerprint):
            check()
            self.find_dimensions(encoder, (face for face, _ in page))
            missing += [face for face, length in page if length != vector_length(encoder)]
        return self.embed(collection, missing, encoder, check)

    def find_dimensions(self, encoder: Encoder, faces: Iterable[str]) -> None:
        """They are unknown until the encoder has encoded a face."""
        for face in islice(faces, _MAX_FAILURES):
            if encoder.dimensions is None:
                self._vector(self._store.crop(face), encoder)

    def embed(
        self, collection: str, faces: Sequence[str], encoder: Encoder, check: Callable[[], None]
    ) -> int:
        """Returns how many it embedded. If some faces fail, it stores the others before it raises."""
        if not faces:
            return 0
        run, count = object(), 0
        made: dict[str, Floats] = {}
        failed: dict[str, FacewireError] = {}
        self._remaining[run] = len(faces)
        try:
            results = self._results(faces, encoder, check)
            for face, vector in self._progress(results, len(faces), f"Re-embedding {collection!r}"):
                self._remaining[run] -= 1
                if isinstance(vector, FacewireError):
                    failed[face] = vector
                elif vector is not None:
                    made[face], count = vector, count + 1
                if len(made) == _FACES_PER_COMMIT:
                    self._store.add_vectors(collection, encoder.fingerprint, made)
                    made = {}
                if len(failed) == _MAX_FAILURES:
                    break
            if made:
                self._store.add_vectors(collection, encoder.fingerprint, made)
        finally:
            del self._remaining[run]
        self._raise_for(collection, failed)
        return count

    def _results(
        self, faces: Sequence[str], encoder: Encoder, check: Callable[[], None]
    ) -> Iterator[Embedded]:
        """In random order, so that processes which do this at once share the work."""
        starts = range(0, len(faces), _FACES_PER_JOB)
        jobs: deque[Future[list[Embedded]]] = deque()
        for start in random.Random().sample(starts, len(starts)):
            done = jobs.popleft().result() if len(jobs) == self._width else []
            check()
            jobs.append(self._lane.submit(self._job, faces[start : start + _FACES_PER_JOB], encoder))
            yield from done
        for job in jobs:
            yield from job.result()

    def _job(self, faces: Sequence[str], encoder: Encoder) -> list[Embedded]:
        wanted = encoder.fingerprint, vector_length(encoder)
        return [(face, self._vector(self._store.crop_to_embed(face, *wanted), encoder)) for face in faces]

    def _vector(self, crop: Crop | None, encoder: Encoder) -> Floats | FacewireError | None:
        try:
            return encoder(enrolment.from_crop(crop, self._embedder))[0] if crop else None
        except Outage, Overrun:  # No fault of this face, whose owner would be told to forget it.
            raise
        except Exception as error:
            return public(error)

    def _raise_for(self, collection: str, failed: dict[str, FacewireError]) -> None:
        """Not with a reason such as `BAD_IMAGE`, which a caller would take to be about its own picture."""
        owners = {face: person for face in sorted(failed) if (person := self._store.owner(face))}
        if owners:
            face = next(iter(owners))
            cause, listed = failed[face], ", ".join(f"{id} of {person!r}" for id, person in owners.items())
            raise FacewireError(
                Reason.PLUGIN_FAILED if "plugin" in cause.metadata else Reason.STORE_FAILED,
                f"The collection {collection!r} cannot be searched with these models until these faces are "
                f"embedded or forgotten: {listed}. The first failed with: {cause.message}",
                **cause.metadata | {"collection": collection, "face": face, "person": owners[face]},
            )


def vector_length(encoder: Encoder) -> int:
    """In bytes; 0 while unknown. An import has no models, so it cannot refuse a vector of another length."""
    return 4 * (encoder.dimensions or 0)
