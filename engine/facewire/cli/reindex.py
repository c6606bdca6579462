"""`reindex`."""

import signal
import sys
from typing import Annotated

import typer

import facewire
from facewire.cli import serve_options
from facewire.cli.backup import store_location
from facewire.errors import FacewireError
from facewire.terminal import output
from facewire.terminal.options import (
    Json,
    Models,
    OnlyPlugins,
    PluginSettings,
    SkipPlugins,
    Store,
    Triton,
    Weights,
    with_progress_bar,
)


def reindex(
    context: typer.Context,
    collections: Annotated[
        list[str] | None, typer.Argument(metavar="[COLLECTION]...", help="Default: all.")
    ] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Then erase other models' vectors.")] = False,
    as_json: Json = False,
    store: Store = None,
    models: Models = None,
    weights: Weights = None,
    triton: Triton = None,
    restorers: serve_options.Restorers = None,
    only_plugins: OnlyPlugins = None,
    skip_plugins: SkipPlugins = None,
    plugin_settings: PluginSettings = None,
    cores: serve_options.Cores = None,
) -> None:
    """Embed the stored faces that have no vector for these models.

    It can run beside a server, and resumes where it was stopped. Give it the models, weights, restorers and
    plugins that the server will have.
    """
    from facewire.common.process import dedicate_to_engine

    dedicate_to_engine()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    store_location(store).open(create=False).close()  # Even the default store must exist.
    engine = facewire.Engine(
        store,
        models,
        **serve_options.for_engine(context),
        preload=False,
        create_store=False,
    )
    failed = False
    with with_progress_bar(engine):
        every = [collection.name for collection in engine.collections()]
        _ = engine.pipeline  # Missing models are one error, not one a collection.
        for name in dict.fromkeys(collections or every):
            try:
                done = engine.reindex(name, prune=prune)
            except FacewireError as error:
                failed = True
                if as_json:
                    output.record({"collection": name, "error": error})
                else:
                    output.complain(error, name)
                continue
            if as_json:
                output.record({**vars(done), "error": None})
            else:
                output.say(f"Reindexed {name}: faces embedded {done.embedded}, vectors pruned {done.pruned}.")
    raise typer.Exit(output.FAILED if failed else 0)
