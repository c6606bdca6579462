"""Writes models into a Triton model repository."""

import hashlib
from pathlib import Path
from typing import Literal

from facewire.common import files
from facewire.runtime.triton.models import VERSION, Model


def write(model: Model, repository: Path, cpu: bool) -> Literal["written", "unchanged", "kept"]:
    """A configuration that somebody has edited is `kept`.

    A file that is right is not touched, so a Triton that polls the folder reloads nothing. Others appear
    whole, the configuration last.
    """
    graph, config = model.build(cpu)
    folder = repository / model.name
    config_path, signed = folder / "config.pbtxt", _signed(config.encode())
    wanted = {folder / VERSION / "model.onnx": graph, config_path: signed}
    if kept := config_path.is_file() and _is_edited(config_path.read_bytes(), signed):
        del wanted[config_path]
    stale = [path for path, data in wanted.items() if not path.is_file() or path.read_bytes() != data]
    for path in stale:
        files.write_atomic(path, wanted[path])
    return "kept" if kept else "written" if stale else "unchanged"


def _signed(config: bytes) -> bytes:
    return f"# Written by facewire: {hashlib.sha256(config).hexdigest()[:16]}\n".encode() + config


def _is_edited(found: bytes, wanted: bytes) -> bool:
    """Not if it is whole and signed, or is the wanted one cut short."""
    return not (found == _signed(found.partition(b"\n")[2]) or wanted.startswith(found))
