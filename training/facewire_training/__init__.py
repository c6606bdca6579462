"""Data sets, recipes and evaluations. The engine finds them by entry point, like any plugin."""

from collections.abc import Callable

from facewire.plugin import Command, hookimpl


@hookimpl
def register_commands(register: Callable[[Command], None]) -> None:
    evaluations = {
        "lfw": "Verification accuracy on LFW's 6,000 pairs.",
        "strangers": "How many enrolled people, and how many strangers, get a name.",
        "detection": "Faces found and missed, against dlib-style XML boxes.",
    }
    for name, summary in evaluations.items():
        register(Command("eval", name, f"facewire_training.evaluations.{name}:evaluate", summary))
