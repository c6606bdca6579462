"""Data sets, recipes and evaluations. The engine finds them by entry point, like any plugin."""

from collections.abc import Callable

from facewire.plugin import Command, hookimpl

# Each command's module, and its help.
_EVALUATIONS = {
    "lfw": ("verification.lfw", "Verification accuracy on LFW's 6,000 pairs."),
    "cfp": ("verification.cfp", "Verification accuracy on CFP's frontal and profile pairs."),
    "small-faces": ("verification.small_faces", "LFW with one face of each pair a few pixels wide."),
    "damaged": ("verification.degraded", "False matches among degraded faces, and among non-faces."),
    "quality": ("verification.quality", "How often each quality issue is reported, and enrolment refused."),
    "cross-age": ("verification.cross_age", "Matching across years, and among children, on FG-NET."),
    "strangers": ("identification.open_set", "Open-set identification: TPIR and FPIR."),
    "look-alikes": ("identification.look_alikes", "TPIR, FPIR and FMR within a group, such as children."),
    "audit": ("identification.planted_errors", "How many planted duplicates and wrong photos audit finds."),
    "visitors": ("identification.visitors", "How many returning strangers are linked, and how many wrongly."),
    "gabor": ("identification.gabor", "The gabor recognizer by probe size, on a set such as ORL or Yale."),
    "wavelet": ("identification.wavelet", "The wavelet-adaboost recognizer beside the default one."),
    "clustering": ("clustering", "BCubed precision, recall and F of `facewire cluster`."),
    "detection": ("detection.boxes", "Faces found and missed, against labelled boxes."),
    "tracking": ("detection.tracking", "What tracking reports of a clip, and a live stream's latency."),
    "age": ("attributes.age", "The age attribute's error on UTKFace's test part."),
    "gender": ("attributes.gender", "The gender attribute's accuracy and calibration, on UTKFace or LFW."),
    "liveness": ("attributes.liveness", "APCER and BPCER of the liveness check, on pictures and in clips."),
    "cross-age-paper": ("papers.cross_age", "The cross-age paper's method on unseen FG-NET people."),
    "gender-ablation": ("papers.gender_ablation", "The gender paper's three networks, trained alike."),
    "lowres-paper": ("papers.lowres", "The low-resolution paper's tables and plots, on ORL or Yale."),
    "wavelet-paper": ("papers.wavelet", "The wavelet paper's tables, with a plot."),
}
_RECIPES = {
    "detector": ("detector", "The built-in detector."),
    "embedder": ("embedder", "The built-in embedder, or one for your own people."),
    "legibility": ("quality", "The quality network that scales embeddings."),
    "quality-issues": ("quality_issues", "The quality network that names issues and refuses non-faces."),
    "lowres": ("lowres", "The super-resolution network that restores small faces."),
    "age": ("age", "The small network behind the age attribute."),
    "age-invariant": ("age_invariant", "The cross-age paper's Siamese ResNet, with its texture features."),
    "gender": ("gender", "The dual-path network behind the gender attribute."),
    "liveness": ("liveness", "The network that tells a person from a print or a screen."),
    "wavelet": ("wavelet", "The wavelet paper's ResNet-14, for the wavelet-adaboost recognizer."),
}


@hookimpl
def register_commands(register: Callable[[Command], None]) -> None:
    for name, (module, summary) in _EVALUATIONS.items():
        register(Command("eval", name, f"{__name__}.evaluations.{module}:evaluate", summary))
    for name, (package, summary) in _RECIPES.items():
        register(Command("train", name, f"{__name__}.recipes.{package}.command:train", summary))
