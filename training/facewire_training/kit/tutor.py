"""A teacher embedder for distillation: its embeddings, and some of its intermediate features."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from facewire.models import reference, rewriting
from facewire.models.manifest import EmbedderInput, EmbedderManifest
from facewire.plugin import Network
from facewire.runtime.openvino.runtime import OpenVinoRuntime
from facewire_training.kit.export import normalised
from facewire_training.kit.teacher import Teacher

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
"""The mean and the deviation of red, green and blue, from 0 to 1."""


class Tutor(nn.Module):
    """Takes our BGR from −1 to 1, and feeds the file as its manifest says.

    `depths` say how far through its residual blocks the features are taken, from 0 to just under 1.
    """

    def __init__(self, path: Path, depths: Sequence[float] = ()) -> None:
        super().__init__()
        self.teacher = Teacher(path)
        self._manifest = _manifest(path)
        stages = self.teacher.stages
        self._stages = [stages[int(share * len(stages))] for share in depths if stages]

    def forward(self, faces: Tensor) -> list[Tensor]:
        """The embeddings, and then the features."""
        wanted = self._manifest.input
        mean, deviation = (faces.new_tensor(each).reshape(-1, 1, 1) for each in (wanted.mean, wanted.std))
        ordered = faces.flip(1) if wanted.channels == "rgb" else faces
        scaled = ((ordered + 1) * 127.5 - mean) / deviation
        return self.teacher.trace(scaled.contiguous(memory_format=torch.channels_last), self._stages)


class QuickTutor(Tutor):
    """Takes uint8 RGB crops and passes no gradient, so on a CPU the engine's runtime can run it, in INT8."""

    def __init__(self, path: Path, depths: Sequence[float] = ()) -> None:
        super().__init__(path, depths)
        prepare = partial(rewriting.embedder, manifest=self._manifest, also=self._stages)
        self._network = Network(f"tutor {self._stages}", path, prepare, reference.samples)
        self._runtime = OpenVinoRuntime(torch.get_num_threads())

    def forward(self, faces: Tensor) -> list[Tensor]:
        if faces.is_cuda:
            return super().forward(normalised(faces).flip(1))
        return [*map(torch.from_numpy, self._runtime.run(self._network, faces.numpy()))]


def _manifest(path: Path) -> EmbedderManifest:
    """The one beside the file. Without one, a teacher takes RGB by ImageNet's mean and deviation."""
    if (beside := path.with_suffix(".toml")).exists():
        return EmbedderManifest.load(beside)
    mean, std = (255 * np.array(IMAGENET)).tolist()
    return EmbedderManifest(input=EmbedderInput(channels="rgb", mean=mean, std=std))
