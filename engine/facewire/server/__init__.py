"""The gRPC server: start, health, reflection and a clean stop."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Callable

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from facewire import wire
from facewire.engine import Engine
from facewire.errors import FacewireError, Reason
from facewire.server.access import Access
from facewire.server.gallery import GalleryService
from facewire.server.interceptor import Guard
from facewire.server.recognition import RecognitionService
from facewire.v1 import gallery_pb2_grpc, recognition_pb2_grpc

SERVICES = ("facewire.v1.RecognitionService", "facewire.v1.GalleryService")
_GRACE = 5  # Seconds for calls in flight to finish.


async def serve(engine: Engine, access: Access, on_ready: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM. `on_ready` is given the address, with the port that was bound."""
    options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", wire.MAX_MESSAGE_BYTES)]
    server = grpc.aio.server(interceptors=[Guard(access.api_key)], options=options)
    checker = health.aio.HealthServicer()
    recognition_pb2_grpc.add_RecognitionServiceServicer_to_server(RecognitionService(engine), server)
    gallery_pb2_grpc.add_GalleryServiceServicer_to_server(GalleryService(engine), server)
    health_pb2_grpc.add_HealthServicer_to_server(checker, server)
    reflection.enable_server_reflection((*SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME), server)
    for service in SERVICES:
        await checker.set(service, health_pb2.HealthCheckResponse.SERVING)

    try:
        if access.tls:
            port = server.add_secure_port(access.listen, grpc.ssl_server_credentials([access.tls]))
        else:
            port = server.add_insecure_port(access.listen)
    except RuntimeError as error:
        causes = "the port is in use or the address is not this machine's"
        causes += ", or the TLS certificate and key do not go together" if access.tls else ""
        raise FacewireError(Reason.UNAVAILABLE, f"Cannot listen on {access.listen}: {causes}.") from error

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await server.start()
    on_ready(f"{access.host}:{port}")
    await stop.wait()
    await checker.enter_graceful_shutdown()
    await server.stop(_GRACE)
