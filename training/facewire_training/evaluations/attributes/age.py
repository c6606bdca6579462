"""The age attribute's error on UTKFace's test part (Zhang, Song and Qi 2017), or on all of FG-NET."""

from collections.abc import Sequence

import numpy as np

from facewire import Face
from facewire.terminal import output
from facewire.terminal.options import Aligned, Json, Models, Server
from facewire_training import datasets
from facewire_training.evaluations.probes import central, faces_in
from facewire_training.evaluations.server import served
from facewire_training.kit.metrics import percent
from facewire_training.kit.options import Data

_BANDS = {
    "all": (0, np.inf),
    "0-9": (0, 10),
    "10-19": (10, 20),
    "20-39": (20, 40),
    "40-59": (40, 60),
    "60+": (60, np.inf),
}


def evaluate(
    data: Data, aligned: Aligned = False, as_json: Json = False, server: Server = None, models: Models = None
) -> None:
    """Error in years on UTKFace's test part, or on FG-NET if --data has a folder `images`.

    A face that is not found is charged the worst error that an answer from 0 to 100 could have had.
    """
    pictures: Sequence[datasets.Photo | datasets.Portrait]
    pictures = datasets.fgnet(data) if (data / "images").is_dir() else datasets.utkface(data)[1]
    paths = [picture.path for picture in pictures]
    with served(server, models) as api:
        found = zip(faces_in(api, paths, plugins=["age"], aligned=aligned), paths, strict=True)
        estimates = np.array([_years(central(faces, path)) for faces, path in found], float)

    ages, missed = np.array([picture.age for picture in pictures]), np.isnan(estimates)
    errors = np.where(missed, np.maximum(ages, 100 - ages), np.abs(estimates - ages))
    bands = {name: (low <= ages) & (ages < high) for name, (low, high) in _BANDS.items()}
    rows = [
        {
            "ages": name,
            "pictures": int(band.sum()),
            "mean_error": round(float(errors[band].mean()), 2),
            "median_error": round(float(np.median(errors[band])), 2),
            "within_5_years_%": percent(np.mean(errors[band] <= 5)),
            "faces_not_found": int(missed[band].sum()),
        }
        for name, band in bands.items()
        if band.any()
    ]
    output.table(rows, as_json)


def _years(face: Face | None) -> float | None:
    return face.attributes["age"].value if face else None
