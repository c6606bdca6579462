"""The two sides take turns at the same pictures, so that the machine's moods touch both alike."""

from __future__ import annotations

import math
import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from facewire import settings, testing
from facewire.bench import peer
from facewire.client import Client
from facewire.models import graphs, sources

_LATENCY_CALLS = 40


class _Ours:
    name = "facewire"

    def __init__(self, client: Client) -> None:
        self._client = client

    def throughput(self, pictures: list[bytes], passes: int) -> tuple[float, int]:
        """Photos a second, and the faces in one pass."""
        start, faces = time.perf_counter(), 0
        for result in self._client.stream(pictures * passes, embeddings=True):
            if result.error:
                raise result.error
            faces += len(result.faces)
        return len(pictures) * passes / (time.perf_counter() - start), faces // passes

    def latency(self, pictures: list[bytes]) -> float:
        times = []
        for data in pictures:
            start = time.perf_counter()
            self._client.analyze(data, embeddings=True)
            times.append(time.perf_counter() - start)
        return median(times)


class _OpenCV:
    name = "OpenCV"

    def __init__(self, processes: list[ProcessPoolExecutor], folder: Path) -> None:
        self._processes = processes
        self._folder = folder

    def throughput(self, pictures: list[bytes], passes: int) -> tuple[float, int]:
        """Each process times itself, so none is charged for getting its pictures."""
        passes = math.ceil(passes / len(self._processes))
        jobs = [process.submit(peer.run, self._folder, pictures, passes, 1) for process in self._processes]
        runs = [job.result() for job in jobs]
        return sum(len(times) / sum(times) for times, _ in runs), runs[0][1] // passes

    def latency(self, pictures: list[bytes]) -> float:
        """With one thread or with all, whichever is quicker."""
        process, threads = self._processes[0], {1, len(self._processes)}
        return min(
            median(process.submit(peer.run, self._folder, pictures, 1, n).result()[0]) for n in threads
        )


def run(
    workloads: dict[str, list[bytes]], models: Path | None, rounds: int, seconds: float
) -> Iterator[list[dict[str, object]]]:
    """For each workload, a row for facewire and one for OpenCV."""
    found = sources.locate(models)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / peer.DETECTOR).write_bytes(graphs.expanded(found.detector.path))
        (folder / peer.EMBEDDER).write_bytes(graphs.expanded(found.embedder.path))
        spawn = multiprocessing.get_context("spawn")
        processes = [stack.enter_context(ProcessPoolExecutor(1, spawn)) for _ in range(settings.cores())]
        server = stack.enter_context(testing.server("--models", found.detector.path.parent))
        sides = _Ours(stack.enter_context(Client(server.address))), _OpenCV(processes, folder)
        for name, pictures in workloads.items():
            yield [{"pictures": name, **row} for row in _race(sides, pictures, rounds, seconds)]


def _race(
    sides: tuple[_Ours, _OpenCV], pictures: list[bytes], rounds: int, seconds: float
) -> Iterator[dict[str, object]]:
    warm = {side: side.throughput(pictures, 1) for side in sides}
    passes = {side: max(math.ceil(seconds * warm[side][0] / len(pictures)), 1) for side in sides}
    turns = [{side: side.throughput(pictures, passes[side])[0] for side in sides} for _ in range(rounds)]
    for side in sides:
        yield {
            "engine": side.name,
            "faces": warm[side][1],
            "photos_a_second": round(median(turn[side] for turn in turns), 1),
            "ratio": round(median(turn[side] / turn[sides[1]] for turn in turns), 2),
            "one_call_ms": round(1000 * side.latency(pictures[:_LATENCY_CALLS]), 1),
        }
