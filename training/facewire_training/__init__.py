"""Data sets, recipes and evaluations. The engine finds them by entry point, like any plugin."""

from collections.abc import Callable

from facewire.plugin import Command, hookimpl


@hookimpl
def register_commands(register: Callable[[Command], None]) -> None:
    evaluations = {
        "lfw": "Verification accuracy on LFW's 6,000 pairs.",
        "small-faces": "LFW with one face of each pair a few pixels wide.",
        "damaged": "False matches among blurred, dark, covered and turned faces, and among things.",
        "strangers": "How many enrolled people, and how many strangers, get a name.",
        "detection": "Faces found and missed, against dlib-style XML boxes.",
        "tracking": "What tracking reports of a clip, and how fresh a live stream stays.",
        "age": "The age attribute's error on UTKFace's test part.",
        "cross-age": "Matching across years, and among children, on FG-NET.",
        "cross-age-paper": "The cross-age paper's method on FG-NET people that it did not train on.",
        "gabor": "The gabor recognizer as served, by probe size, on a set such as ORL or Yale.",
        "lowres-paper": "The low-resolution paper's tables and plots, on ORL or Yale.",
        "gender": "The gender attribute's accuracy and calibration, on UTKFace or LFW.",
        "gender-ablation": "The gender paper's three networks, trained alike at the shipped size.",
        "wavelet": "The wavelet-adaboost recognizer as served, beside the default one.",
        "wavelet-paper": "The wavelet paper's tables, with a plot.",
    }
    recipes = {
        "detector": "The built-in detector.",
        "embedder": "The built-in embedder, or one for your own people.",
        "legibility": "The network that tells the default recognizer how much of a face can be read.",
        "lowres": "The network that restores small faces before they are embedded.",
        "age": "The small network behind the age attribute.",
        "age-invariant": "The cross-age paper's Siamese ResNet, with its texture features.",
        "gender": "The dual-path network behind the gender attribute.",
        "wavelet": "The wavelet paper's ResNet-14, for the wavelet-adaboost recognizer.",
    }
    for name, summary in evaluations.items():
        register(Command("eval", name, f"{__name__}.evaluations.{name.replace('-', '_')}:evaluate", summary))
    for name, summary in recipes.items():
        register(Command("train", name, f"{__name__}.recipes.{name.replace('-', '_')}:train", summary))
