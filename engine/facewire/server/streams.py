"""One open stream: frames from a transport into a `Session`, and its results back."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import closing
from typing import Any

from facewire.errors import FacewireError, Reason, public
from facewire.server import metrics
from facewire.settings import CONFIG_SECONDS
from facewire.streaming.session import Session
from facewire.types import FrameResult, Payload

type Receive = Callable[[], Awaitable[tuple[Payload, float | None] | None]]
"""Gives the next frame and its timestamp, or None after the last."""


class Stream:
    """`share` gives the bytes of frames that it may hold now. The server can `dismiss` it at any time."""

    def __init__(self, share: Callable[[], int]) -> None:
        self.live = False
        self._silent_from = math.inf
        self._budget = _ByteBudget(share)
        self._dismissal: asyncio.Future[FacewireError] = asyncio.get_running_loop().create_future()

    @property
    def dismissed(self) -> bool:
        return self._dismissal.done()

    @property
    def silent(self) -> bool:
        """Whether it owes its config, or has long owed its first frame."""
        return time.monotonic() >= self._silent_from

    def check_wanted(self) -> None:
        if self.dismissed:
            raise self._dismissal.result()

    def dismiss(self, why: str) -> None:
        self.end(FacewireError(Reason.UNAVAILABLE, f"{why} Open the stream again."))

    def end(self, error: FacewireError) -> None:
        if not self.dismissed:
            self._dismissal.set_result(error)

    async def first_message[T](self, message: Awaitable[T]) -> T:
        """A caller that sends no config gives up its place. Later silence is fine: a camera may be idle."""
        task, self._silent_from = asyncio.ensure_future(message), 0
        either: list[asyncio.Future[Any]] = [task, self._dismissal]
        try:
            done, _ = await asyncio.wait(either, timeout=CONFIG_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        finally:
            task.cancel()
            self._silent_from = math.inf
        self.check_wanted()
        if not done:
            why = f"A stream must send its config within {CONFIG_SECONDS} seconds."
            raise FacewireError(Reason.DEADLINE_EXCEEDED, why)
        return task.result()

    async def run(
        self, session: Session, receive: Receive, send: Callable[[FrameResult], Awaitable[None]]
    ) -> None:
        """Send a result for each frame until the stream ends, and then close `session`."""
        with closing(session):
            feeding = asyncio.create_task(self._feed(session, receive))
            self._dismissal.add_done_callback(
                lambda why: None if feeding.done() else session.end(why.result())
            )
            try:
                while result := await _wait(session.get()):
                    if not result.final:
                        self._budget.release(result.dropped + 1)
                        metrics.count_frame(result)
                    await send(result)
            finally:
                feeding.cancel()

    async def _feed(self, session: Session, receive: Receive) -> None:
        self._silent_from = time.monotonic() + CONFIG_SECONDS
        try:
            while frame := await receive():
                self._silent_from = math.inf
                self._budget.charge(frame[0], session.capacity)
                wanted = session.put(*frame)
                del frame  # An idle stream must not keep its last frame.
                if not await _wait(wanted):
                    return
                await self._budget.room()
        except Exception as error:
            session.end(public(error))
        else:
            session.end()


class _ByteBudget:
    """The memory that a stream's unanswered frames take. A `Session` bounds only their number."""

    def __init__(self, share: Callable[[], int]) -> None:
        self._share = share
        self._unanswered = 0
        self._sizes: deque[int] = deque()
        self._released = asyncio.Event()

    def charge(self, image: Payload, capacity: int) -> None:
        """Only `capacity` frames are ever in memory, since a live stream drops the rest."""
        self._unanswered += 1
        self._sizes.append(len(image if isinstance(image, bytes) else image.data))
        if len(self._sizes) > capacity:
            self._sizes.popleft()

    def release(self, frames: int) -> None:
        self._unanswered -= frames
        while len(self._sizes) > self._unanswered:
            self._sizes.popleft()
        self._released.set()

    async def room(self) -> None:
        """Wait until the unanswered frames take no more than this stream's share."""
        while sum(self._sizes) > self._share():
            self._released.clear()
            await self._released.wait()


async def _wait[T](future: Future[T]) -> T:
    return future.result() if future.done() else await asyncio.wrap_future(future)
