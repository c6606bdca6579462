"""Calls analyzers, recognizers and restorers on a frame's faces, and validates what they return."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, cast

import numpy as np

from facewire.common.timing import timed
from facewire.errors import PICTURE_REASONS, FacewireError, Reason
from facewire.plugin import LEGIBILITY, Analyzer, Faces, Gatekeeper, Network, Recognizer, Refusal, Restorer
from facewire.plugin.contracts import Part
from facewire.plugin_host.origins import ContractError, invoke, origin
from facewire.plugin_host.runners import in_engine
from facewire.runtime import Outage
from facewire.types import Array, Attribute, Floats, Pixels

_ROUNDING = 1e-5  # A float32 softmax can pass 1 by a little.


@timed("analyze")
def attributes(analyzers: Sequence[Analyzer], faces: Faces) -> list[dict[str, Attribute]]:
    """For each face, what all the analyzers say of it."""
    found: list[dict[str, Attribute]] = [{} for _ in range(len(faces))]
    owners: dict[str, Analyzer] = {}

    def analyze(analyzer: Analyzer, view: Faces) -> None:
        answer = analyzer.analyze(view)
        for kept, given in zip(found, _dictionaries(answer, len(faces)), strict=True):
            for name, attribute in given.items():
                owner = owners.setdefault(name, analyzer)
                if owner is not analyzer:
                    raise ContractError(f"the attribute {name!r} is already given by {owner.name!r}.")
                kept[_text(name, "an attribute's name")] = _attribute(attribute, name)

    # Ours come first, so that a clash of names is the outside plugin's failure.
    for analyzer in sorted(analyzers, key=lambda each: not origin(each).built_in):
        _on_faces(analyzer, faces, partial(analyze, analyzer))
    return found


@timed("analyze")
def rulings(
    keeper: Gatekeeper,
    tracks: Sequence[Sequence[Mapping[str, Attribute]]],
    video: bool,
    taken: Container[str],
) -> list[tuple[dict[str, Attribute], Refusal | None]]:
    """Each face's attributes and refusal, given what `analyze` said of it in each frame.

    `taken` are the names of the other analyzers' attributes.
    """

    def rule(frames: Sequence[Mapping[str, Attribute]]) -> tuple[dict[str, Attribute], Refusal | None]:
        given: object = keeper.weigh([dict(each) for each in frames]) if video else frames[-1]
        if not isinstance(given, Mapping):
            raise ContractError(f"weigh must return a dictionary of Attributes, not {_kind(given)}.")
        said = {_text(name, "an attribute's name"): _attribute(each, name) for name, each in given.items()}
        if clash := next((name for name in said if name in taken), None):
            raise ContractError(f"the attribute {clash!r} is also given by another analyzer.")
        return said, _refusal(keeper.refusal(dict(said)))

    return invoke(keeper, lambda: [rule(frames) for frames in tracks])


def vectors(recognizer: Recognizer, faces: Faces, dimensions: int | None) -> Floats:
    """`dimensions` is the length of the vectors that the recognizer gave before, if it gave any."""

    def encode(view: Faces) -> Floats:
        given = _numbers(recognizer.encode(view), "what encode returns", np.float32)
        if given.ndim != 2 or len(given) != len(faces) or not given.size:
            wanted = f"({len(faces)}, dimensions)"
            raise ContractError(f"encode must return one vector a face, shaped {wanted}, not {given.shape}.")
        if dimensions not in (None, given.shape[1]):
            raise ContractError(f"encode returned vectors of {dimensions} numbers, then of {given.shape[1]}.")
        return given

    return _on_faces(recognizer, faces, encode)


def restored(restorer: Restorer, crops: Pixels, faces: Faces) -> Pixels:
    def restore(view: Faces) -> Pixels:
        given = restorer.restore(crops, view)
        if not isinstance(given, np.ndarray) or (given.shape, given.dtype) != (crops.shape, crops.dtype):
            raise ContractError(f"restore must return {_kind(crops)}, not {_kind(given)}.")
        return given

    return _on_faces(restorer, faces, restore, restoring=True)


class _FacesView:
    """The faces as one part sees them: it can run only its own networks, which its fingerprint covers."""

    def __init__(self, faces: Faces, part: Part, restoring: bool) -> None:
        self._faces = faces
        self._part = part
        self._restoring = restoring
        self.outage: Outage | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._faces, name)

    def __len__(self) -> int:
        return len(self._faces)

    @property
    def embeddings(self) -> Floats:
        if self._restoring:
            raise ContractError("restore cannot read faces.embeddings, which are made from what it returns.")
        return self._computed("embeddings")

    @property
    def legibility(self) -> Array:
        if LEGIBILITY not in self._part.networks:
            raise ContractError("it read faces.legibility, but LEGIBILITY is not listed in its `networks`.")
        return self._computed("legibility")

    def _computed(self, name: str) -> Array:
        try:
            with in_engine(name):
                return cast(Array, getattr(self._faces, name))
        except Outage as error:
            self.outage = error
            raise

    def crops(self, size: int = 112, *, margin: float = 0, order: Literal["bgr", "rgb"] = "bgr") -> Pixels:
        if order not in ("bgr", "rgb") or size < 1 or margin <= -0.5:
            raise ContractError(
                "crops takes a size from 1, a margin above -0.5, and the order 'bgr' or 'rgb'."
            )
        return self._faces.crops(size, margin=margin, order=order)

    def run(self, network: Network, batch: Array) -> list[Array]:
        if network not in self._part.networks:
            name = getattr(network, "name", network)
            raise ContractError(f"it ran {name!r}, which is not a Network listed in its `networks`.")
        if not len(batch):
            raise ContractError(f"it ran {network.name!r} on an empty batch. Skip the call instead.")
        try:
            with in_engine(network):
                return self._faces.run(network, batch)
        except Outage as error:
            self.outage = error
            raise
        except FacewireError as error:
            if error.reason != Reason.BAD_MODEL:
                raise
            message = f"The plugin {origin(self._part).plugin!r} failed. {error.message}"
            raise FacewireError(error.reason, message, **error.metadata) from error


def _on_faces[T](part: Part, faces: Faces, code: Callable[[Faces], T], restoring: bool = False) -> T:
    """What fails in `code` is the part's fault, unless the runtime failed, even if the part caught that."""
    view = _FacesView(faces, part, restoring)

    def run() -> T:
        try:
            return code(cast(Faces, view))
        finally:
            if view.outage:
                raise Outage(view.outage.message) from None

    return invoke(part, run)


def _dictionaries(answer: object, count: int) -> list[Mapping[str, object]]:
    wanted = "analyze must return a list with one dictionary of Attributes for each face"
    if isinstance(answer, Mapping | str) or not isinstance(answer, Iterable):
        raise ContractError(f"{wanted}, not {_kind(answer)}.")
    rows = list(answer)
    if len(rows) != count:
        raise ContractError(f"{wanted}: it returned {len(rows)} for {count}.")
    for row in rows:
        if not isinstance(row, Mapping):
            raise ContractError(f"{wanted}, but the list holds {_kind(row)}.")
    return rows


def _attribute(given: object, name: str) -> Attribute:
    """Python's own strings and floats in place of NumPy's, as a client would get them."""
    if not isinstance(given, Attribute):
        raise ContractError(f"{name!r} must be an Attribute, not {_kind(given)}.")
    confidence = _number(given.confidence, f"the confidence of {name!r}")
    if confidence is not None and not -_ROUNDING <= confidence <= 1 + _ROUNDING:
        raise ContractError(f"the confidence of {name!r} must be from 0 to 1, not {confidence:g}.")
    vector = _numbers(given.vector, f"the vector of {name!r}")
    if vector.ndim != 1:
        raise ContractError(f"the vector of {name!r} must have one axis, not the shape {vector.shape}.")
    return Attribute(
        None if given.label is None else _text(given.label, f"the label of {name!r}"),
        None if confidence is None else min(max(confidence, 0.0), 1.0),
        _number(given.value, f"the value of {name!r}"),
        tuple(vector.tolist()),
    )


def _refusal(given: object) -> Refusal | None:
    if given is None:
        return None
    if not isinstance(given, Refusal):
        raise ContractError(f"refusal must return a Refusal or None, not {_kind(given)}.")
    if given.reason not in PICTURE_REASONS:
        raise ContractError(f"a refusal's reason must be one of {', '.join(PICTURE_REASONS)}.")
    return Refusal(Reason(given.reason), _text(given.message, "a refusal's message"), bool(given.undecided))


def _text(given: object, what: str) -> str:
    if not isinstance(given, str):
        raise ContractError(f"{what} must be a string, not {_kind(given)}.")
    return given.encode().decode()  # A lone surrogate fails here, under the plugin's name, not on the wire.


def _number(given: object, what: str) -> float | None:
    if given is None:
        return None
    number = _numbers(given, what)
    if number.ndim:
        raise ContractError(f"{what} must be one number, not {_kind(given)}.")
    return float(number)


def _numbers(given: object, what: str, dtype: type[np.floating] = np.float64) -> Array:
    try:
        array = np.asarray(given)
    except ValueError:
        raise ContractError(f"{what} has rows of different lengths.") from None
    if array.dtype.kind not in "biuf":
        raise ContractError(f"{what} must be numeric, not {_kind(given)}.")
    array = array.astype(dtype)
    if not np.isfinite(array).all():
        raise ContractError(f"{what} must be finite, with no NaN or infinity.")
    return array


def _kind(given: object) -> str:
    if isinstance(given, np.ndarray):
        return f"an array of {given.dtype} shaped {given.shape}"
    return "None" if given is None else f"an object of type {type(given).__name__}"
