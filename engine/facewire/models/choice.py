"""The record of which models are used when none are named."""

import os
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field

from facewire.common import files
from facewire.common.environment import Environment
from facewire.errors import FacewireError, Reason

STANDARD, BUILTIN = "standard", "builtin"


class Choice(BaseModel):
    model_config = ConfigDict(frozen=True)

    models: str = Field(min_length=1)
    """`STANDARD`, `BUILTIN` or a folder's whole path."""
    fallback: bool = False
    """Whether facewire chose the built-in models by itself, and the user has yet to confirm that."""


def path() -> Path:
    """Not in the cache, which may be deleted."""
    return Environment.read().home / "models.json"


def recorded() -> Choice | None:
    if not os.access(file := path(), os.F_OK):  # `exists` raises in a home that is shut.
        return None
    try:
        return Choice.model_validate_json(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        message = (
            f"The choice of models in {file} cannot be read. "
            f"Choose again with `facewire models use {STANDARD}`, or `{BUILTIN}`, or a folder."
        )
        raise FacewireError(Reason.MODEL_UNAVAILABLE, message) from error


def record(choice: Choice, *, replace: bool = False) -> Choice:
    """Gives the choice that stands. Without `replace` that is the first, so that all processes agree."""
    file = path()
    file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(f"{file}-lock", timeout=30, mode=0o600):
        if not replace and (first := recorded()):
            return first
        files.write_atomic(file, choice.model_dump_json().encode())
    return choice
