"""The gRPC server: its options, its services and its port."""

from collections.abc import Mapping

import grpc
from grpc_health.v1 import health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from facewire.errors import FacewireError, Reason
from facewire.server.access import Access
from facewire.server.grpc.gallery import GalleryService
from facewire.server.grpc.health import HealthService
from facewire.server.grpc.interceptor import Interceptor
from facewire.server.grpc.recognition import RecognitionService
from facewire.server.grpc.visits import VisitService
from facewire.server.lifecycle import Server
from facewire.server.tls import Certificate
from facewire.v1 import gallery_pb2_grpc, recognition_pb2_grpc, visits_pb2_grpc

SERVICES = ("facewire.v1.RecognitionService", "facewire.v1.GalleryService", "facewire.v1.VisitService")

_OPTIONS = {
    "grpc.so_reuseport": 0,
    # A peer that vanished must give up its streams' places, and a client may ask the same of us.
    "grpc.keepalive_time_ms": 60_000,
    "grpc.keepalive_timeout_ms": 60_000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.min_ping_interval_without_data_ms": 5000,
    # Left to tune itself, gRPC buffers tens of megabytes for each call that has not been admitted or read.
    "grpc.http2.bdp_probe": 0,
    "grpc.http2.lookahead_bytes": 2**20,
    "grpc.http2.max_frame_size": 2**20,
    # Past these, gRPC cancels a flood's calls before they can be told RESOURCE_EXHAUSTED.
    "grpc.server.max_pending_requests": 4000,
    "grpc.server.max_pending_requests_hard_limit": 4000,
}


class GrpcTransport:
    disconnects: tuple[type[Exception], ...] = (grpc.aio.BaseError,)

    def __init__(self, server: Server) -> None:
        options = {**_OPTIONS, "grpc.max_receive_message_length": server.config.limits.message_bytes}
        if age := server.config.max_connection_age:
            # With no limit on the grace: new calls go to a new connection, and open streams stay on the old.
            options["grpc.max_connection_age_ms"] = round(age * 1000)
        self._grpc = grpc.aio.server(interceptors=[Interceptor(server)], options=list(options.items()))
        self._health = HealthService(SERVICES)
        server.health.listeners.append(self._health.set_ready)
        server.health.liveness_listeners.append(self._health.set_alive)
        recognition, gallery = RecognitionService(server.engine), GalleryService(server.engine)
        recognition_pb2_grpc.add_RecognitionServiceServicer_to_server(recognition, self._grpc)
        gallery_pb2_grpc.add_GalleryServiceServicer_to_server(gallery, self._grpc)
        visits_pb2_grpc.add_VisitServiceServicer_to_server(VisitService(server.engine), self._grpc)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._grpc)
        listed = (*SERVICES, "grpc.health.v1.Health", reflection.SERVICE_NAME)
        reflection.enable_server_reflection(listed, self._grpc)
        self.addresses: Mapping[str, str] = {"address": f"{server.access.host}:{self._bind(server.access)}"}

    async def start(self) -> None:
        await self._health.set_alive(True)
        await self._grpc.start()

    async def stop(self, grace: float | None) -> None:
        self._health.close()
        await self._grpc.stop(grace)

    def _bind(self, access: Access) -> int:
        try:
            if access.tls:
                return self._grpc.add_secure_port(access.listen, _credentials(Certificate(*access.tls)))
            return self._grpc.add_insecure_port(access.listen)
        except RuntimeError as error:
            causes = "the port is in use or the address is not this machine's"
            causes += ", or the TLS certificate and key do not go together" if access.tls else ""
            raise FacewireError(Reason.UNAVAILABLE, f"Cannot listen on {access.listen}: {causes}.") from error


def _credentials(certificate: Certificate) -> grpc.ServerCredentials:
    """The files are read again for each new connection. gRPC keeps the last pair that went together."""

    def renewed() -> grpc.ServerCertificateConfiguration | None:
        return grpc.ssl_server_certificate_configuration([certificate.pem]) if certificate.renewed() else None

    first = grpc.ssl_server_certificate_configuration([certificate.pem])
    return grpc.dynamic_ssl_server_credentials(first, renewed)  # type: ignore[arg-type]
