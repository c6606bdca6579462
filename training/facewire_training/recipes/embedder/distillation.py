"""What a student is asked to copy: the teacher's embeddings, their similarities, and its features."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from facewire_training.kit import losses
from facewire_training.kit.export import normalised
from facewire_training.kit.tutor import QuickTutor, Tutor
from facewire_training.recipes.embedder.network import EmbedderNetwork

_DEPTHS = (0.55, 0.8, 0.99)  # Midway through MobileFaceNet's grid of 14, its end, and the end of that of 7.
_HINTED = (128, 128, 192)  # Directions of each that are kept.
_PROBED, _CHUNK = 192, 16  # Faces on which the teacher's sensitivity is measured.
_SIMILARITIES = 30
_FIRST_HINTS, _LAST_HINTS = 2.5, 0.1


class Distillation(nn.Module):
    mean: Tensor
    basis: Tensor
    """Takes the teacher's embeddings into the student's space."""

    def __init__(self, teacher: Path, faces: Tensor, student: EmbedderNetwork, started: bool) -> None:
        """`faces` are a sample of uint8 RGB crops. A student that has `started` already keeps its space."""
        super().__init__()
        self.teacher = QuickTutor(teacher, _DEPTHS)
        theirs = functional.normalize(
            torch.cat([self.teacher(part)[0] for part in torch.split(faces, _CHUNK)])
        )
        self.register_buffer("mean", theirs.mean(0))
        self.register_buffer("basis", _basis(theirs - self.mean, faces, student, started))
        probed = zip(student.features, _HINTED, _probed(self.teacher, faces[:_PROBED]), strict=False)
        self.hints = nn.ModuleList(_Hint(*ours, kept, *found) for ours, kept, found in probed)

    def forward(self, traced: list[Tensor], clean: Tensor, done: float) -> Tensor:
        """The features lead at first, since they say far more about each view, and then give way."""
        (embeddings, *features), (targets, *wanted) = traced, self.teacher(clean)
        with torch.autocast(targets.device.type, enabled=False):
            ours = functional.normalize(embeddings.float())
            theirs = functional.normalize((functional.normalize(targets.float()) - self.mean) @ self.basis)
            loss = losses.distillation(ours, theirs)
            loss = loss + _SIMILARITIES * functional.mse_loss(ours @ ours.T, theirs @ theirs.T)
        weight = _LAST_HINTS + _FIRST_HINTS * (1 - done) ** 2
        for hint, got, want in zip(self.hints, features, wanted, strict=False):
            loss = loss + weight * hint(got, want)
        return loss


class _Hint(nn.Module):
    """The error in one of the teacher's grids (Romero et al. 2015), weighted by its effect on the embedding.

    Most of a grid's variance is light, pose and background, which a small student has no room for.
    """

    metric: Tensor
    places: Tensor

    def __init__(self, width: int, side: int, kept: int, features: Tensor, gradients: Tensor) -> None:
        super().__init__()
        self._side = side
        features, gradients = self._cells(features), self._cells(gradients)
        places = gradients.square().mean((0, 3), keepdim=True).sqrt()
        places /= places.square().mean().sqrt()
        _, sizes, directions = torch.linalg.svd(gradients.flatten(0, 2), full_matrices=False)
        metric = directions.T * sizes / sizes[0]
        weighted = ((features - features.mean(0)) @ metric * places).flatten(0, 2)
        leading = torch.linalg.svd(weighted, full_matrices=False).Vh[:kept].T
        self.register_buffer("metric", metric @ leading / ((weighted @ leading).std() + 1e-12))
        self.register_buffer("places", places)
        self.projection = nn.Linear(width, leading.shape[1], bias=False)

    def forward(self, ours: Tensor, theirs: Tensor) -> Tensor:
        """What all faces have in common in a cell is left out."""
        errors: Tensor = self.projection(ours.permute(0, 2, 3, 1)) - self._cells(theirs) @ self.metric
        return ((errors - errors.mean(0)) * self.places.to(errors.dtype)).square().mean().float()

    def _cells(self, theirs: Tensor) -> Tensor:
        """The part of their grid that ours covers, with channels last."""
        whole = self._side * 7 // 6
        if theirs.shape[2] != whole:
            theirs = functional.adaptive_avg_pool2d(theirs, whole)
        return theirs[:, :, -self._side :, -self._side :].permute(0, 2, 3, 1)


def _probed(teacher: Tutor, faces: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Each grid of features, and the gradient in it of a random direction of the unit embedding."""
    features, gradients = [], []
    for part in torch.split(faces, _CHUNK):
        embeddings, *grids = Tutor.forward(teacher, normalised(part).flip(1).requires_grad_())
        along = (functional.normalize(embeddings) * torch.randn_like(embeddings)).sum()
        gradients.append(torch.autograd.grad(along, grids) if grids else ())
        features.append([grid.detach() for grid in grids])
    joined = ([torch.cat(parts) for parts in zip(*each, strict=True)] for each in (features, gradients))
    return list(zip(*joined, strict=True))


@torch.no_grad()
def _basis(theirs: Tensor, faces: Tensor, student: EmbedderNetwork, started: bool) -> Tensor:
    """Their principal axes or, for a student that has started, the rotation that best fits its embeddings."""
    if not started:
        axes: Tensor = torch.linalg.eigh(theirs.T @ theirs).eigenvectors.flip(1)[:, : student.dimensions]
        return functional.pad(axes, (0, student.dimensions - axes.shape[1]))
    ours = functional.normalize(torch.cat([student(part) for part in torch.split(faces, _CHUNK)]))
    left, _, right = torch.linalg.svd(theirs.T @ ours, full_matrices=False)
    return torch.matmul(left, right)
