"""What applies to every call: the API key, and errors as statuses."""

from __future__ import annotations

import hmac
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

import grpc

from facewire import status
from facewire.errors import FacewireError, Reason, public


class Guard(grpc.aio.ServerInterceptor):
    def __init__(self, api_key: str | None) -> None:
        self._expected = api_key and f"Bearer {api_key}".encode()

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        details: grpc.HandlerCallDetails,
    ) -> Any:
        if not self._allowed(details):
            # As a stream, so that the caller's pictures are never read.
            return grpc.stream_stream_rpc_method_handler(_refuse)
        handler = await continuation(details)
        if handler is None or not details.method.startswith("/facewire."):
            return handler
        kind = "stream_stream" if handler.request_streaming else "unary_unary"
        return handler._replace(**{kind: _with_statuses(getattr(handler, kind))})

    def _allowed(self, details: grpc.HandlerCallDetails) -> bool:
        if not self._expected or details.method.startswith("/grpc.health.v1.Health/"):
            return True
        given = dict(details.invocation_metadata or ()).get("authorization", "")
        return hmac.compare_digest(str(given).encode(), self._expected)


def _with_statuses(method: Callable[[Any, Any], Awaitable[Any]]) -> Callable[[Any, Any], Awaitable[Any]]:
    async def call(request: Any, context: Any) -> Any:
        try:
            return await method(request, context)
        except grpc.aio.BaseError:  # The caller has gone.
            raise
        except Exception as error:
            await _abort(context, public(error))

    return call


async def _refuse(_: Any, context: Any) -> None:
    await _abort(context, FacewireError(Reason.UNAUTHENTICATED, "The API key is missing or wrong."))


async def _abort(context: Any, error: FacewireError) -> NoReturn:  # type: ignore[misc]
    await context.abort_with_status(status.to_status(error))
