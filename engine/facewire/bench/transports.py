"""HTTP against gRPC. They take turns at the same pictures on one server, as single calls and as a stream."""

import json
import math
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from websockets.sync.client import connect

from facewire import settings, testing
from facewire.bench.comparison import server_arguments
from facewire.bench.cpu_cost import cpu_seconds
from facewire.client import Client
from facewire.errors import FacewireError, Reason

type _Side = Callable[[list[bytes]], int]
"""Has the pictures analyzed and embedded, and counts their faces."""


class _Turn(NamedTuple):
    rate: float
    cpu: float
    """The server's seconds for one picture."""


def run(
    pictures: list[bytes], triton: str | None, models: Path | None, rounds: int, seconds: float
) -> list[dict[str, object]]:
    """A row for each transport and kind of call. Its `ratio` is to gRPC's of the same kind."""
    arguments = server_arguments(models, triton)
    with testing.server(*arguments, http=True) as server, Client(server.address) as client:
        address, pid = str(server.url).removeprefix("http://"), server.process.pid
        sides: dict[tuple[str, str], _Side] = {
            ("single", "gRPC"): partial(_at_once, partial(_grpc_calls, client)),
            ("single", "HTTP"): partial(_at_once, partial(_http_calls, address)),
            ("stream", "gRPC"): partial(_grpc_stream, client),
            ("stream", "WebSocket"): partial(_websocket, address),
        }
        faces = {name: side(pictures) for name, side in sides.items()}
        rate = _turn(sides["stream", "gRPC"], pictures, pid).rate
        work = pictures * max(math.ceil(seconds * rate / len(pictures)), 1)
        turns = [{name: _turn(side, work, pid) for name, side in sides.items()} for _ in range(rounds)]
    return [
        {
            "calls": name[0],
            "transport": name[1],
            "faces": faces[name],
            "photos_a_second": round(median(turn[name].rate for turn in turns), 1),
            "ratio": round(median(turn[name].rate / turn[name[0], "gRPC"].rate for turn in turns), 2),
            "server_cpu_ms": round(1000 * sum(turn[name].cpu for turn in turns) / rounds, 2) or None,
        }
        for name in sides
    ]


def _turn(side: _Side, pictures: list[bytes], pid: int) -> _Turn:
    used = partial(cpu_seconds, pid) if sys.platform == "linux" else float
    cpu, start = used(), time.perf_counter()
    side(pictures)
    return _Turn(len(pictures) / (time.perf_counter() - start), (used() - cpu) / len(pictures))


def _at_once(caller: _Side, pictures: list[bytes]) -> int:
    """As many calls in flight as a stream has frames."""
    count = min(4 * settings.cores(), settings.MAX_CALLS)
    with ThreadPoolExecutor(count) as callers:
        return sum(callers.map(caller, [pictures[i::count] for i in range(count)]))


def _grpc_calls(client: Client, pictures: list[bytes]) -> int:
    return sum(len(client.analyze(data, embeddings=True)) for data in pictures)


def _grpc_stream(client: Client, pictures: list[bytes]) -> int:
    return sum(len(result.faces) for result in client.stream(pictures, embeddings=True))


def _http_calls(address: str, pictures: list[bytes]) -> int:
    faces = 0
    with closing(HTTPConnection(address)) as connection:
        for data in pictures:
            connection.request("POST", "/v1/analyze?embeddings=true", data)
            faces += _faces(json.load(connection.getresponse()))
    return faces


def _websocket(address: str, pictures: list[bytes]) -> int:
    def send() -> None:
        for data in pictures:
            socket.send(data)
        socket.send('{"end": true}')

    with (
        ThreadPoolExecutor(1) as sender,
        connect(f"ws://{address}/v1/stream?embeddings=true", proxy=None) as socket,
    ):
        sender.submit(send)
        return sum(_faces(json.loads(message)) for message in socket)


def _faces(reply: dict[str, Any]) -> int:
    if error := reply.get("error"):
        raise FacewireError(Reason(error["reason"]), error["message"])
    return len(reply["faces"])
