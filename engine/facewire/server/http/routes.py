"""The API's methods as routes. Each has its method's name and arguments, and replies with its result."""

from collections.abc import Callable
from typing import Any

from starlette.responses import Response

from facewire.api import Api
from facewire.api.visits import checked_filter
from facewire.engine import Engine
from facewire.server import access, operations, paging
from facewire.server.http import replies
from facewire.server.http.arguments import Arguments
from facewire.server.operations import Key
from facewire.types import Finding, Visit


class Route:
    """`reply` is the field that holds the result, unless that is an object. `pager` gives a page of it."""

    def __init__(
        self,
        operation: str,
        method: Callable[..., Any],
        reply: str | None = None,
        pager: Callable[..., paging.Page[Any]] | None = None,
    ) -> None:
        self.operation = operations.OPERATIONS[operation]
        self.method, self.reply, self.pager = method, reply, pager
        self.path = f"/v1/{method.__name__}"
        self.arguments = Arguments(method, page_size=0, page_token="") if pager else Arguments(method)
        self.gives_image = method.__annotations__["return"] is bytes
        self.takes_get = not (self.operation.writes or self.arguments.required_pictures)

    def answer(self, engine: Engine, arguments: dict[str, Any], key: Key) -> Response:
        """It runs on a worker, where a long page's JSON holds up no other call."""
        if self.pager:
            rest = dict(arguments)
            page = self.pager(engine, size=rest.pop("page_size"), token=rest.pop("page_token"), **rest)
            return replies.json({self.reply: page.entries, "next_page_token": page.next_token})
        result = getattr(engine, self.method.__name__)(**arguments)
        if self.gives_image:
            return replies.image(result)
        if self.method is Api.analyze:
            access.withhold(result, key)
        return replies.json({self.reply: result} if self.reply else {} if result is None else result)


def _findings(
    engine: Engine, collection: str, faces: list[str] | None, size: int, token: str
) -> paging.Page[Finding]:
    if faces == []:  # None of them, where the pager would take it for all.
        return paging.Page([], "")
    return paging.findings(engine, collection, faces or (), size, token)


def _visits(engine: Engine, collection: str, size: int, token: str, **wanted: Any) -> paging.Page[Visit]:
    return paging.visits(engine, collection, checked_filter(**wanted), size, token)


ROUTES = (
    Route("Analyze", Api.analyze, "faces"),
    Route("Verify", Api.verify),
    Route("GetCalibration", Api.calibration),
    Route("ListPlugins", Api.plugins, "plugins"),
    Route("CreateCollection", Api.create_collection),
    Route("ListCollections", Api.collections, "collections", paging.collections),
    Route("DeleteCollection", Api.delete_collection),
    Route("Enroll", Api.enroll, "face"),
    Route("ListPeople", Api.people, "people", paging.people),
    Route("ListFaces", Api.faces, "faces", paging.faces),
    Route("GetFaceImage", Api.face_image),
    Route("SetLabels", Api.set_labels),
    Route("Rename", Api.rename),
    Route("MoveFace", Api.move_face),
    Route("Forget", Api.forget),
    Route("Audit", Api.audit, "findings", _findings),
    Route("ListVisits", Api.visits, "visits", _visits),
    Route("GetVisitImage", Api.visit_image),
    Route("NameVisit", Api.name_visit),
    Route("ForgetVisits", Api.forget_visits, "erased"),
)
