"""Real servers on loopback, for tests with a marker. A missing program fails the test, and never skips it."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

from support import ROOT

PATIENCE = 120
"""Seconds to wait for what must happen, however busy the machine is."""


_DEBIAN = ROOT / ".cache/debian"


def program(name):
    tools = [
        str(root / folder) for root in (ROOT / ".cache/tools", _DEBIAN / "usr") for folder in ("bin", "sbin")
    ]
    path = os.pathsep.join([*tools, os.environ["PATH"]])
    found = shutil.which(name, path=path)
    assert found, f"{name} is not installed; `make test-all` installs it."
    return found


def debian_environment():
    """For a program that the Makefile unpacked, beside the libraries that this machine lacked."""
    return {
        **os.environ,
        "LD_LIBRARY_PATH": ":".join({str(each.parent) for each in _DEBIAN.rglob("lib*.so.*")}),
    }


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def running(command, log, ready, **options):
    """Run `command` in the folder of its `log`, and wait until that holds the text `ready`."""
    with (
        log.open("w") as file,
        subprocess.Popen(
            command, stdout=file, stderr=subprocess.STDOUT, cwd=log.parent, **options
        ) as process,
    ):
        try:
            deadline = time.monotonic() + PATIENCE
            while ready not in log.read_text():
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.02)
            yield process
        finally:
            process.terminate()
