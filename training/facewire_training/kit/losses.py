"""Losses that shape an embedding. Each works in float32, whatever the precision around it."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class MarginLoss(nn.Module):
    """Softmax over the cosines to one learnt centre a class, with the true class's made harder."""

    def __init__(self, dimensions: int, classes: int, scale: float, margin: float) -> None:
        super().__init__()
        self.centres = nn.Parameter(torch.randn(classes, dimensions) * 0.01)
        self.scale = scale
        self.margin = margin

    def harder(self, cosines: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        with torch.autocast(embeddings.device.type, enabled=False):
            cosines = functional.normalize(embeddings.float()) @ functional.normalize(self.centres).T
            true = labels[:, None]
            logits = cosines.scatter(1, true, self.harder(cosines.gather(1, true)))
            return functional.cross_entropy(self.scale * logits, labels)


class CosFace(MarginLoss):
    """Also called AM-Softmax: cos θ − m."""

    def __init__(self, dimensions: int, classes: int, scale: float = 30, margin: float = 0.35) -> None:
        super().__init__(dimensions, classes, scale, margin)

    def harder(self, cosines: Tensor) -> Tensor:
        return cosines - self.margin


class ArcFace(MarginLoss):
    """cos(θ + m). Past θ = π − m, where that would rise again, it goes on falling as cos θ does."""

    def __init__(self, dimensions: int, classes: int, scale: float = 64, margin: float = 0.5) -> None:
        super().__init__(dimensions, classes, scale, margin)

    def harder(self, cosines: Tensor) -> Tensor:
        angles = torch.acos(cosines.clamp(-1 + 1e-6, 1 - 1e-6)) + self.margin
        return torch.where(angles < math.pi, angles.cos(), cosines + math.cos(self.margin) - 1)


def contrastive(a: Tensor, b: Tensor, same: Tensor, margin: float = 1) -> Tensor:
    """The mean of ½d² for pairs of one person and ½max(0, margin − d)² for the others; d is Euclidean."""
    distances = torch.linalg.vector_norm(a.float() - b.float(), dim=1)
    return torch.where(same.bool(), distances, functional.relu(margin - distances)).square().mean() / 2


def distillation(student: Tensor, teacher: Tensor) -> Tensor:
    """The mean of one minus the cosine between the two embeddings of each face."""
    return 1 - functional.cosine_similarity(student.float(), teacher.float()).mean()
