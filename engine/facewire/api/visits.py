"""The public methods for visits, written once for `Engine` and `Client`."""

from abc import ABC, abstractmethod
from datetime import datetime
from typing import Protocol

from facewire.api.events import Events
from facewire.common import checks
from facewire.imaging.inputs import to_payload
from facewire.settings import DEFAULT_SOURCE
from facewire.types import Image, Visit, VisitFilter, VisitOptions


class VisitHistory(Protocol):
    """Takes arguments that have been checked."""

    def visits(self, collection: str, wanted: VisitFilter) -> list[Visit]: ...

    def image(self, collection: str, visit: str) -> bytes: ...

    def name(self, collection: str, visit: str, person: str | None) -> None: ...

    def forget(
        self, collection: str, visit: str | None, visitor: str | None, before: datetime | None
    ) -> int: ...

    def events(self, collection: str, after: str | None) -> Events: ...


class VisitsApi(ABC):
    """A time is a `datetime`, which without a zone is in this machine's, or seconds since 1970."""

    def visits(
        self,
        collection: str,
        *,
        person: str | None = None,
        unknown: bool = False,
        source: str | None = None,
        since: datetime | float | None = None,
        until: datetime | float | None = None,
        like: Image | None = None,
        visit: str | None = None,
        visitor: str | None = None,
        newest_first: bool = False,
    ) -> list[Visit]:
        """The recorded visits that arrived from `since` and before `until`, the earliest first.

        `unknown` keeps only strangers'. `like` is a picture, and keeps only the visits of its face.
        `visit` keeps only the one with that id, and `visitor` only that returning stranger's.
        `newest_first` reverses the order, so that the first page of a server's listing has the latest.
        """
        wanted = checked_filter(person, unknown, source, since, until, like, visit, visitor, newest_first)
        return self._history.visits(checks.name(collection, "collection"), wanted)

    def visit_image(self, collection: str, visit: str) -> bytes:
        """The best face of the visit with the id `visit`, as a JPEG or PNG file."""
        return self._history.image(checks.name(collection, "collection"), checks.name(visit, "visit"))

    def name_visit(self, collection: str, visit: str, person: str | None) -> None:
        """Enrol the visit's best face as `person`, who is made if new, and name all of its visitor's visits.

        Call it again to correct the name, or with None to take it off. Either undoes the earlier enrolment.
        """
        self._history.name(
            checks.name(collection, "collection"),
            checks.name(visit, "visit"),
            checks.optional_name(person, "person"),
        )

    def forget_visits(
        self,
        collection: str,
        *,
        visit: str | None = None,
        visitor: str | None = None,
        before: datetime | float | None = None,
    ) -> int:
        """Erase one visit, a visitor's, or those that arrived `before` a time. Returns their number.

        Given several of the three, it erases only the visits that meet them all.
        """
        if visit is None and visitor is None and before is None:
            raise checks.invalid("Say which visits to erase: give visit, visitor or before.")
        return self._history.forget(
            checks.name(collection, "collection"),
            checks.optional_name(visit, "visit"),
            checks.optional_name(visitor, "visitor"),
            checks.moment(before, "before"),
        )

    def events(self, collection: str, *, after: str | None = None) -> Events:
        """Arrivals, names and departures as they happen, from every video that searches the collection.

        It begins now, or `after` the event with that id.
        """
        return self._history.events(
            checks.name(collection, "collection"), checks.optional_name(after, "cursor")
        )

    @property
    @abstractmethod
    def _history(self) -> VisitHistory: ...


def checked_filter(
    person: str | None,
    unknown: bool,
    source: str | None,
    since: datetime | float | None,
    until: datetime | float | None,
    like: Image | None,
    visit: str | None,
    visitor: str | None,
    newest_first: bool,
) -> VisitFilter:
    if checks.flag(unknown, "unknown") and person is not None:
        raise checks.invalid("Give person or unknown, not both.")
    return VisitFilter(
        checks.optional_name(person, "person"),
        bool(unknown),
        checks.optional_name(source, "source"),
        checks.moment(since, "since"),
        checks.moment(until, "until"),
        None if like is None else to_payload(like),
        checks.optional_name(visit, "visit"),
        checks.optional_name(visitor, "visitor"),
        checks.flag(newest_first, "newest_first"),
    )


def checked_visit_options(
    source: str | None, record: bool, linger: float, final_result: bool
) -> VisitOptions:
    return VisitOptions(
        checks.optional_name(source, "source") or DEFAULT_SOURCE,
        checks.flag(record, "record"),
        checks.linger(linger),
        checks.flag(final_result, "final_result"),
    )
