"""One whole run of the cross-age paper's method: CCA, the Siamese ResNet, export and calibration."""

import math
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import nn

from facewire import FacewireError, Reason
from facewire.recognition import calibration
from facewire.types import Array
from facewire_age import paper
from facewire_training.kit import options, outputs
from facewire_training.kit.card import write_card
from facewire_training.kit.export import export
from facewire_training.kit.loop import Run, fit
from facewire_training.recipes.age_invariant.data import Album, Pairs
from facewire_training.recipes.age_invariant.network import Shrink, age_term, fuse
from facewire_training.recipes.age_invariant.recipe import Settings, Siamese, steps_an_epoch

_CHUNK = 16


def learn(
    album: Album,
    settings: Settings,
    out: Path,
    seed: int,
    device: options.DeviceName,
    precision: options.PrecisionName,
) -> dict[str, float] | None:
    """Fill `out`. Returns figures for the people left out; under `torchrun`, only in the first process."""
    if not math.isfinite(settings.mu):
        raise FacewireError(Reason.INVALID_ARGUMENT, f"μ must be a finite number, not {settings.mu}.")
    chosen = album.for_training(settings.people)
    training, left_out = (np.flatnonzero(part & album.crops.found) for part in (chosen, ~chosen))
    pairs = Pairs(album, training, settings.widest_gap)
    # Too few people to calibrate on are refused now, not after the training.
    calibration.measure(np.ones((len(left_out), 1), np.float32), album.people[left_out])

    features = np.dstack([album.texture, album.shape])
    weights, bias = fuse(album.texture[training, 0], album.shape[training, 0], album.ages[training])
    cca = age_term(weights, bias, settings.mu)
    age_terms = cca(torch.from_numpy(features)).numpy()

    config = {**asdict(settings), "crops": album.crops.digest}
    run = Run(out, settings.epochs * steps_an_epoch(pairs), config, seed, device, precision)
    recipe = fit(lambda: Siamese(settings, album, pairs, age_terms), run)
    if recipe is None:
        return None

    network = nn.Sequential(Shrink(paper.CROP_SIZE // settings.side), recipe.network)
    export(network, album.crops.pixels[left_out[:4]], out / paper.SIAMESE.path.name)
    export(cca, features[left_out[:4], 0], out / paper.CCA.path.name)
    vectors = paper.for_dot_product(_whole_features(network, album, left_out) - age_terms[left_out, 0])
    table = calibration.measure(vectors, album.people[left_out])
    table.save(outputs.replaceable(out / f"{paper.DcalbpSiamese.name}.calibration.json", table.is_at))
    correlation = np.corrcoef(features[left_out, 0] @ weights, album.ages[left_out])[0, 1]
    results = {
        "people_left_out": table.people,
        "correlation_of_f_with_age": round(correlation, 3),
        "lowest_false_match_rate": float(f"{table.rates[-1]:.2g}"),
        "faces_not_found": int(np.sum(~album.crops.found)),
    }
    write_card(
        out / paper.SIAMESE.path.name,
        summary=f"The `dcalbp-siamese` recognizer's ResNet. It needs {paper.CCA.path.name} beside it.",
        data=f"{len(training):,} photos of {settings.people:,} people, labelled with their ages.",
        terms="Those of the data. FG-NET (Lanitis, Taylor and Cootes 2002) is for research use.",
        retrain="facewire train age-invariant --data DATA --out DIR",
        settings={**config, "steps": run.steps, "seed": seed},
        results=results,
    )
    return results


@torch.no_grad()
def _whole_features(network: nn.Module, album: Album, rows: Array) -> Array:
    chunks = np.split(rows, range(_CHUNK, len(rows), _CHUNK))
    return np.concatenate([network(torch.tensor(album.crops.pixels[chunk])).numpy() for chunk in chunks])
