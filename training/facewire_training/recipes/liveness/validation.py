"""The threshold, and the error rates at it, on examples of people and pictures that training left out."""

import numpy as np
import torch

from facewire.types import Array
from facewire_training.kit.metrics import percent
from facewire_training.recipes.liveness.data import is_live
from facewire_training.recipes.liveness.network import LivenessNetwork
from facewire_training.recipes.liveness.simulation import Kind

_MEASURES = {
    Kind.PHOTO: "BPCER, photos",
    Kind.LIVE_FRAME: "BPCER, real frames",
    Kind.ATTACK_FRAME: "APCER, real frames",
    Kind.HELD: "APCER, simulated with edges",
    Kind.FILLING: "APCER, simulated filling the frame",
}


def calibrate(network: LivenessNetwork, rows: Array, bpcer: float) -> dict[str, float]:
    """Set the threshold that refuses the share `bpcer` of the people. Returns the rates, in percent."""
    with torch.no_grad():
        parts = np.array_split(rows["pixels"], len(rows) // 128 + 1)
        scores = torch.cat([network(torch.tensor(part)) for part in parts])[:, 0].numpy()
    live = is_live(rows)
    threshold = float(np.quantile(scores[live], bpcer)) if live.any() else 0
    network.threshold += threshold
    wrong = (scores >= threshold) != live
    groups = {
        f"validation {measure}, {camera} camera %": wrong[(rows["kind"] == kind) & (rows["poor"] == poor)]
        for kind, measure in _MEASURES.items()
        for poor, camera in enumerate(("good", "poor"))
    }
    return {name: percent(group.mean()) for name, group in groups.items() if len(group)}
