"""The model card that goes with a trained network."""

from collections.abc import Mapping
from pathlib import Path

from facewire.common import files
from facewire_training.kit import outputs


def write_card(
    network: Path,
    *,
    summary: str,
    data: str,
    terms: str,
    retrain: str,
    settings: Mapping[str, object],
    results: Mapping[str, object],
) -> None:
    """Write NAME.md beside NAME.onnx. `retrain` is the command; the other texts are Markdown."""
    sections = [
        f"# {network.name}",
        summary,
        f"{network.stat().st_size:,} bytes; SHA-256 `{files.sha256(network)}`.",
        *("## Training data", data),
        *("## Terms", terms),
        *("## Settings", _table("Setting", settings)),
        *(("## Results", _table("Measure", results)) if results else ()),
        *("## Retraining", f"```sh\n{retrain}\nfacewire serve --weights DIR\n```"),
    ]
    outputs.write(network.with_suffix(".md"), ("\n\n".join(sections) + "\n").encode(), outputs.is_card)


def _table(heading: str, rows: Mapping[str, object]) -> str:
    lines = (f"| {name.replace('_', ' ')} | {value} |" for name, value in rows.items())
    return "\n".join([f"| {heading} | Value |", "|---|---|", *lines])
