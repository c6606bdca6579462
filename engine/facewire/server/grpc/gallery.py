"""`GalleryService`."""

from facewire.rpc import conversion
from facewire.server import paging
from facewire.server.grpc.service import Service
from facewire.v1 import gallery_pb2 as pb


class GalleryService(Service):
    async def CreateCollection(
        self, request: pb.CreateCollectionRequest, _: object
    ) -> pb.CreateCollectionResponse:
        recognizer = conversion.field(request, "recognizer")
        made = await self._work(
            self._engine.create_collection, request.name, recognizer=recognizer, exist_ok=request.exist_ok
        )
        return pb.CreateCollectionResponse(collection=conversion.to_collection(made))

    async def ListCollections(
        self, request: pb.ListCollectionsRequest, _: object
    ) -> pb.ListCollectionsResponse:
        page = await self._work(paging.collections, self._engine, request.page_size, request.page_token)
        collections = map(conversion.to_collection, page.entries)
        return pb.ListCollectionsResponse(collections=collections, next_page_token=page.next_token)

    async def DeleteCollection(
        self, request: pb.DeleteCollectionRequest, _: object
    ) -> pb.DeleteCollectionResponse:
        await self._work(self._engine.delete_collection, request.name)
        return pb.DeleteCollectionResponse()

    async def Enroll(self, request: pb.EnrollRequest, _: object) -> pb.EnrollResponse:
        what = request.collection, request.person, conversion.from_image(request.image)
        face = await self._work(
            self._engine.enroll,
            *what,
            aligned=request.aligned,
            replace=request.replace,
            plugins=request.plugins,
            box=conversion.from_box(request, "box"),
        )
        return pb.EnrollResponse(face_id=face)

    async def ListPeople(self, request: pb.ListPeopleRequest, _: object) -> pb.ListPeopleResponse:
        which = request.collection, request.page_size, request.page_token
        page = await self._work(paging.people, self._engine, *which)
        people = map(conversion.to_person, page.entries)
        return pb.ListPeopleResponse(people=people, next_page_token=page.next_token)

    async def ListFaces(self, request: pb.ListFacesRequest, _: object) -> pb.ListFacesResponse:
        which = request.collection, request.person, request.page_size, request.page_token
        page = await self._work(paging.faces, self._engine, *which)
        faces = map(conversion.to_enrolled, page.entries)
        return pb.ListFacesResponse(faces=faces, next_page_token=page.next_token)

    async def SetLabels(self, request: pb.SetLabelsRequest, _: object) -> pb.SetLabelsResponse:
        labels = {**dict.fromkeys(request.remove), **request.labels}
        await self._work(
            self._engine.set_labels, request.collection, request.person, labels, merge=request.merge
        )
        return pb.SetLabelsResponse()

    async def Forget(self, request: pb.ForgetRequest, _: object) -> pb.ForgetResponse:
        await self._work(
            self._engine.forget, request.collection, request.person, face=conversion.field(request, "face_id")
        )
        return pb.ForgetResponse()

    async def Rename(self, request: pb.RenameRequest, _: object) -> pb.RenameResponse:
        who = request.collection, request.person, request.new_name
        await self._work(self._engine.rename, *who, merge=request.merge)
        return pb.RenameResponse()

    async def MoveFace(self, request: pb.MoveFaceRequest, _: object) -> pb.MoveFaceResponse:
        await self._work(self._engine.move_face, request.collection, request.face_id, request.person)
        return pb.MoveFaceResponse()

    async def GetFaceImage(self, request: pb.GetFaceImageRequest, _: object) -> pb.GetFaceImageResponse:
        image = await self._work(self._engine.face_image, request.collection, request.face_id)
        return pb.GetFaceImageResponse(image=image)

    async def Audit(self, request: pb.AuditRequest, _: object) -> pb.AuditResponse:
        which = request.collection, request.face_ids, request.page_size, request.page_token
        page = await self._work(paging.findings, self._engine, *which)
        findings = map(conversion.to_finding, page.entries)
        return pb.AuditResponse(findings=findings, next_page_token=page.next_token)
