"""An outside plugin with attributes of every kind, and a gatekeeper that passes nobody."""

from facewire.plugin import Analyzer, Attribute, Gatekeeper, Reason, Refusal, hookimpl


class Badge(Analyzer):
    name = "badge"

    def analyze(self, faces):
        said = {
            "badge_colour": Attribute("<i>teal</i>", 0.75),
            "height": Attribute(value=1.5),
            "pose": Attribute(vector=(1, 2, 3)),
        }
        return [said] * len(faces)


class Sceptic(Gatekeeper):
    name = "sceptic"

    def analyze(self, faces):
        return [{"presence": Attribute("spoof")}] * len(faces)

    def refusal(self, attributes):
        return Refusal(Reason.LOW_QUALITY, "It seems to be a print.")


@hookimpl
def register_analyzers(register):
    register(Badge())
    register(Sceptic())
