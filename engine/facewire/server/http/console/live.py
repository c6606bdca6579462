"""One of the server's cameras over a WebSocket. A viewer asks for each frame, so a slow one only skips."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from facewire.engine import Engine
from facewire.errors import FacewireError, Reason
from facewire.server.calls import on_worker
from facewire.server.http.console import pictures
from facewire.server.http.websockets import Channel
from facewire.server.site import Site
from facewire.server.viewfinder import Viewfinder
from facewire.types import Face

_FRAME_SECONDS = 1 / 20
_WAIT_SECONDS = 1


@dataclass(frozen=True)
class View:
    """It has no `picture` if the camera has sent none for a second."""

    state: str
    cause: str | None
    picture: pictures.Preview | None = None
    faces: Sequence[Face] = ()


def camera(name: str) -> None:
    """Each message, whatever it says, is answered with a `View`."""


async def show(site: Site, engine: Engine, channel: Channel, given: dict[str, Any]) -> None:
    finder = next((view for view in site.views if view.name == given["name"]), None)
    if finder is None:
        raise FacewireError(Reason.NOT_FOUND, "The server has no camera of that name.")
    asked = asyncio.Event()

    async def listen() -> None:
        while True:
            await channel.receive()
            asked.set()

    listening = asyncio.create_task(listen())
    try:
        while True:
            channel.stream.check_wanted()
            try:
                await asyncio.wait_for(asked.wait(), _WAIT_SECONDS)
            except TimeoutError:
                continue
            asked.clear()
            due = time.monotonic() + _FRAME_SECONDS
            await channel.send(await _next_view(engine, finder))
            await asyncio.sleep(due - time.monotonic())
    finally:
        listening.cancel()


async def _next_view(engine: Engine, finder: Viewfinder) -> View:
    try:
        frame, faces = await asyncio.wait_for(asyncio.wrap_future(finder.next_shot()), _WAIT_SECONDS)
    except TimeoutError:
        return View(finder.state, finder.cause)
    return View("watching", None, await on_worker(engine, lambda: pictures.preview(frame.image)), faces)
