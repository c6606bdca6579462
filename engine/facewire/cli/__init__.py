"""The command line. Each command imports the engine only when it runs, so that `--help` is quick."""

import atexit
import gc
import logging
import sys
from typing import Annotated

import typer

from facewire.cli import (
    backup,
    bench,
    cluster,
    gallery,
    models,
    plugins,
    recognise,
    reindex,
    serve,
    ui,
    upkeep,
    visits,
    watch,
)
from facewire.errors import FacewireError
from facewire.terminal import output

app = typer.Typer(
    help="Find faces in pictures and say whose they are.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    serve.serve,
    ui.ui,
    recognise.analyze,
    recognise.verify,
    gallery.enroll,
    recognise.identify,
    cluster.cluster,
    watch.watch,
    visits.visits,
    gallery.people,
    gallery.forget,
    upkeep.audit,
    upkeep.rename,
    upkeep.label,
    upkeep.move_face,
    upkeep.face_image,
    reindex.reindex,
    backup.export,
    plugins.plugins,
    bench.bench,
):
    app.command()(command)
app.command("import")(backup.import_)
app.add_typer(models.app, name="models")
plugins.add_group(app, "eval", "Measure accuracy on a data set.")
plugins.add_group(app, "train", "Run a plugin's training recipe.")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        output.say(f"facewire {version('facewire')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """The options that come before a command."""


def main() -> None:
    atexit.register(gc.freeze)  # Or Python would search all the libraries for garbage on its way out.
    logging.basicConfig(format="%(message)s")
    logging.getLogger("facewire").setLevel(logging.INFO)
    try:
        app(prog_name="facewire")
    except (FacewireError, OSError) as error:
        output.complain(error)
        sys.exit(output.FAILED)
