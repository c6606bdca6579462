"""What a frame costs the engine itself when Triton runs the networks. That sets how many cores feed a GPU."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median

from facewire import testing
from facewire.bench.comparison import Ours, server_arguments
from facewire.bench.workloads import Workload
from facewire.client import Client
from facewire.errors import FacewireError, Reason


def run(
    workloads: list[Workload], triton: str, models: Path | None, rounds: int, seconds: float
) -> Iterator[list[dict[str, object]]]:
    """A row for each workload."""
    cpu_seconds(os.getpid())  # Fail before the server starts.
    with testing.server(*server_arguments(models, triton)) as server, Client(server.address) as client:
        side = Ours(client)
        for work in workloads:
            rate, frames, faces = side.throughput(work, 1)
            passes = max(math.ceil(seconds * rate / frames), 1)
            before = cpu_seconds(server.process.pid)
            rate = median(side.throughput(work, passes).rate for _ in range(rounds))
            cost = (cpu_seconds(server.process.pid) - before) / (rounds * passes * frames)
            yield [
                {
                    "clip" if work.video else "pictures": work.name,
                    "faces": faces,
                    "frames_a_second": round(rate, 1),
                    "engine_cpu_ms": round(1000 * cost, 2),
                    "most_frames_a_core": round(1 / cost) if cost else None,
                }
            ]


def cpu_seconds(pid: int) -> float:
    """Of all the process's threads, in user and in system mode."""
    if sys.platform == "linux":
        with suppress(FileNotFoundError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    raise FacewireError(Reason.UNSUPPORTED, "`bench --triton` needs Linux's /proc.")
