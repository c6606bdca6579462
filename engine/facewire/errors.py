"""The one exception that facewire raises, and the stable reasons that it carries."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import partial
from typing import Any

log = logging.getLogger("facewire")


class Reason(StrEnum):
    """Why a call failed. Programs branch on these; messages are for people and may change."""

    BAD_IMAGE = "BAD_IMAGE"
    TOO_LARGE = "TOO_LARGE"
    NO_FACE = "NO_FACE"
    SEVERAL_FACES = "SEVERAL_FACES"
    LOW_QUALITY = "LOW_QUALITY"
    NOT_LIVE = "NOT_LIVE"
    INVALID_ARGUMENT = "INVALID_ARGUMENT"
    NOT_FOUND = "NOT_FOUND"
    ALREADY_EXISTS = "ALREADY_EXISTS"
    NOT_CALIBRATED = "NOT_CALIBRATED"
    TOO_FEW_FACES = "TOO_FEW_FACES"
    COLLECTION_FULL = "COLLECTION_FULL"
    UNSUPPORTED = "UNSUPPORTED"
    BAD_MODEL = "BAD_MODEL"
    MODEL_UNAVAILABLE = "MODEL_UNAVAILABLE"
    STORE_FAILED = "STORE_FAILED"
    PLUGIN_FAILED = "PLUGIN_FAILED"
    UNAUTHENTICATED = "UNAUTHENTICATED"
    PERMISSION_DENIED = "PERMISSION_DENIED"
    RESOURCE_EXHAUSTED = "RESOURCE_EXHAUSTED"
    UNAVAILABLE = "UNAVAILABLE"
    DEADLINE_EXCEEDED = "DEADLINE_EXCEEDED"
    INTERNAL = "INTERNAL"


PICTURE_REASONS = (
    Reason.BAD_IMAGE,
    Reason.TOO_LARGE,
    Reason.NO_FACE,
    Reason.SEVERAL_FACES,
    Reason.LOW_QUALITY,
    Reason.NOT_LIVE,
)
"""Those that are about one picture, so that the next may well succeed."""


class FacewireError(Exception):
    """A failure with a stable `reason`, a `message` for people, and its variable parts in `metadata`."""

    def __init__(self, reason: Reason, message: str, /, **metadata: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.metadata = metadata

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(FacewireError, **self.metadata), (self.reason, self.message)

    def __repr__(self) -> str:
        return f"FacewireError({self.reason}: {self.message})"


def public(error: BaseException) -> FacewireError:
    """What a caller may be told of `error`. The details of an unexpected one stay in the log."""
    if isinstance(error, FacewireError):
        return error
    log.error("Unexpected error", exc_info=error)
    return FacewireError(Reason.INTERNAL, "An unexpected error occurred; the engine's log has the details.")


@contextmanager
def about_picture(which: str) -> Iterator[None]:
    """Make errors raised inside say which of a call's pictures caused them."""
    try:
        yield
    except FacewireError as error:
        message = f"Picture {which}: {error.message}"
        raise FacewireError(error.reason, message, **error.metadata, picture=which) from error
