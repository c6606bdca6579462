"""Errors on the wire: a gRPC status code, with the reason in a `google.rpc.ErrorInfo`."""

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode
from grpc_status import rpc_status

from facewire.errors import FacewireError, Reason
from facewire.rpc import conversion
from facewire.rpc.codes import CODES

DOMAIN = "facewire"

# For failures of gRPC's own, which carry no reason.
_TRANSPORT = {
    StatusCode.UNAVAILABLE: Reason.UNAVAILABLE,
    StatusCode.CANCELLED: Reason.UNAVAILABLE,
    StatusCode.DEADLINE_EXCEEDED: Reason.DEADLINE_EXCEEDED,
    StatusCode.UNIMPLEMENTED: Reason.UNSUPPORTED,
    StatusCode.RESOURCE_EXHAUSTED: Reason.TOO_LARGE,
}


def to_status(error: FacewireError) -> grpc.Status:
    # The message is sent three times in the trailers, which most clients limit to 8 KiB.
    message = error.message.encode()[:1000].decode(errors="ignore")
    status = status_pb2.Status(code=StatusCode[CODES[error.reason]].value[0], message=message)
    status.details.add().Pack(
        error_details_pb2.ErrorInfo(reason=error.reason, domain=DOMAIN, metadata=error.metadata)
    )
    return rpc_status.to_status(status)


def from_call(call: grpc.RpcError, address: str) -> FacewireError:
    status, info = rpc_status.from_call(call), error_details_pb2.ErrorInfo()  # type: ignore[arg-type]
    if status and any(detail.Unpack(info) for detail in status.details):
        return conversion.from_error(info.reason, status.message, dict(info.metadata))
    reason = _TRANSPORT.get(call.code(), Reason.INTERNAL)
    return FacewireError(reason, f"The call to {address} failed: {call.details()}")
