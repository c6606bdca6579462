"""Small jobs on files."""

import hashlib
import logging
import uuid
import zipfile
from pathlib import Path

log = logging.getLogger(__name__)

DAMAGED = (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile)
"""What reading a missing or damaged `.npz` file can raise. The format has its own checksums."""


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_whole(path: Path, data: bytes) -> None:
    """Other processes see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def cache(path: Path, data: bytes) -> None:
    """Like `write_whole`, for what can be made again: a failure costs only time."""
    try:
        write_whole(path, data)
    except OSError as error:
        log.warning("Every start will be slower, because the cache cannot be written: %s", error)
