"""The embedder's true match rate on people who were kept from training."""

import numpy as np
import torch

from facewire.imaging.alignment import to_rgb
from facewire.types import Array, Pixels
from facewire_training.recipes.embedder.network import EmbedderNetwork

_CHUNK = 32


@torch.no_grad()
def validate(network: EmbedderNetwork, faces: Pixels, people: Array) -> dict[str, float]:
    """Nothing, unless there are both kinds of pair."""
    first, second = np.triu_indices(len(people), 1)
    same = people[first] == people[second]
    if same.all() or not same.any():
        return {}
    vectors = torch.cat([network(part) for part in torch.split(torch.tensor(to_rgb(faces)), _CHUNK)])
    units = torch.nn.functional.normalize(vectors).numpy()
    scores = (units @ units.T)[first, second]
    return {
        f"same_person_matched_at_{rate}": round(
            float((scores[same] > np.quantile(scores[~same], 1 - rate)).mean()), 3
        )
        for rate in (0.01, 0.001)
    }
