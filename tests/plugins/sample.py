"""An outside plugin that uses all four kinds of registration."""

from pathlib import Path

import numpy as np

from facewire.plugin import Analyzer, Attribute, Command, Network, Recognizer, Restorer, hookimpl

MEAN = Network("mean-colour", Path(__file__).with_name("mean.onnx"))


class Colour(Analyzer):
    name = "colour"
    networks = (MEAN,)

    def analyze(self, faces):
        (means,) = faces.run(MEAN, faces.crops(16, order="rgb"))
        return [
            {
                "colour": Attribute("rgb"[mean.argmax()], np.float32(0.5), vector=mean),
                "size": Attribute(value=size),
            }
            for mean, size in zip(means, faces.native_size, strict=True)
        ]


class Careless(Analyzer):
    name = "careless"

    def analyze(self, faces):
        faces.crops()[:] = 0
        return [{}] * len(faces)


class Halves(Recognizer):
    name = "halves"
    version = "1"

    def encode(self, faces):
        return faces.embeddings[:, :64] * 2


class Mirror(Restorer):
    name = "mirror"
    version = "1"

    def restore(self, crops, faces):
        return crops[:, :, ::-1]


def greet(name: str = "nobody"):
    print(f"Hello, {name}")


@hookimpl
def register_analyzers(register):
    register(Colour())
    register(Careless())


@hookimpl
def register_recognizers(register):
    register(Halves())


@hookimpl
def register_restorers(register):
    register(Mirror())


@hookimpl
def register_commands(register):
    register(Command("train", "greet", "sample:greet", "Says hello."))
