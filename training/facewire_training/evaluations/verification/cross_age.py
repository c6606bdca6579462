"""FG-NET (Lanitis, Taylor and Cootes 2002): one person across the years, and different children."""

import io
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ImageFilter, ImageOps

from facewire import Face
from facewire.imaging import decoding
from facewire.settings import VERIFY_RATE
from facewire.terminal import output
from facewire.terminal.options import Json, Models, Recognizer, Server
from facewire_training import datasets
from facewire_training.evaluations import fgnet
from facewire_training.evaluations.probes import faces_in
from facewire_training.evaluations.server import served
from facewire_training.evaluations.verification.pairs import SAMPLE, Sample, Verifier, found
from facewire_training.kit.metrics import percent, rank_1
from facewire_training.kit.options import Data

_CHILD = 6
_RATES = (1e-3, VERIFY_RATE)


def evaluate(
    data: Data,
    sample: Sample = SAMPLE,
    recognizer: Recognizer = None,
    as_json: Json = False,
    server: Server = None,
    models: Models = None,
) -> None:
    """Match and false-match rates by age. A photo in which no face is found matches nothing."""
    photos = datasets.fgnet(data)
    paths = [photo.path for photo in photos]
    people, ages = np.array([(photo.person, photo.age) for photo in photos]).T
    others, once = ~np.eye(len(photos), dtype=bool), ~np.tri(len(photos), dtype=bool)
    same, apart = people[:, None] == people, fgnet.years_apart(ages)
    children, adults = ((group[:, None] & group) for group in (ages <= _CHILD, ages >= datasets.ADULT))
    with served(server, models) as api:
        originals, scans = (
            found(pictures, map(_main, faces_in(api, pictures, embeddings=True, recognizer=recognizer)))
            for pictures in (paths, [*map(passport_scan, paths)])
        )
        faces = [side.face for side in originals]
        scores = fgnet.score_matrix(faces, faces)
        figures = {
            "rank-1": rank_1(scores, people),
            "10+ years apart, accepted where 0.1% of different people are": fgnet.accepted_across_years(
                scores, people, ages
            ),
        }
        groups = {
            "small children": (originals, children & once),
            "adults": (originals, adults & once),
            "adults 10+ years apart": (originals, adults & apart & once),
            "adults, photo against passport scan": (scans, adults & others),
        }
        for rate in _RATES:
            verifier = Verifier(api, recognizer, sample, rate)
            for name, (seconds, pairs) in groups.items():
                for kind, chosen in (("same", same), ("different", ~same)):
                    share = verifier.matched_across(originals, seconds, pairs & chosen)
                    figures[f"{name}, {kind}, matched at {rate:g}"] = share
    output.table([{"figure": name, "%": percent(share)} for name, share in figures.items()], as_json)


def passport_scan(path: Path) -> bytes:
    """The photo as a copier might give it: small, grey, flat, soft, with a security pattern and grain."""
    photo = decoding.to_pil(path)
    grey = ImageOps.contain(photo.convert("L"), (160, 206)).filter(ImageFilter.GaussianBlur(0.7))
    y, x = np.mgrid[: grey.height, : grey.width]
    pattern = 6 * np.sin(y + 3 * np.sin(x / 9)) + np.random.default_rng(0).normal(0, 4, y.shape)
    scan = io.BytesIO()
    PIL.Image.fromarray((np.asarray(grey) * 0.7 + 50 + pattern).clip(0, 255).astype(np.uint8)).save(
        scan, "JPEG", quality=60
    )
    return scan.getvalue()


def _main(faces: list[Face]) -> Face | None:
    return faces[0] if faces else None
