"""The face quality network: whether a crop is a face, and how much of it is lost."""

from torch import Tensor, nn

from facewire_training.kit.layers import active


class QualityNetwork(nn.Module):
    """Takes uint8 BGR crops shaped (n, 112, 112, 3)."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 16, 4, 4)
        self.body = nn.Sequential(
            nn.GroupNorm(1, 16),  # So that a dark face looks like a bright one.
            nn.ReLU(inplace=True),
            active(16, 24, 3, 2),
            active(24, 32, 3, 2),
            active(32, 32),
            active(32, 48, 3, 2),
            nn.Flatten(),
            nn.Linear(48 * 4 * 4, 48),
            nn.ReLU(inplace=True),
            nn.Linear(48, 2),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        answers: Tensor = self.body(self.stem(pixels.float().permute(0, 3, 1, 2)))
        return answers.float()
