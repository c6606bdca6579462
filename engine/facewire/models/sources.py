"""Where the detector's and the embedder's files come from: the hub, a folder, or the package."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from facewire.common import files
from facewire.common.environment import Environment
from facewire.errors import FacewireError, Reason
from facewire.models import choice, hub, networks
from facewire.models.choice import BUILTIN, STANDARD, Choice
from facewire.models.hub import Pinned
from facewire.models.manifest import EmbedderManifest
from facewire.models.networks import BUILTIN_FOLDER, DetectorNetwork, EmbedderNetwork
from facewire.plugin import SFACE_SHA256

log = logging.getLogger(__name__)

OWN_DETECTOR, OWN_EMBEDDER = "detector.onnx", "embedder.onnx"
"""A file of such a name in the models folder takes YuNet's place, or SFace's."""

YUNET = Pinned(
    "opencv/face_detection_yunet",
    "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = Pinned(
    "opencv/face_recognition_sface",
    "3d7082438a6e4551e840c9b2bb60b71e8da4b524",
    "face_recognition_sface_2021dec_int8bq.onnx",
    SFACE_SHA256,
)
_STANDARD_FOR = {OWN_DETECTOR: YUNET, OWN_EMBEDDER: SFACE}

_CONFIRM = (
    f"Confirm the fallback with `facewire models use {BUILTIN}`, "
    f"or try again with `facewire models use {STANDARD}`."
)
_ADVICE = (
    "Put these two files in a folder, and name it with `facewire models use DIR`, --models DIR, "
    f"FACEWIRE_MODELS or Engine(models=DIR):\n  {YUNET.url}\n  {SFACE.url}\n"
    f"Or use the smaller models that came with facewire: `facewire models use {BUILTIN}`, "
    f"or --models {BUILTIN}"
)


@dataclass(frozen=True)
class Models:
    detector: DetectorNetwork
    embedder: EmbedderNetwork
    source: str | None = None
    """What to give `--models` for these, from any folder. None if they need no such option."""


type Files = dict[str, Path]
"""The files of the detector and the embedder, under `OWN_DETECTOR` and `OWN_EMBEDDER`."""

type Objection = Callable[[Models], str | None]
"""Names the case, such as "for a gallery in PostgreSQL", if the caller may not fall back to these models."""


def locate(
    given: str | os.PathLike[str] | None, trained: Path | None = None, objection: Objection = lambda _: None
) -> Models:
    """The models that `given` or FACEWIRE_MODELS names; else the recorded choice, which the first run makes.

    A detector or an embedder in the folder `trained` comes first.
    """
    folder = named_folder(given)
    source = _name(folder) if folder else None
    found = _own_files(trained) if trained else {}
    found = _with_folder(found, folder) if folder else found
    if not (lacking := [name for name in _STANDARD_FOR if name not in found]):
        return _models(found, source)

    chosen, failure = choice.recorded(), None
    if chosen is None:
        chosen, failure = _first_choice([_STANDARD_FOR[name] for name in lacking])
    models = _models(_with_choice(found, chosen), source)
    if not chosen.fallback:
        return models
    if case := objection(models):
        cause = failure or f"The first run could not download the standard models. {_CONFIRM}"
        raise _unavailable(f"{cause}\nfacewire never falls back to the built-in models {case}.")
    if failure and _record_fallback(chosen, failure) != chosen:  # Another process chose first.
        return locate(given, trained, objection)
    log.warning(
        "Using the less accurate built-in %s (for non-commercial research only), because the first run could "
        "not download the standard models%s. %s",
        "models" if len(lacking) > 1 else Path(lacking[0]).stem,
        f" ({failure.cause})" if failure else "",
        _CONFIRM,
    )
    return models


def choose(given: str) -> tuple[Choice, Models]:
    """The choice that `given` stands for, and its models, fetched if need be. Nothing is recorded."""
    chosen = Choice(models=given if given == STANDARD else _name(_folder(given)))
    return chosen, _models(_with_choice({}, chosen), None)


def named_folder(given: str | os.PathLike[str] | None) -> Path | None:
    given = given or Environment.read().models
    return _folder(given) if given else None


def standard(model: Pinned, folder: Path | None) -> Path:
    """The built-in folder holds no standard model, so there they come from the hub."""
    if folder and folder != BUILTIN_FOLDER:
        return _given(model, folder)
    try:
        return _cached(model)
    except hub.DownloadError as failure:
        raise _unavailable(str(failure)) from failure


def _first_choice(needed: list[Pinned]) -> tuple[Choice, hub.DownloadError | None]:
    """The standard models, recorded; or a fallback that is yet to be recorded, with the failure behind it."""
    chosen, failure, forbidden = Choice(models=STANDARD), None, _cache_forbids_fallback()
    try:
        for model in needed:
            _cached(model)
    except hub.DownloadError as error:
        if not (forbidden or isinstance(error, hub.WrongDigestError)):
            return Choice(models=BUILTIN, fallback=True), error
        failure = error
    with suppress(OSError):  # With a read-only home, the cache shows what was used.
        chosen = choice.record(chosen)
    if failure and chosen.models == STANDARD:
        raise _unavailable(str(failure)) from failure
    return chosen, None


def _record_fallback(fallback: Choice, failure: hub.DownloadError) -> Choice:
    """One that is not recorded would end unasked, on the day that the hub answers."""
    try:
        return choice.record(fallback)
    except OSError as error:
        raise _unavailable(
            f"{failure}\nNor can a fallback be recorded in {choice.path()}: {error}"
        ) from error


def _cache_forbids_fallback() -> bool:
    """Whether a run that recorded no choice used SFace, or met a wrong digest."""
    marked, sface, yunet = (os.access(p, os.F_OK) for p in (_mark(), _cache_path(SFACE), _cache_path(YUNET)))
    return marked or sface or (yunet and not _is_cached(YUNET))


def _forbid_fallback() -> None:
    with suppress(OSError):
        _mark().parent.mkdir(parents=True, exist_ok=True)
        _mark().touch(exist_ok=False)


def _mark() -> Path:
    return Environment.read().cache / "no-fallback"


def _unavailable(cause: str) -> FacewireError:
    return FacewireError(Reason.MODEL_UNAVAILABLE, f"{cause}\n{_ADVICE}")


def _folder(name: str | os.PathLike[str]) -> Path:
    return BUILTIN_FOLDER if str(name) == BUILTIN else Path(name).expanduser()


def _name(folder: Path) -> str:
    return BUILTIN if folder == BUILTIN_FOLDER else str(folder.absolute())


def _own_files(folder: Path) -> Files:
    return {name: folder / name for name in _STANDARD_FOR if (folder / name).exists()}


def _with_folder(found: Files, folder: Path) -> Files:
    """A folder with a model of the user's own may lack the other. Any other must hold the standard ones."""
    own = _own_files(folder)
    found = own | found
    return found | {
        name: _given(model, folder)
        for name, model in _STANDARD_FOR.items()
        if name not in found and (not own or (folder / model.file).exists())
    }


def _with_choice(found: Files, chosen: Choice) -> Files:
    if chosen.models != STANDARD:
        found = _with_folder(found, _folder(chosen.models))
    return {name: found.get(name) or standard(model, None) for name, model in _STANDARD_FOR.items()}


def _models(found: Files, source: str | None) -> Models:
    detector, embedder = found[OWN_DETECTOR], found[OWN_EMBEDDER]
    return Models(
        networks.detector(detector, networks.YUNET_MANIFEST if detector.name == YUNET.file else None),
        _sface(embedder) if embedder.name == SFACE.file else networks.embedder(embedder),
        source,
    )


def _sface(path: Path) -> EmbedderNetwork:
    _forbid_fallback()
    return networks.described_embedder(path, EmbedderManifest.load(networks.SFACE_MANIFEST), SFACE.sha256)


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


def _cache_path(model: Pinned) -> Path:
    return Environment.read().cache / "models" / model.file


def _is_cached(model: Pinned) -> bool:
    with suppress(OSError):
        return files.sha256(_cache_path(model)) == model.sha256
    return False


def _cached(model: Pinned) -> Path:
    if not _is_cached(model):
        try:
            hub.download(model, _cache_path(model))
        except hub.WrongDigestError:
            _forbid_fallback()
            raise
    return _cache_path(model)
