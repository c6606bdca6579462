"""Ending the work for a caller who has gone. ASGI tells only those who ask."""

import asyncio
from collections.abc import Awaitable
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.websockets import WebSocketDisconnect

ERRORS = (ClientDisconnect, WebSocketDisconnect)


async def unless[T](gone: Awaitable[object], work: Awaitable[T]) -> T:
    """`work` is cancelled if `gone` comes first."""
    working = asyncio.ensure_future(work)
    both: list[asyncio.Future[Any]] = [working, asyncio.ensure_future(gone)]
    try:
        done, _ = await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in both:
            task.cancel()
    if working not in done:
        raise ClientDisconnect
    try:
        return working.result()
    finally:
        del working, both, done  # An error's traceback must not lead back to it, and so keep the request.
