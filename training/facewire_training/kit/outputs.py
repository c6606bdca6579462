"""Writes into a recipe's `--out`, where it replaces only what a recipe wrote."""

from collections.abc import Callable
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from facewire import FacewireError
from facewire.common import files

INPUT = "pixels"
"""The name of every exported network's input."""


def write(path: Path, data: bytes, is_ours: Callable[[Path], bool]) -> None:
    files.write_atomic(replaceable(path, lambda old: old.read_bytes() == data or is_ours(old)), data)


def replaceable(path: Path, is_ours: Callable[[Path], bool]) -> Path:
    try:
        return files.replaceable(path, is_ours, "from `facewire train`")
    except FacewireError as error:
        advice = "Move it away and run this again: training resumes from its checkpoint."
        raise FacewireError(error.reason, f"{error.message} {advice}") from None


def is_network(path: Path) -> bool:
    try:
        model = onnx.load_from_string(path.read_bytes())
    except DecodeError:
        return False
    return model.producer_name == "pytorch" and [each.name for each in model.graph.input] == [INPUT]


def is_card(path: Path) -> bool:
    return path.is_file() and path.read_bytes().endswith(b"\nfacewire serve --weights DIR\n```\n")
