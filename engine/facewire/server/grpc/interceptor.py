"""Maps each gRPC call onto an operation, and so onto the server's keys, limits, logs and metrics."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from facewire import settings
from facewire.common import checks
from facewire.errors import FacewireError, public
from facewire.rpc import status
from facewire.server import access, operations
from facewire.server.calls import Outcome
from facewire.server.grpc.service import StreamContext
from facewire.server.lifecycle import Server
from facewire.server.operations import Key, Operation
from facewire.server.unread import Unread

type _Method = Callable[[Any, Any], Awaitable[Any]]

_OURS = "/facewire."
_HEALTH = "/grpc.health.v1.Health"
# gRPC's standard services, which are not part of the API.
_STANDARD = {
    _HEALTH: Key.NONE,
    "/grpc.reflection.v1.ServerReflection": Key.RECOGNITION,
    "/grpc.reflection.v1alpha.ServerReflection": Key.RECOGNITION,
}


class Interceptor(grpc.aio.ServerInterceptor):
    """Every request is taken as a stream, because gRPC reads a unary one whole before it can be refused."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._unread_checks = Unread(settings.MAX_CALLS, server.config.limits.request_seconds)

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        details: grpc.HandlerCallDetails,
    ) -> Any:
        handler = await continuation(details)
        operation = _operation(details.method, handler is not None)
        metadata = dict(details.invocation_metadata or ())
        key = self._server.access.key(str(metadata.get("authorization", "")))
        recorded = partial(self._recorded, operation, key)
        if refusal := access.refusal(operation, key):
            return grpc.stream_stream_rpc_method_handler(recorded(partial(_refuse, refusal)))
        if handler is not None and details.method.startswith(_HEALTH):
            check = partial(self._health_check, handler)
            return grpc.stream_stream_rpc_method_handler(check, None, handler.response_serializer)
        if handler is None or not details.method.startswith(_OURS):
            return handler
        if handler.request_streaming:
            return handler._replace(stream_stream=recorded(partial(self._stream, handler, key)))
        if handler.response_streaming:
            call = recorded(partial(self._subscription, handler, key))
            return grpc.stream_stream_rpc_method_handler(
                call, response_serializer=handler.response_serializer
            )
        size = _announced(str(metadata.get(settings.REQUEST_BYTES_KEY, "")))
        call = recorded(partial(self._unary, operation, handler, key, size))
        return grpc.stream_unary_rpc_method_handler(call, response_serializer=handler.response_serializer)

    async def _unary(
        self, operation: Operation, handler: Any, key: Key, size: int | None, _: object, context: Any
    ) -> Any:
        return await self._server.calls.unary(
            operation,
            context.read,
            handler.request_deserializer,
            lambda request: handler.unary_unary(request, key),
            size,
        )

    async def _health_check(self, handler: Any, _: object, context: Any) -> None:
        """Anyone may make one, and no load may fail it, so these have a limit of their own."""
        try:
            if not isinstance(data := await self._unread_checks.read(context.read, 0), bytes):
                raise checks.invalid("The call sent no request.")
            request = handler.request_deserializer(data)
        except (FacewireError, DecodeError) as error:
            await context.abort_with_status(_failure(error, Key.NONE, Outcome()))
        if response := await (handler.unary_unary or handler.unary_stream)(request, context):
            await context.write(response)

    async def _stream(self, handler: Any, key: Key, requests: object, context: Any) -> None:
        with self._server.load.stream() as stream:
            await handler.stream_stream(requests, StreamContext(stream, context.write, key))

    async def _subscription(self, handler: Any, key: Key, _: object, context: Any) -> None:
        with self._server.load.stream() as stream:
            if not isinstance(data := await stream.first_message(context.read()), bytes):
                raise checks.invalid("The call sent no request.")
            request = handler.request_deserializer(data)
            await handler.unary_stream(request, StreamContext(stream, context.write, key))

    def _recorded(self, operation: Operation, key: Key, method: _Method) -> _Method:
        async def call(requests: object, context: Any) -> Any:
            with self._server.calls.recorded(operation, context.peer) as outcome:
                try:
                    response = await method(requests, context)
                    outcome.succeeded()
                    return response
                except grpc.aio.BaseError:  # The caller has gone.
                    raise
                except Exception as error:
                    failure = _failure(error, key, outcome)
            # Out here, so that the error's traceback has let go of the request.
            return await context.abort_with_status(failure)

        return call


def _announced(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 20 else None


def _operation(method: str, implemented: bool) -> Operation:
    """A name that a caller made up is not kept, since it would become a metric's label."""
    service, _, name = method.rpartition("/")
    name = name if implemented else "unknown"
    return (
        Operation(name, _STANDARD[service], writes=False) if service in _STANDARD else operations.named(name)
    )


def _failure(error: Exception, key: Key, outcome: Outcome) -> grpc.Status:
    reported = (
        checks.invalid("The request cannot be parsed.") if type(error) is DecodeError else public(error)
    )
    outcome.failed(reported.reason)
    return status.to_status(access.withheld(reported, key))


async def _refuse(refusal: FacewireError, *_: object) -> None:
    raise refusal
