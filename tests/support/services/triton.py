"""The real Triton server, from NVIDIA's PyTriton wheel, on the CPU. It is installed when first needed."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from support import ROOT
from support.services import free_port, running

# Its Python backend needs NumPy 1 and an older Python, so the server has an environment of its own.
_PYTHON = "3.11"
_HOME = ROOT / f".cache/triton-{_PYTHON}-onnxruntime-{version('onnxruntime')}"
_PACKAGES = ("nvidia-pytriton==0.7.0", "numpy==1.26.4", f"onnxruntime=={version('onnxruntime')}")
_SERVER = _HOME / f"lib/python{_PYTHON}/site-packages/pytriton/tritonserver"


class Triton(NamedTuple):
    address: str
    process: subprocess.Popen


@contextmanager
def server(repository, port=None, arguments=()):
    """Serves a folder that `export-triton --cpu` wrote, on loopback. `arguments` are added to the command."""
    port = port or free_port()
    with tempfile.TemporaryDirectory() as folder:
        command = [
            *program(Path(folder)),
            f"--model-repository={Path(repository).absolute()}",
            "--disable-auto-complete-config",
            *("--grpc-address=127.0.0.1", f"--grpc-port={port}"),
            *("--allow-http=false", "--allow-metrics=false"),
            *arguments,
        ]
        with running(command, Path(folder, "triton.log"), "Started GRPCInferenceService") as process:
            yield Triton(f"127.0.0.1:{port}", process)


def program(folder):
    """The command that stands for `tritonserver` in NVIDIA's image. Its backends are put in `folder`."""
    _install()
    backends = folder / "backends"
    shutil.copytree(_SERVER / "backends/python", backends / "python")
    shutil.copy(_SERVER / f"python_backend_stubs/{_PYTHON}/triton_python_backend_stub", backends / "python")
    (backends / "onnxruntime").mkdir()
    shutil.copy(Path(__file__).with_name("triton_backend.py"), backends / "onnxruntime/model.py")
    libraries = [_HOME / "lib", _SERVER.parent.parent / "nvidia_pytriton.libs"]
    return [
        *("env", "-u", "PYTHONPATH", "ORT_DISABLE_TELEMETRY=1", "OPENBLAS_NUM_THREADS=1"),
        f"PATH={_HOME / 'bin'}:{os.environ['PATH']}",
        f"LD_LIBRARY_PATH={':'.join(map(str, libraries))}",
        _SERVER / "bin/tritonserver",
        f"--backend-directory={backends}",
        "--backend-config=python,stub-timeout-seconds=120",
    ]


def _install():
    done = _HOME / "installed"
    _HOME.parent.mkdir(exist_ok=True)
    with FileLock(f"{_HOME}.lock"):
        if not done.exists() or done.read_text() != repr(_PACKAGES):
            assert shutil.which("micromamba"), f"Install micromamba, which gets Python {_PYTHON} for Triton."
            shutil.rmtree(_HOME, ignore_errors=True)
            create = ["micromamba", "create", "--quiet", "--yes", "--prefix", _HOME, "--override-channels"]
            subprocess.run([*create, "--channel", "conda-forge", f"python={_PYTHON}", "pip"], check=True)
            pip = [_HOME / "bin/python", "-I", "-m", "pip"]
            subprocess.run([*pip, "install", "--quiet", "--no-deps", *_PACKAGES], check=True)
            done.write_text(repr(_PACKAGES))
