"""A real server of one's own."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from facewire.errors import FacewireError, Reason


@dataclass(frozen=True)
class Server:
    """`url` is that of its HTTP API, if it was asked for one."""

    address: str
    process: subprocess.Popen[str]
    url: str | None = None


@contextmanager
def server(
    *arguments: str | Path, http: bool = False, env: Mapping[str, str] | None = None, log: Path | None = None
) -> Iterator[Server]:
    """Run `facewire serve` on a free loopback port, with a store that is then thrown away.

    `arguments` are added to the command, and `env` to its environment. With `http`, it serves HTTP on
    another such port. It does not inherit this process's key, TLS settings or ports. It logs to the file
    `log`, or else only warnings, to standard error.
    """
    guards = ("FACEWIRE_API_KEY", "FACEWIRE_RECOGNITION_KEY", "FACEWIRE_TLS_CERT", "FACEWIRE_TLS_KEY")
    ports = ("FACEWIRE_METRICS", "FACEWIRE_HTTP")
    inherited = {name: value for name, value in os.environ.items() if name not in (*guards, *ports)}
    with tempfile.TemporaryDirectory() as folder, log.open("w") if log else nullcontext() as errors:
        command = [
            "-m",
            "facewire",
            "serve",
            "--listen",
            "127.0.0.1:0",
            "--store",
            Path(folder, "gallery.db"),
            *(["--http", "127.0.0.1:0"] if http else []),
        ]
        with subprocess.Popen(
            [sys.executable, *map(str, (*command, *arguments))],
            env={"FACEWIRE_LOG_LEVEL": "info" if log else "warning", **inherited, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            errors="replace",
        ) as process:
            try:
                lines = iter(process.stdout or ())
                announced = (line.split()[-1] for line in lines if line.startswith("Listening on "))
                address, url = next(announced, None), next(announced, None) if http else None
                if address is None:
                    why = log.read_text() if log else "its message is above."
                    raise FacewireError(Reason.UNAVAILABLE, f"The server did not start; {why}")
                # What a plugin prints must be read, or the pipe fills and the server stalls.
                threading.Thread(target=_pass_on, args=(lines,), daemon=True).start()
                yield Server(address, process, url)
            finally:
                process.terminate()


def _pass_on(lines: Iterator[str]) -> None:
    with suppress(ValueError):  # The pipe is closed when the server stops.
        sys.stderr.writelines(lines)
