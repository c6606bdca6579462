"""`models`, `models use`, `models calibrate`, `models reset` and `models export-triton`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import facewire
from facewire.common import files
from facewire.errors import FacewireError, Reason
from facewire.imaging import folders
from facewire.terminal import output
from facewire.terminal.options import (
    Aligned,
    Json,
    Models,
    OnlyPlugins,
    PluginSettings,
    Recognizer,
    SkipPlugins,
    Weights,
)

if TYPE_CHECKING:
    from facewire.models import sources
    from facewire.plugin import Recognizer as RecognizerPlugin
    from facewire.recognition.calibration import Calibration
    from facewire.recognition.embedder import Embedder

log = logging.getLogger(__name__)
app = typer.Typer(invoke_without_command=True)


@app.callback()
def show(
    context: typer.Context, models: Models = None, weights: Weights = None, as_json: Json = False
) -> None:
    """Fetch, check and quantize the models if need be. List them, and each recognizer's calibration."""
    if command := context.invoked_subcommand:
        if models or weights or as_json:
            raise typer.BadParameter(f"Put the options after `{command}`.")
        return
    with facewire.Engine(models=models, weights=weights) as engine:
        embedder, recognizers = engine.pipeline.embedder, engine.pipeline.registry.recognizers
    tables = [_calibration_row(recognizer, embedder) for recognizer in recognizers.values()]
    rows = _model_rows(embedder.models)
    if as_json:
        output.table([rows[0], {**rows[1], "calibrations": tables}], as_json)
    else:
        output.table(rows, as_json)
        output.say("")
        output.table(tables, as_json)


@app.command()
def use(
    models: Annotated[
        str, typer.Argument(metavar="standard|builtin|DIR", help="The hub's, the wheel's, or a folder's.")
    ],
    as_json: Json = False,
) -> None:
    """Confirm or change the models that are used when none are named. Stored faces are embedded again."""
    from facewire.common.environment import Environment
    from facewire.models import choice, sources
    from facewire.runtime import loading

    chosen, found = sources.choose(models)
    for network in (found.detector, found.embedder):
        with loading(network):
            network.onnx()
    choice.record(chosen, replace=True)
    output.table(_model_rows(found), as_json)
    if Environment.read().models:
        log.warning("FACEWIRE_MODELS is set, and overrides this choice.")


def _model_rows(models: sources.Models) -> list[dict[str, object]]:
    return [
        {"name": n.name, "path": n.path, "sha256": files.sha256(n.path), "terms": n.manifest.terms}
        for n in (models.detector, models.embedder)
    ]


def _calibration_row(recognizer: RecognizerPlugin, embedder: Embedder) -> dict[str, object]:
    from facewire.plugin import FittedRecognizer
    from facewire.recognition.calibration_files import CalibrationFiles

    path = table = None
    if isinstance(recognizer, FittedRecognizer):
        state = "not needed"
    elif not all(embedder.weights.network(network).path.exists() for network in recognizer.networks):
        state = "untrained"
    else:
        found = CalibrationFiles(recognizer, embedder.models, embedder.weights)
        path = found.in_use
        table = _table_at(path)
        state = (
            "none" if not path else "unreadable" if not table else "own" if path == found.own else "shipped"
        )
    return {
        "recognizer": recognizer.name,
        "calibration": state,
        "people": table and table.people,
        "pictures": table and table.pictures,
        "path": path,
    }


def _table_at(path: Path | None) -> Calibration | None:
    from facewire.recognition.calibration import Calibration

    return Calibration.load(path) if path and Calibration.is_at(path) else None


def _check_not_worse(people: int, pictures: int, replaced: Path | None) -> None:
    if (old := _table_at(replaced)) and (people < old.people or pictures < old.pictures):
        message = (
            f"The table {replaced} is kept: it was measured on {old.pictures} pictures of {old.people} "
            f"people, and yours, on {pictures} of {people}, would give less accurate thresholds. "
            "Give --replace to use it all the same, or --out with a new file to save it unused."
        )
        raise FacewireError(Reason.ALREADY_EXISTS, message)


@app.command()
def calibrate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Pictures, with one subfolder a person.")],
    recognizer: Recognizer = None,
    aligned: Aligned = False,
    noisy_labels: Annotated[
        bool,
        typer.Option("--noisy-labels", help="Leave out pictures that plainly show another listed person."),
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the table here, and leave it unused.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace even a table of more pictures or people.")
    ] = False,
    as_json: Json = False,
    models: Models = None,
    weights: Weights = None,
) -> None:
    """Measure the score that each false-match rate needs. Engines started afterwards use the result."""
    from facewire.recognition import calibrate
    from facewire.recognition.calibration import Calibration

    pictures = [(person, path) for person, path in folders.people(folder) if person]
    with facewire.Engine(models=models, weights=weights, int8=False) as engine:
        encoder = engine.pipeline.encoder(recognizer)
        encoder.check_compares_pairs()
        found = encoder.calibration_files
        target = files.replaceable(out, Calibration.is_at, "a calibration") if out else found.own
        protected = None if replace else out or found.in_use
        _check_not_worse(len({person for person, _ in pictures}), len(pictures), protected)
        table = calibrate.calibrate(
            engine, pictures, recognizer, aligned, noisy_labels, output.progress, output.complain
        )
    _check_not_worse(table.people, table.pictures, protected)  # Some pictures may have shown no face.
    table.save(target)
    output.table(
        [{"false_match_rate": rate, "score": round(table.threshold(rate), 4)} for rate in table.rates],
        as_json,
    )
    if not as_json:
        output.say(
            f"Used {table.pictures} of {len(pictures)} pictures, of {table.people} people. Wrote {target}"
        )
        if not out:
            output.say(f"To undo: facewire models reset {found.options}")


@app.command()
def reset(
    recognizer: Recognizer = None, as_json: Json = False, models: Models = None, weights: Weights = None
) -> None:
    """Delete the table that `calibrate` saved. Engines started afterwards use the shipped one, if any."""
    with facewire.Engine(models=models, weights=weights, int8=False, preload=False) as engine:
        found = engine.pipeline.encoder(recognizer).calibration_files
    if found.in_use != found.own:
        message = f"You have no calibration of your own for {found.options}. See `facewire models`."
        raise FacewireError(Reason.NOT_FOUND, message)
    found.own.unlink()
    if as_json:
        output.record({"deleted": found.own, "in_use": found.shipped})
    else:
        now = "The shipped table is in use again." if found.shipped else "The recognizer now has no table."
        output.say(f"Deleted {found.own}. {now}")


@app.command()
def export_triton(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The repository. What it holds is kept.")],
    cpu: Annotated[bool, typer.Option("--cpu", help="For a Triton that has no GPU.")] = False,
    models: Models = None,
    weights: Weights = None,
    only_plugins: OnlyPlugins = None,
    skip_plugins: SkipPlugins = None,
    plugin_settings: PluginSettings = None,
    as_json: Json = False,
) -> None:
    """Write a Triton model repository with every network. Give it the options that `serve` gets."""
    from facewire.models import sources
    from facewire.models import weights as trained
    from facewire.plugin_host import selection
    from facewire.plugin_host.registry import Registry
    from facewire.runtime.triton import repository
    from facewire.runtime.triton.models import models_of

    chosen = selection.Selection(
        only_plugins or None, skip_plugins or None, selection.parse(plugin_settings or ())
    )
    rows: list[tuple[str, str | None, str]] = []
    replaced = trained.Weights(weights, Registry(chosen).networks)
    for network in replaced.networks(sources.locate(models, replaced.folder)):
        if not network.path.exists():
            rows.append((network.name, None, "untrained"))
            continue
        try:
            for model in models_of(network):
                rows.append((network.name, model.name, repository.write(model, folder, cpu)))
        except FacewireError as error:
            output.complain(error)
            rows.append((network.name, None, "failed"))
    output.table([dict(zip(("network", "model", "state"), row, strict=True)) for row in rows], as_json)
    if any(state == "failed" for *_, state in rows):
        raise typer.Exit(output.FAILED)
