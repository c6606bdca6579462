"""The `gender` attribute."""

from pathlib import Path

from facewire.plugin import Analyzer, Attribute, Faces, Network

GENDER = Network("gender", Path(__file__).parent / "data/gender.onnx")
"""From the embedder's crops to the chance of `female`, shaped (n, 1). `facewire train gender` makes it."""


class GenderEstimator(Analyzer):
    """Adds `gender`: how the face looks, `female` or `male`, with the chance that the label is right."""

    name = "gender"
    networks = (GENDER,)

    def analyze(self, faces: Faces) -> list[dict[str, Attribute]]:
        return [
            {"gender": Attribute("female" if chance > 0.5 else "male", max(chance, 1 - chance))}
            for (chance,) in faces.run(GENDER, faces.crops())[0].tolist()
        ]
