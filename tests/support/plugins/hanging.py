"""Outside plugins that hang on request. `hanging:NAME` is one, and all its parts have that name.

It hangs in HOOK while the file `$HANGS/NAME.HOOK` exists, in the way that the file names.
"""

import os
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from facewire.plugin import LEGIBILITY, Analyzer, FittedRecognizer, Gatekeeper, Network, Restorer, hookimpl
from facewire.recognition.plain import Plain

RELEASE = threading.Event()


def loop(faces):
    while not RELEASE.is_set():
        pass


def resist(faces):
    while not RELEASE.is_set():
        with suppress(BaseException):
            while not RELEASE.is_set():
                np.sort(np.arange(10**5))


def keep_the_engine_busy(faces):
    while not RELEASE.is_set():
        faces.run(LEGIBILITY, faces.crops())


def leave_a_thread(faces):
    threading.Thread(target=RELEASE.wait, daemon=False).start()


WAYS = {
    "block": lambda faces: RELEASE.wait(),
    "wait": lambda faces: None,
    "spin": loop,
    "resist": resist,
    "engine": keep_the_engine_busy,
    "thread": leave_a_thread,
    "slow": lambda faces: time.sleep(0.2),
}


def hang(name, hook, faces=None):
    folder = Path(os.environ["HANGS"])
    with suppress(FileNotFoundError):
        way = (folder / f"{name}.{hook}").read_text()
        with (folder / f"{name}.entered").open("a") as entered:
            entered.write(".")
        while way == "wait" and (folder / f"{name}.{hook}").exists():
            time.sleep(0.01)
        WAYS[way](faces)


class Named:
    version = "1"

    def __init__(self, name):
        self.name = name


class Analyzing(Named, Analyzer):
    def __init__(self, name):
        self.name, self.networks = name, (LEGIBILITY,)
        if name in ("prepare", "samples"):
            self.networks = (Network(name, LEGIBILITY.path, **{name: partial(hang, name, name)}),)

    def analyze(self, faces):
        if self.networks[0] != LEGIBILITY:
            faces.run(self.networks[0], faces.crops())
        if self.name == "lazy":
            return (hang(self.name, "lazy") or {} for _ in range(len(faces)))
        hang(self.name, "analyze", faces)
        return [{}] * len(faces)


class Keeping(Analyzing, Gatekeeper):
    def weigh(self, frames):
        return hang(self.name, "weigh") or {}

    def refusal(self, attributes):
        return hang(self.name, "refusal")


class Encoding(Named, Plain):
    def adapt(self, reference):
        hang(self.name, "adapt")

    def encode(self, faces):
        hang(self.name, "encode")
        return faces.embeddings


class Fitting(Named, FittedRecognizer):
    def encode(self, faces):
        return faces.embeddings

    def fit(self, vectors, people, seed):
        hang(self.name, "fit")
        means = np.array([vectors[people == person].mean(axis=0) for person in np.unique(people)])
        return lambda probes: hang(self.name, "score") or probes @ means.T


class Restoring(Named, Restorer):
    def restore(self, crops, faces):
        hang(self.name, "restore")
        return crops


class Plugin(Named):
    @hookimpl
    def register_analyzers(self, register):
        hang(self.name, "register")
        register((Keeping if self.name in ("weigh", "refusal") else Analyzing)(self.name))

    @hookimpl
    def register_recognizers(self, register):
        register((Fitting if self.name.endswith(("fit", "score")) else Encoding)(self.name))

    @hookimpl
    def register_restorers(self, register):
        register(Restoring(self.name))


def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    hang(name, "import")
    return Plugin(name)
