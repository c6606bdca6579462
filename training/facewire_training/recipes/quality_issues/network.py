"""The network: from a crop to the logits of `facewire.recognition.quality.Logits`."""

import torch
from torch import Tensor, nn

from facewire.recognition.quality import Logits
from facewire_training.kit.layers import active


class IssuesNetwork(nn.Module):
    """Takes uint8 BGR crops shaped (n, 112, 112, 3)."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            active(3, 16, 4, 4),
            active(16, 32, 3, 2),
            active(32, 48, 3, 2),
            active(48, 48),
            active(48, 64, 3, 2),
            nn.Flatten(),
            nn.Linear(64 * 4 * 4, 64),
            nn.ReLU(inplace=True),
            nn.Linear(64, len(Logits._fields)),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        # In logarithms, exposure is an offset: edges look alike in any light, and the level still shows.
        # They come from a table, since OpenVINO takes as long to compute them as to run all the rest.
        table = torch.arange(6.0, 262, device=pixels.device).log()
        logarithms = table.index_select(0, pixels.flatten().int()).view(pixels.shape)
        logits: Tensor = self.body(logarithms.permute(0, 3, 1, 2) - 4.5)
        return logits.float()
