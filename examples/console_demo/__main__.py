"""Fills a gallery, and runs `facewire ui` on it. Options that are not its own go to that command."""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from pathlib import Path

from PIL import Image, ImageFilter, ImageOps

import facewire
from facewire import cli, testing

from . import cast, lobby

_COLLECTION, _DOOR, _PLUGINS = "Office", "Front door", ["age"]
_DAYS = 4


def enrol(engine: facewire.Engine) -> None:
    engine.create_collection(_COLLECTION)
    for (name, path), team in zip(testing.portraits().items(), ("Flight", "Engineering"), strict=True):
        engine.enroll(_COLLECTION, name, path)
        engine.enroll(_COLLECTION, name, cast.portrait(name))
        engine.set_labels(_COLLECTION, name, {"team": team})
    for name, (_, team) in cast.STAFF.items():
        engine.enroll(_COLLECTION, name, cast.portrait(name))
        engine.set_labels(_COLLECTION, name, {"team": team})
    # Three mistakes, for the audit to find.
    engine.enroll(_COLLECTION, "D. Wright", ImageOps.mirror(cast.portrait("Daniel Wright")))
    engine.enroll(_COLLECTION, "Grace Hopper", cast.portrait("Ruth Adler").rotate(4, fillcolor="white"))
    blurred = cast.portrait("Omar Haddad").crop((80, 58, 220, 198)).filter(ImageFilter.GaussianBlur(7))
    engine.enroll(_COLLECTION, "Omar Haddad", blurred.resize((112, 112)), aligned=True)


def past(source: str, hours: tuple[tuple[float, float], ...], share: float) -> Iterator[facewire.Frame]:
    """The frames of the last few days. In each of `hours`, that `share` of the people pass."""
    chance, passes = random.Random(source), []
    for day in range(_DAYS):
        midnight = datetime.combine(date.today() - timedelta(day), datetime.min.time()).timestamp()
        for who in [*testing.portraits(), *cast.STAFF, *cast.STRANGERS]:
            if chance.random() < share * (0.6 if who in cast.STRANGERS else 1):
                passes += [(midnight + 3600 * chance.uniform(*period), who) for period in hours]
    for arrival, who in sorted(passes):
        if arrival < time.time() - 60:
            picture: Image.Image = cast.portrait(who)
            yield from (facewire.Frame(picture, arrival + step * 0.8) for step in range(chance.randint(3, 6)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models", help="a folder of model files, or builtin; by default they are downloaded"
    )
    arguments, rest = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder, testing.camera(lobby.picture) as camera:
        store = Path(folder, "gallery.db")
        print("Enrolling the sample people, and recording their last few days...", flush=True)
        with facewire.Engine(store, arguments.models) as engine:
            enrol(engine)
            for source, hours, share in (
                (_DOOR, ((7.5, 10), (15.5, 18.5)), 0.7),
                ("Canteen", ((11.5, 13.5),), 0.3),
            ):
                frames = past(source, hours, share)
                for _ in engine.stream(
                    frames, collection=_COLLECTION, source=source, record=True, plugins=_PLUGINS
                ):
                    pass
        sys.argv[1:] = [
            *("ui", "--store", str(store), "--collection", _COLLECTION, "--record"),
            *("--camera", f"{_DOOR}={camera}", *(f"--camera-plugin={name}" for name in _PLUGINS)),
            *(["--models", arguments.models] if arguments.models else []),
            *rest,
        ]
        cli.main()


if __name__ == "__main__":
    try:
        main()
    except facewire.FacewireError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
