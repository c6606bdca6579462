"""Where the detector's and the embedder's files come from: the hub, through the cache, or a folder."""

from __future__ import annotations

import logging
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from facewire import files, settings
from facewire.errors import FacewireError, Reason
from facewire.models import graphs, reference
from facewire.plugin import SFACE_SHA256, Network

log = logging.getLogger(__name__)

OWN_EMBEDDER = "embedder.onnx"
"""A file of this name in the models folder takes SFace's place."""


@dataclass(frozen=True)
class Pinned:
    repository: str
    file: str
    sha256: str

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/main/{self.file}"


YUNET = Pinned(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = Pinned(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    SFACE_SHA256,
)


@dataclass(frozen=True)
class Models:
    detector: Network
    embedder: Network
    embedder_sha256: str


def locate(given: str | os.PathLike[str] | None) -> Models:
    """The models in the folder `given` or in FACEWIRE_MODELS; else in the cache, filled from the hub."""
    given = given or os.environ.get("FACEWIRE_MODELS")
    folder = Path(given).expanduser() if given else None
    if folder is None:
        detector, embedder, digest = _cached(YUNET), _cached(SFACE), SFACE.sha256
    elif (folder / OWN_EMBEDDER).exists():
        detector, embedder = _given(YUNET, folder), folder / OWN_EMBEDDER
        digest = files.sha256(embedder)
    else:
        detector, embedder, digest = _given(YUNET, folder), _given(SFACE, folder), SFACE.sha256
    return Models(
        Network("detector", detector, graphs.detector),
        Network("embedder", embedder, graphs.embedder, reference.samples),
        digest,
    )


def _given(model: Pinned, folder: Path) -> Path:
    path = folder / model.file
    try:
        digest = files.sha256(path)
    except OSError as error:
        message = f"Cannot read {path}: {error.strerror}. Download it from {model.url}"
        raise FacewireError(Reason.MODEL_UNAVAILABLE, message) from error
    if digest != model.sha256:
        message = (
            f"{path} is cut off, damaged or another file: its SHA-256 should be {model.sha256}. "
            f"Download it again from {model.url}"
        )
        raise FacewireError(Reason.BAD_MODEL, message)
    return path


def _cached(model: Pinned) -> Path:
    path = settings.cache_dir() / "models" / model.file
    if path.is_file() and files.sha256(path) == model.sha256:
        return path
    from huggingface_hub import hf_hub_download

    log.info("Downloading %s", model.file)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            fetched = Path(hf_hub_download(model.repository, model.file, local_dir=folder, token=False))
            if files.sha256(fetched) != model.sha256:
                raise ValueError("its SHA-256 is not the pinned one")
            return fetched.replace(path)
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's and the system's.
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        message = (
            f"Cannot download {model.file} into {path.parent}: {cause}\n"
            "Put these two files in a folder, and name it with --models DIR, FACEWIRE_MODELS or "
            f"Engine(models=DIR):\n  {YUNET.url}\n  {SFACE.url}"
        )
        raise FacewireError(Reason.MODEL_UNAVAILABLE, message) from error
