"""`VisitService`."""

from functools import partial

from facewire.api.visits import checked_filter
from facewire.rpc import conversion
from facewire.server import events, paging
from facewire.server.grpc.service import Service, StreamContext
from facewire.types import Event
from facewire.v1 import visits_pb2 as pb


class VisitService(Service):
    async def ListVisits(self, request: pb.ListVisitsRequest, _: object) -> pb.ListVisitsResponse:
        wanted = checked_filter(**conversion.from_visit_filter(request))
        which = request.collection, wanted, request.page_size, request.page_token
        page = await self._work(paging.visits, self._engine, *which)
        visits = map(conversion.to_visit, page.entries)
        return pb.ListVisitsResponse(visits=visits, next_page_token=page.next_token)

    async def GetVisitImage(self, request: pb.GetVisitImageRequest, _: object) -> pb.GetVisitImageResponse:
        image = await self._work(self._engine.visit_image, request.collection, request.visit_id)
        return pb.GetVisitImageResponse(image=image)

    async def NameVisit(self, request: pb.NameVisitRequest, _: object) -> pb.NameVisitResponse:
        person = conversion.field(request, "person")
        await self._work(self._engine.name_visit, request.collection, request.visit_id, person)
        return pb.NameVisitResponse()

    async def ForgetVisits(self, request: pb.ForgetVisitsRequest, _: object) -> pb.ForgetVisitsResponse:
        erased = await self._work(
            self._engine.forget_visits,
            request.collection,
            visit=conversion.field(request, "visit_id"),
            visitor=conversion.field(request, "visitor"),
            before=conversion.from_time(request, "before"),
        )
        return pb.ForgetVisitsResponse(erased=erased)

    async def StreamEvents(self, request: pb.StreamEventsRequest, context: StreamContext) -> None:
        after = conversion.field(request, "after")
        await events.send(self._engine, request.collection, after, context.stream, partial(_write, context))


async def _write(context: StreamContext, found: list[Event], cursor: str) -> None:
    await context.write(pb.StreamEventsResponse(events=map(conversion.to_event, found), cursor=cursor))
