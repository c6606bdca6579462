"""A run's state on disk: replaced in one step, and read as tensors and plain values only."""

import hashlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import torch

from facewire import FacewireError, Reason
from facewire.common import files
from facewire.types import Array

NAME = "checkpoint.pt"


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any], /) -> object: ...


class Checkpoint:
    def __init__(self, folder: Path, config: Mapping[str, object], parts: Mapping[str, Stateful]) -> None:
        self._path = folder / NAME
        self._config: dict[str, object] = json.loads(json.dumps(dict(config), default=str))
        self._parts = parts

    def save(self, steps_done: int) -> None:
        parts = {name: part.state_dict() for name, part in self._parts.items()}
        buffer = io.BytesIO()
        torch.save({"config": self._config, "steps_done": steps_done, "parts": parts}, buffer)
        files.write_atomic(self._path, buffer.getvalue())

    def restore(self) -> int:
        """Load the parts, if there is a checkpoint. Returns how many steps it had done."""
        if not self._path.exists():
            return 0
        try:
            saved = torch.load(self._path, map_location="cpu", weights_only=True)
            theirs, ours = saved["config"], self._config
            if changed := sorted(key for key in {*theirs, *ours} if theirs.get(key) != ours.get(key)):
                changes = "; ".join(f"{key} was {theirs.get(key)}, not {ours.get(key)}" for key in changed)
                message = f"{self._path} is from another run ({changes}). Delete it, or choose another --out."
                raise FacewireError(Reason.INVALID_ARGUMENT, message)
            for name, part in self._parts.items():
                part.load_state_dict(saved["parts"][name])
            return int(saved["steps_done"])
        except FacewireError:
            raise
        except Exception as error:  # A damaged file can make PyTorch raise nearly anything.
            message = (
                f"{self._path} is damaged, or not a checkpoint of this recipe. Delete it to start again."
            )
            raise FacewireError(Reason.BAD_MODEL, message) from error


def digest(array: Array) -> str:
    """Stands for labels or pixels in a run's `config`."""
    return hashlib.sha256(array.tobytes()).hexdigest()[:16]


def saved_part(path: Path, name: str) -> dict[str, torch.Tensor]:
    """One part's state, to begin another run with."""
    try:
        return dict(torch.load(path, map_location="cpu", weights_only=True)["parts"][name])
    except Exception as error:
        raise FacewireError(Reason.BAD_MODEL, f"{path} is damaged, or not a checkpoint.") from error
