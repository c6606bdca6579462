"""The same methods as `Engine`, over gRPC."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import grpc

from facewire import settings
from facewire.api import Api, Frames, Results
from facewire.common import checks, proxies
from facewire.errors import FacewireError, Reason
from facewire.rpc import conversion, status
from facewire.rpc.flow_control import LiveSendWindow, SendWindow
from facewire.rpc.history import RemoteHistory
from facewire.types import (
    CalibrationInfo,
    Collection,
    EnrolledFace,
    Face,
    Finding,
    Options,
    Payload,
    Person,
    PluginInfo,
    Portrait,
    Verification,
    VisitOptions,
)
from facewire.v1 import gallery_pb2 as gallery
from facewire.v1 import gallery_pb2_grpc, recognition_pb2_grpc, visits_pb2_grpc
from facewire.v1 import recognition_pb2 as recognition

_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_metadata_size", 2**16),  # An error travels as metadata, and may quote two long names.
    # Without pings, a stream to a server that has vanished would wait for ever.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.use_local_subchannel_pool", 1),  # A new client does not inherit an old one's wait to reconnect.
]


class Client(Api):
    """Talks to `facewire serve` at `address`, which is `"host:port"`.

    `tls` is True to trust the system's certificate authorities, or the path of a PEM file of others.
    `timeout` limits each call, but not a stream, to that many seconds.
    It follows `https_proxy` and `no_proxy`, except to this machine.
    """

    def __init__(
        self,
        address: str = settings.DEFAULT_ADDRESS,
        api_key: str | None = None,
        *,
        tls: bool | str | os.PathLike[str] = False,
        timeout: float | None = None,
    ) -> None:
        self._address = checks.name(address, "server")
        self._timeout = checks.timeout(timeout)
        self._metadata = (("authorization", f"Bearer {checks.api_key(api_key)}"),) if api_key else ()
        self._closed = False
        options = [*_CHANNEL_OPTIONS, ("grpc.enable_http_proxy", not proxies.is_local(address))]
        if tls:
            credentials = grpc.ssl_channel_credentials(None if tls is True else _authorities(tls))
            self._channel = grpc.secure_channel(address, credentials, options)
        else:
            self._channel = grpc.insecure_channel(address, options)
        self._recognition: Any = recognition_pb2_grpc.RecognitionServiceStub(self._channel)
        self._gallery: Any = gallery_pb2_grpc.GalleryServiceStub(self._channel)
        self._visits: Any = visits_pb2_grpc.VisitServiceStub(self._channel)

    def collections(self) -> list[Collection]:
        pages = self._pages(self._gallery.ListCollections, gallery.ListCollectionsRequest())
        return [conversion.from_collection(collection) for page in pages for collection in page.collections]

    def plugins(self) -> list[PluginInfo]:
        response = self._call(self._recognition.ListPlugins, recognition.ListPluginsRequest())
        return [conversion.from_plugin(plugin) for plugin in response.plugins]

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def _analyze(self, image: Payload, options: Options) -> list[Face]:
        request = recognition.AnalyzeRequest(
            image=conversion.to_image(image), options=conversion.to_options(options)
        )
        size = len(image if isinstance(image, bytes) else image.data)
        response = self._call(self._recognition.Analyze, request, size)
        return [conversion.from_face(face) for face in response.faces]

    def _stream(
        self, frames: Frames, options: Options, video: bool, live: bool, visits: VisitOptions
    ) -> Results:
        window = LiveSendWindow(frames) if live else SendWindow(frames)

        def requests() -> Iterator[recognition.StreamAnalyzeRequest]:
            config = recognition.StreamConfig(
                options=conversion.to_options(options), video=video, live=live, **asdict(visits)
            )
            yield recognition.StreamAnalyzeRequest(config=config)
            for image, timestamp in window:
                frame: Any = {"image": conversion.to_image(image), "timestamp": timestamp}
                yield recognition.StreamAnalyzeRequest(frame=frame)

        with self._translated():
            call = self._recognition.StreamAnalyze(requests(), metadata=self._metadata)
            try:
                for response in call:
                    yield window.answered(conversion.from_result(response))
            finally:
                call.cancel()
                window.close()

    def _verify(
        self, a: Portrait, b: Portrait, rate: float, recognizer: str | None, plugins: tuple[str, ...]
    ) -> Verification:
        request = recognition.VerifyRequest(
            a=conversion.to_image(a.image),
            b=conversion.to_image(b.image),
            aligned_a=a.aligned,
            aligned_b=b.aligned,
            box_a=conversion.to_box(a.box),
            box_b=conversion.to_box(b.box),
            plugins=plugins,
            false_match_rate=rate,
            recognizer=recognizer,
        )
        return conversion.from_verification(self._call(self._recognition.Verify, request))

    def _calibration(self, recognizer: str | None) -> CalibrationInfo:
        request = recognition.GetCalibrationRequest(recognizer=recognizer)
        return conversion.from_calibration(self._call(self._recognition.GetCalibration, request))

    def _create_collection(self, name: str, recognizer: str | None, exist_ok: bool) -> Collection:
        request = gallery.CreateCollectionRequest(name=name, recognizer=recognizer, exist_ok=exist_ok)
        return conversion.from_collection(self._call(self._gallery.CreateCollection, request).collection)

    def _delete_collection(self, name: str) -> None:
        self._call(self._gallery.DeleteCollection, gallery.DeleteCollectionRequest(name=name))

    def _enroll(
        self, collection: str, person: str, portrait: Portrait, replace: bool, plugins: tuple[str, ...]
    ) -> str:
        request = gallery.EnrollRequest(
            collection=collection,
            person=person,
            image=conversion.to_image(portrait.image),
            aligned=portrait.aligned,
            box=conversion.to_box(portrait.box),
            plugins=plugins,
            replace=replace,
        )
        return str(self._call(self._gallery.Enroll, request).face_id)

    def _people(self, collection: str) -> list[Person]:
        pages = self._pages(self._gallery.ListPeople, gallery.ListPeopleRequest(collection=collection))
        return [conversion.from_person(person) for page in pages for person in page.people]

    def _faces(self, collection: str, person: str) -> list[EnrolledFace]:
        pages = self._pages(
            self._gallery.ListFaces, gallery.ListFacesRequest(collection=collection, person=person)
        )
        return [conversion.from_enrolled(face) for page in pages for face in page.faces]

    def _set_labels(
        self, collection: str, person: str, labels: Mapping[str, str | None], merge: bool
    ) -> None:
        request = gallery.SetLabelsRequest(
            collection=collection,
            person=person,
            labels={name: text for name, text in labels.items() if text is not None},
            merge=merge,
            remove=[name for name, text in labels.items() if text is None],
        )
        self._call(self._gallery.SetLabels, request)

    def _forget(self, collection: str, person: str, face: str | None) -> None:
        self._call(
            self._gallery.Forget, gallery.ForgetRequest(collection=collection, person=person, face_id=face)
        )

    def _rename(self, collection: str, person: str, new_name: str, merge: bool) -> None:
        request = gallery.RenameRequest(collection=collection, person=person, new_name=new_name, merge=merge)
        self._call(self._gallery.Rename, request)

    def _move_face(self, collection: str, face: str, person: str) -> None:
        request = gallery.MoveFaceRequest(collection=collection, face_id=face, person=person)
        self._call(self._gallery.MoveFace, request)

    def _face_image(self, collection: str, face: str) -> bytes:
        request = gallery.GetFaceImageRequest(collection=collection, face_id=face)
        return bytes(self._call(self._gallery.GetFaceImage, request).image)

    def _audit(self, collection: str, faces: tuple[str, ...]) -> list[Finding]:
        pages = self._pages(self._gallery.Audit, gallery.AuditRequest(collection=collection, face_ids=faces))
        return [conversion.from_finding(finding) for page in pages for finding in page.findings]

    @property
    def _history(self) -> RemoteHistory:
        return RemoteHistory(self._visits, self._call, self._pages, self._subscribe)

    def _subscribe(
        self, method: Callable[..., Any], request: object
    ) -> tuple[Iterator[Any], Callable[[], None]]:
        """A stream's responses, and a function that ends them without an error."""
        cancelled = threading.Event()
        with self._translated():
            call = method(request, metadata=self._metadata)

        def responses() -> Iterator[Any]:
            try:
                with self._translated():
                    yield from call
            except FacewireError:
                if not cancelled.is_set():
                    raise

        def cancel() -> None:
            cancelled.set()
            call.cancel()

        return responses(), cancel

    def _pages(self, method: Callable[..., Any], request: Any) -> Iterator[Any]:
        request.page_size = settings.MAX_PAGE_SIZE
        while True:
            yield (page := self._call(method, request))
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def _call(self, method: Callable[..., Any], request: Any, size: int | None = None) -> Any:
        """A server reads at once a request whose size it is told. Give `size` to save a copy of a picture."""
        announced = settings.REQUEST_BYTES_KEY, str(size or request.ByteSize())
        with self._translated():
            return method(request, timeout=self._timeout, metadata=(*self._metadata, announced))

    @contextmanager
    def _translated(self) -> Iterator[None]:
        if self._closed:
            raise FacewireError(Reason.UNAVAILABLE, "The client is closed.")
        try:
            yield
        except grpc.RpcError as error:
            raise status.from_call(error, self._address) from None


def _authorities(path: str | os.PathLike[str]) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise checks.invalid(f"The file of certificate authorities cannot be read: {error}") from error
