"""How much nearer super-resolution brings a small face's embedding to the sharp one's."""

import torch

from facewire_training.kit.tutor import QuickTutor
from facewire_training.recipes.lowres.data import CHUNK, TrainingSet, embed, shrunk
from facewire_training.recipes.lowres.network import RestorerNetwork

_MOST_VALIDATED = 500


@torch.no_grad()
def validate(network: RestorerNetwork, training: TrainingSet, teacher: QuickTutor) -> dict[str, float]:
    """The teacher's mean cosine on the held-out faces, enlarged and restored, at three sizes."""
    rows, results = training.held_out[:_MOST_VALIDATED], {}
    for side in (8, 12, 16) if len(rows) else ():
        small = shrunk(training.sharp[rows], side)
        restored = torch.cat([network(part) for part in torch.split(torch.tensor(small), CHUNK)]).numpy()
        for kind, faces in (("enlarged", small[..., :3]), ("restored", restored)):
            cosines = torch.linalg.vecdot(embed(teacher, faces), training.embeddings[rows])
            results[f"teacher_cosine_at_{side}_{kind}"] = round(cosines.mean().item(), 3)
    return results
