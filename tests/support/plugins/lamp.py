"""An outside plugin whose gatekeepers go by a lamp in the frame's top left corner."""

from facewire.plugin import Analyzer, Attribute, Gatekeeper, Reason, Refusal, hookimpl

COLOURS = {"green": (0, 255, 0), "red": (0, 0, 255), "blue": (255, 0, 0), "broken": (255, 255, 255)}


class Lamp(Gatekeeper):
    """Green passes, in video from the third frame in a row. Red does not, nor does the frame's right edge."""

    name = "lamp"
    memory = 3

    def analyze(self, faces):
        colour = {pixel: name for name, pixel in COLOURS.items()}[tuple(faces.frame[0, 0].tolist())]
        if colour == "broken":
            raise ValueError(colour)
        return [{"lamp": Attribute("red" if x > 340 else colour)} for x in faces.landmarks[:, 2, 0]]

    def weigh(self, frames):
        labels = [each["lamp"].label for each in frames]
        steady = labels[-1] != "green" or labels == ["green"] * 3
        return {"lamp": Attribute(labels[-1] if steady else "blue", value=len(frames))}

    def refusal(self, attributes):
        label = attributes["lamp"].label
        return None if label == "green" else Refusal(Reason.LOW_QUALITY, f"It is {label}.", label == "blue")


class Shadow(Analyzer):
    name = "shadow"

    def analyze(self, faces):
        return [{"lamp": Attribute("green")}] * len(faces)


FAULTS = {
    "weigh-raises": {"weigh": lambda frames: 1 / 0},
    "weigh-list": {"weigh": lambda frames: frames},
    "weigh-text": {"weigh": lambda frames: {"lamp": "green"}},
    "refusal-raises": {"refusal": lambda attributes: 1 / 0},
    "refusal-false": {"refusal": lambda attributes: False},
    "refusal-reason": {"refusal": lambda attributes: Refusal(Reason.UNAVAILABLE, "No.")},
}


@hookimpl
def register_analyzers(register):
    register(Shadow())
    for name, changes in {"lamp": {}, **FAULTS}.items():
        lamp = Lamp()
        vars(lamp).update(changes, name=name)
        register(lamp)
