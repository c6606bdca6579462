"""A detector's or an embedder's file with its manifest, as a network that a runtime can load."""

import hashlib
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from facewire.common import files
from facewire.models import reference, rewriting
from facewire.models.manifest import DetectorManifest, EmbedderManifest
from facewire.plugin import LEGIBILITY, Network
from facewire.runtime import loading

BUILTIN_FOLDER = reference.DATA / "builtin"
YUNET_MANIFEST, SFACE_MANIFEST = reference.DATA / "yunet.toml", reference.DATA / "sface.toml"
BUILTIN_DETECTOR_MANIFEST = BUILTIN_FOLDER / "detector.toml"
QUALITY_ISSUES = Network("quality-issues", reference.DATA / "quality-issues.onnx")
QUALITY_NETWORKS = (LEGIBILITY, QUALITY_ISSUES)


@dataclass(frozen=True, kw_only=True)
class DetectorNetwork(Network):
    manifest: DetectorManifest = field(hash=False)


@dataclass(frozen=True, kw_only=True)
class EmbedderNetwork(Network):
    manifest: EmbedderManifest = field(hash=False)
    digest: str
    """Stands for its embeddings: the file's SHA-256, unless a manifest changes what the file is given."""


def detector(path: Path, manifest_path: Path | None = None) -> DetectorNetwork:
    """Without a manifest, it has that of YuNet or of the built-in detector: whichever has its outputs."""
    manifest_path = manifest_path or _manifest_beside(path)
    if manifest_path is None:
        with loading(Network("detector", path)):
            manifest_path = YUNET_MANIFEST if rewriting.has_yunet_outputs(path) else BUILTIN_DETECTOR_MANIFEST
        manifest = DetectorManifest.load(manifest_path).model_copy(update={"terms": "Not stated."})
    else:
        manifest = DetectorManifest.load(manifest_path)
    prepare, samples = (
        partial(rewriting.detector, manifest=manifest),
        reference.scenes if manifest.int8 else None,
    )
    return DetectorNetwork("detector", path, prepare, samples, manifest.bfloat16, manifest=manifest)


def embedder(path: Path) -> EmbedderNetwork:
    with loading(Network("embedder", path)):
        default, digest = EmbedderManifest(input=rewriting.default_input(path)), files.sha256(path)
    manifest = EmbedderManifest.load(beside) if (beside := _manifest_beside(path)) else default
    if (manifest.input, manifest.output) != (default.input, default.output):
        reading = manifest.model_dump_json(include={"input", "output"})
        digest = hashlib.sha256((digest + reading).encode()).hexdigest()
    return described_embedder(path, manifest, digest)


def described_embedder(path: Path, manifest: EmbedderManifest, digest: str) -> EmbedderNetwork:
    prepare, samples = (
        partial(rewriting.embedder, manifest=manifest),
        reference.samples if manifest.int8 else None,
    )
    return EmbedderNetwork("embedder", path, prepare, samples, manifest=manifest, digest=digest)


def _manifest_beside(path: Path) -> Path | None:
    return beside if (beside := path.with_suffix(".toml")).exists() else None
