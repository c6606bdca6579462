"""A client's visits and events, over gRPC."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from facewire.api.events import Events
from facewire.rpc import conversion
from facewire.types import Visit, VisitFilter
from facewire.v1 import visits_pb2 as pb


@dataclass(frozen=True)
class RemoteHistory:
    """Each function takes a method of `stub` and its request. `subscribe` also returns how to cancel."""

    stub: Any
    call: Callable[[Any, Any], Any]
    pages: Callable[[Any, Any], Iterator[Any]]
    subscribe: Callable[[Any, Any], tuple[Iterator[Any], Callable[[], object]]]

    def visits(self, collection: str, wanted: VisitFilter) -> list[Visit]:
        pages = self.pages(self.stub.ListVisits, conversion.to_visit_filter(collection, wanted))
        return [conversion.from_visit(visit) for page in pages for visit in page.visits]

    def image(self, collection: str, visit: str) -> bytes:
        request = pb.GetVisitImageRequest(collection=collection, visit_id=visit)
        return bytes(self.call(self.stub.GetVisitImage, request).image)

    def name(self, collection: str, visit: str, person: str | None) -> None:
        self.call(
            self.stub.NameVisit, pb.NameVisitRequest(collection=collection, visit_id=visit, person=person)
        )

    def forget(self, collection: str, visit: str | None, visitor: str | None, before: datetime | None) -> int:
        request = pb.ForgetVisitsRequest(
            collection=collection, visit_id=visit, visitor=visitor, before=conversion.to_time(before)
        )
        return int(self.call(self.stub.ForgetVisits, request).erased)

    def events(self, collection: str, after: str | None) -> Events:
        request = pb.StreamEventsRequest(collection=collection, after=after)
        responses, cancel = self.subscribe(self.stub.StreamEvents, request)
        pages = (([*map(conversion.from_event, page.events)], page.cursor) for page in responses)
        return Events(pages, cancel, after)
