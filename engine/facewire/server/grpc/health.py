"""The standard gRPC health service."""

import asyncio
from collections.abc import Sequence
from typing import Any

import grpc
from grpc_health.v1 import health
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

LIVENESS = "liveness"
_STATUS = {True: HealthCheckResponse.SERVING, False: HealthCheckResponse.NOT_SERVING}


class HealthService(health.aio.HealthServicer):
    """`services` and "" follow the server's readiness, and `liveness` its liveness."""

    def __init__(self, services: Sequence[str]) -> None:
        super().__init__()
        self._services = ("", *services)
        self._closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def set_alive(self, alive: bool) -> None:
        await self.set(LIVENESS, _STATUS[alive])

    async def set_ready(self, ready: bool) -> None:
        for service in self._services:
            await self.set(service, _STATUS[ready])

    def close(self) -> None:
        """End the watches, which would otherwise hold up the server's stop."""
        if not self._closed.done():
            self._closed.set_result(None)

    async def Watch(self, request: HealthCheckRequest, context: Any) -> None:
        watching = asyncio.create_task(super().Watch(request, context))
        try:
            await asyncio.wait([watching, self._closed], return_when=asyncio.FIRST_COMPLETED)
        finally:
            watching.cancel()
        await context.abort(grpc.StatusCode.UNAVAILABLE, "The server is stopping.")
