"""The `age` attribute."""

from pathlib import Path

from facewire.plugin import Analyzer, Attribute, Faces, Network

AGE = Network("age", Path(__file__).parent / "data/age.onnx")
"""From the embedder's crops to years, shaped (n, 1). `facewire train age` makes it."""


class AgeEstimator(Analyzer):
    """Adds `age`, whose value is in years."""

    name = "age"
    aliases = ("age-invariant",)
    networks = (AGE,)

    def analyze(self, faces: Faces) -> list[dict[str, Attribute]]:
        years = faces.run(AGE, faces.crops())[0]
        return [{"age": Attribute(value=value)} for (value,) in years.tolist()]
