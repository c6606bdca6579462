"""The two sides take turns at the same pictures, so that the machine's noise touches both alike."""

import math
import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import NamedTuple

from facewire import settings, testing
from facewire.bench import peer
from facewire.bench.clips import CAMERA_RATE
from facewire.bench.workloads import Workload
from facewire.client import Client
from facewire.models import rewriting, sources
from facewire.types import RawImage

_LATENCY_CALLS = 40


class Turn(NamedTuple):
    """Frames a second; then the frames and the faces in one pass."""

    rate: float
    frames: int
    faces: int


def _decoded(file: Path, passes: int) -> Iterator[RawImage]:
    """As `facewire watch` reads a file."""
    from facewire.cameras import sources, video_decoding

    (source,) = sources.parse([str(file.absolute())])
    return (frame.image for _ in range(passes) for frame in video_decoding.frames(source, 1, lambda: None))


class Ours:
    name = "facewire"

    def __init__(self, client: Client) -> None:
        self._client = client

    def throughput(self, work: Workload, passes: int) -> Turn:
        start, frames, faces = time.perf_counter(), 0, 0
        pictures = _decoded(work.file, passes) if work.file else work.pictures * passes
        for result in self._client.stream(pictures, embeddings=True, video=work.video):
            if result.error:
                raise result.error
            frames, faces = frames + 1, faces + len(result.faces)
        return Turn(frames / (time.perf_counter() - start), frames // passes, faces // passes)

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

    def throughput(self, work: Workload, passes: int) -> Turn:
        """Each process times itself, so none is charged for getting its pictures.

        They share out a clip's frames. Photos differ in cost, and a file cannot be split, so there each
        process takes everything.
        """
        shared = work.video and not work.file
        count = min(len(self._processes), len(work.pictures)) if shared else len(self._processes)
        passes = passes if shared else math.ceil(passes / count)
        shares = [work.pictures[i::count] if shared else work.file or work.pictures for i in range(count)]
        jobs = [
            p.submit(peer.run, self._folder, s, passes, 1)
            for p, s in zip(self._processes, shares, strict=False)
        ]
        runs = [job.result() for job in jobs]
        whole = runs if shared else runs[:1]
        frames, faces = sum(len(times) for times, _ in whole), sum(faces for _, faces in whole)
        return Turn(sum(len(times) / sum(times) for times, _ in runs), frames // passes, faces // passes)

    def latency(self, pictures: list[bytes]) -> float:
        """With one thread or with all, whichever is quicker."""
        process, threads = self._processes[0], {1, len(self._processes)}
        return min(
            median(process.submit(peer.run, self._folder, pictures, 1, n).result()[0]) for n in threads
        )


def server_arguments(models: Path | None, triton: str | None = None) -> list[str]:
    return [*(["--models", str(models)] if models else []), *(["--triton", triton] if triton else [])]


def run(
    workloads: list[Workload], models: Path | None, peer_models: Path | None, rounds: int, seconds: float
) -> Iterator[list[dict[str, object]]]:
    """For each workload, a row for facewire and one for OpenCV."""
    theirs = peer_models or sources.named_folder(models)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / peer.DETECTOR).write_bytes(rewriting.expanded(sources.standard(sources.YUNET, theirs)))
        (folder / peer.EMBEDDER).write_bytes(rewriting.expanded(sources.standard(sources.SFACE, theirs)))
        spawn = multiprocessing.get_context("spawn")
        processes = [stack.enter_context(ProcessPoolExecutor(1, spawn)) for _ in range(settings.cores())]
        server = stack.enter_context(testing.server(*server_arguments(models)))
        sides = Ours(stack.enter_context(Client(server.address))), _OpenCV(processes, folder)
        for work in workloads:
            yield list(_compare(sides, work, rounds, seconds))


def _compare(
    sides: tuple[Ours, _OpenCV], work: Workload, rounds: int, seconds: float
) -> Iterator[dict[str, object]]:
    warm = {side: side.throughput(work, 1) for side in sides}
    passes = {side: max(math.ceil(seconds * warm[side].rate / warm[side].frames), 1) for side in sides}
    turns = [{side: side.throughput(work, passes[side]).rate for side in sides} for _ in range(rounds)]
    for side in sides:
        rate = median(turn[side] for turn in turns)
        row: dict[str, object] = {
            "clip" if work.video else "pictures": work.name,
            "engine": side.name,
            "faces": warm[side].faces,
            "frames_a_second" if work.video else "photos_a_second": round(rate, 1),
            "ratio": round(median(turn[side] / turn[sides[1]] for turn in turns), 2),
        }
        if work.video:
            yield row | {"cameras_a_core": round(rate / settings.cores() / CAMERA_RATE, 1)}
        else:
            yield row | {"one_call_ms": round(1000 * side.latency(work.pictures[:_LATENCY_CALLS]), 1)}
