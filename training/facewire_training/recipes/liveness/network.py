"""The network: a branch for each view, and three opinions, whose weighted sum is its answer."""

import torch
from torch import Tensor, nn

from facewire_liveness.inputs import CLOSE, WIDE
from facewire_training.kit.export import normalised
from facewire_training.kit.layers import Residual, active

FEATURES = 96
LOGIT_SCALE = 4
"""The teachers' log-odds are about this large."""

_BLEND = (0.45, 0.4, 0.15)


def views(pixels: Tensor) -> tuple[Tensor, Tensor]:
    """The close-up and the wide view, from what `facewire_liveness.inputs.packed` gives."""
    return pixels[:, :CLOSE], pixels[:, CLOSE:].reshape(-1, WIDE, WIDE, 3)


class LivenessNetwork(nn.Module):
    """Gives the log-odds of `live`, shaped (n, 1), less the `threshold`, so that a face passes from 0 up."""

    threshold: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.surface = nn.Sequential(
            active(3, 32, 4, 4),
            active(32, 48, 3, 2),
            Residual(48),
            active(48, FEATURES, 3, 2),
            Residual(FEATURES),
        )
        self.summary = nn.Sequential(active(FEATURES, 128, 3, 2), nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.surroundings = nn.Sequential(
            active(3, 24, 4, 4),
            active(24, 48, 3, 2),
            active(48, 48),
            active(48, 64, 3, 2),
            active(64, 64, 3, 2),
            nn.Flatten(),
        )
        self.close = nn.Linear(128, 1)
        self.both = nn.Sequential(nn.Linear(128 + 256, 96), nn.ReLU(inplace=True), nn.Linear(96, 2))
        self.register_buffer("threshold", torch.zeros(()))

    def opinions(self, close: Tensor, wide: Tensor) -> tuple[Tensor, Tensor]:
        """Log-odds as the labels, the close-up teacher and the context ones have them; and the features."""
        features = self.surface(normalised(close))
        summary = self.summary(features)
        both = self.both(torch.cat([summary, self.surroundings(normalised(wide))], 1))
        logits = torch.cat([both[:, :1], self.close(summary), both[:, 1:]], 1)
        return LOGIT_SCALE * logits.float(), features

    def forward(self, pixels: Tensor) -> Tensor:
        opinions = self.opinions(*views(pixels))[0]
        return opinions @ opinions.new_tensor(_BLEND)[:, None] - self.threshold
