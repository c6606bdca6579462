"""Model manifests: how to feed a detector or an embedder, and how to read what it gives.

A manifest is a TOML file beside the model, with the same stem. docs/reference/model-manifest.md describes it.
"""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from facewire.errors import FacewireError, Reason
from facewire.imaging.alignment import CROP_SIZE
from facewire.runtime import detector_output

Confidence = Annotated[float, Field(ge=detector_output.LOWEST_SCORE, le=1)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Input(_Table):
    """The network is given `(pixel - mean) / std`, where a pixel runs from 0 to 255."""

    channels: Literal["rgb", "bgr"]
    mean: float | tuple[float, float, float] = 0.0
    std: PositiveFloat | tuple[PositiveFloat, PositiveFloat, PositiveFloat] = 1.0
    """One value, or one for each of `channels` in their order."""


class EmbedderInput(Input):
    size: int = Field(default=CROP_SIZE, ge=32, le=512)


class Manifest(_Table):
    terms: str = "Not stated."
    int8: bool = True
    """Whether to quantize the network, if its answers then still agree with float."""

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
        except ValidationError as error:
            why = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        except (OSError, ValueError) as error:
            why = str(error)
        raise FacewireError(Reason.BAD_MODEL, f"The manifest {path} cannot be used. {why}")


class EmbedderManifest(Manifest):
    input: EmbedderInput
    output: str | None = None
    """The name of the output that holds the embedding. By default it is the first."""


class ConfidenceLevels(_Table):
    """What a detection's score must reach. A small face scores low however clear it is."""

    candidate: Confidence
    candidate_if_small: Confidence
    """To be refined: detected again in a window of its own."""
    promising: Confidence
    """To be refined once more, at another angle."""
    confirmed: Confidence
    confirmed_if_small: Confidence
    """To be reported on the score of refinement alone."""
    confirmed_mean: Annotated[tuple[tuple[PositiveFloat, Confidence], ...], Field(min_length=1)]
    """To be reported on the mean of the scores before and after it: widths, each with its level."""
    sure: Confidence
    """To be reported without refinement."""
    upright: Confidence
    """To show that the picture is not on its side."""
    confirmed_if_turned: Confidence
    """To show that it is, or that a head is rolled far."""
    tracked: Confidence
    """To go on being followed in a video."""
    clear: Confidence
    """For its loss in the next frame to mean a cut, and not a fade."""


class Pose(_Table):
    """The faces whose landmarks the detector places well at first sight. Angles are roll, in degrees."""

    min_width: PositiveFloat
    max_width: PositiveFloat
    max_roll: PositiveFloat
    roll_gain: PositiveFloat
    """A head's roll for each degree that its landmarks show."""
    max_turn: float = Field(gt=0, le=180)
    """The most that one refinement turns its window. Under 180, whole pictures are tried on their sides."""
    guessed_roll: float = Field(ge=0, le=180)
    """A doubtful face is also refined as if it were rolled so far to either side. 0 turns that off."""


class DetectorManifest(Manifest):
    bfloat16: bool = False
    """Whether it may run at that precision, if it is not quantized."""
    input: Input
    layout: Literal["yunet", "grids"]
    confidence: ConfidenceLevels
    pose: Pose
