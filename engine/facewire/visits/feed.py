"""A collection's events in one sequence: those in the store, and those of streams that do not record."""

import copy
import re
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from facewire.common import checks
from facewire.store import rows
from facewire.store.database import Database
from facewire.store.visits import columns, events
from facewire.types import Event

POLL_SECONDS = 0.1
_PAGE = 100
_KEPT = 1000  # Unrecorded events, for each collection.


class Feed:
    """A cursor is the key of the last stored event, and the time at which the last other one came."""

    def __init__(self) -> None:
        self._unrecorded: dict[str, deque[tuple[int, Event]]] = {}
        self._stamp = 0
        self._lock = threading.Lock()

    def publish(self, collection: str, event: Event) -> None:
        with self._lock:
            self._stamp = max(columns.now(), self._stamp + 1)
            self._unrecorded.setdefault(collection, deque(maxlen=_KEPT)).append((self._stamp, event))

    def drop(self, collection: str, unwanted: Callable[[Event], bool]) -> None:
        """With each unwanted event go the others of its visit."""
        with self._lock:
            kept = self._unrecorded.pop(collection, deque())
            visits = {event.visit.id for _, event in kept if unwanted(event)}
            if rest := deque((each for each in kept if each[1].visit.id not in visits), _KEPT):
                self._unrecorded[collection] = rest

    def rename(self, collection: str, person: str, new_name: str) -> None:
        with self._lock:
            kept = self._unrecorded.get(collection, deque())
            for i, (stamp, event) in enumerate(list(kept)):
                if event.visit.person == person:
                    kept[i] = stamp, replace(event, visit=replace(event.visit, person=new_name))

    def page(self, database: Database, collection: str, after: str | None) -> tuple[list[Event], str]:
        """The next events, and the cursor after them. With no cursor: none, and the present one."""
        with database.reading() as db:
            key = rows.collection_key(db, collection)
            if after is None:
                with self._lock:
                    self._stamp = stamp = max(columns.now(), self._stamp)
                return [], f"{events.last_key(db, key)}-{stamp}"
            if not (cursor := re.fullmatch("([0-9]{1,18})-([0-9]{1,18})", after)):
                raise checks.invalid("after must be the id of an event, or a cursor.")
            last, stamp = map(int, cursor.groups())
            stored = events.page(db, key, last, _PAGE)
            found = [replace(event, id=f"{each}-{stamp}") for each, event in stored]
            last = stored[-1][0] if stored else last
            with self._lock:
                others = [each for each in self._unrecorded.get(collection, ()) if each[0] > stamp][:_PAGE]
            names = {event.visit.person for _, event in others}
            forgotten = {name for name in names if name and rows.person_key(db, key, name) is None}
        if forgotten:  # By another process, or while they were in view.
            self.drop(collection, lambda event: event.visit.person in forgotten)
        found += [
            replace(copy.deepcopy(event), id=f"{last}-{each}")
            for each, event in others
            if event.visit.person not in forgotten
        ]
        return found, f"{last}-{others[-1][0] if others else stamp}"

    def pages(
        self, database: Database, collection: str, after: str | None, stop: threading.Event
    ) -> Iterator[tuple[list[Event], str]]:
        """The first comes at once. Until `stop` is set, the others come when they have events."""
        found, after = self.page(database, collection, after)
        yield found, after
        while not stop.wait(0 if found else POLL_SECONDS):
            found, after = self.page(database, collection, after)
            if found:
                yield found, after
