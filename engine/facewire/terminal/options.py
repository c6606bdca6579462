"""The options that commands share, and the engine or server that they lead to."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import facewire
from facewire import settings
from facewire.terminal import output

if TYPE_CHECKING:
    from facewire.api import Api


def _or_variable(option: typer.CallbackParam, given: str | None) -> str | None:
    """An option that is not given has the value of its `FACEWIRE_*` variable."""
    from facewire.common.environment import Environment

    return getattr(Environment.read(), str(option.name)) if given is None else given


Server = Annotated[
    str | None,
    typer.Option(
        callback=_or_variable,
        metavar="HOST:PORT",
        help="Use this server, not an in-process engine. Default: FACEWIRE_SERVER.",
    ),
]
Store = Annotated[
    str | None,
    typer.Option(
        metavar="FILE|URL",
        help="The gallery: SQLite, or postgresql://… Default: FACEWIRE_STORE, or one in your data folder.",
    ),
]
Models = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR|builtin", help="The detector and embedder. Default: FACEWIRE_MODELS, or `models use`."
    ),
]
Weights = Annotated[
    Path | None, typer.Option(metavar="DIR", help="What `facewire train` wrote. Default: FACEWIRE_WEIGHTS.")
]
Triton = Annotated[
    str | None,
    typer.Option(
        callback=_or_variable,
        metavar="HOST:PORT",
        help="Run the networks on this Triton. Default: FACEWIRE_TRITON.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Aligned = Annotated[bool, typer.Option("--aligned", help="Each picture is already one cropped face.")]
MinConfidence = Annotated[
    float | None,
    typer.Option(help="Report faces that reach this, up to 1. Default: it depends on a face's size."),
]
Recognizer = Annotated[str | None, typer.Option(metavar="NAME", help="See `facewire plugins`.")]
OnlyPlugins = Annotated[
    list[str] | None,
    typer.Option("--only-plugin", metavar="NAME", help="Load no others. Default: FACEWIRE_ONLY_PLUGINS."),
]
SkipPlugins = Annotated[
    list[str] | None,
    typer.Option("--skip-plugin", metavar="NAME", help="Do not load it. Default: FACEWIRE_SKIP_PLUGINS."),
]
PluginSettings = Annotated[
    list[str] | None,
    typer.Option(
        "--plugin-setting", metavar="PLUGIN.SETTING=VALUE", help="Adds to FACEWIRE_PLUGIN_SETTINGS."
    ),
]
Plugins = Annotated[
    list[str] | None, typer.Option("--plugin", metavar="NAME", help="An analyzer to run; may be repeated.")
]
CollectionName = Annotated[str, typer.Argument(metavar="COLLECTION")]
Pictures = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Pictures, or folders of them.")]


def with_progress_bar(engine: facewire.Engine) -> facewire.Engine:
    """On a terminal, re-embedding shows a bar in place of its log."""
    if sys.stderr.isatty():
        engine.show_progress = output.progress
    return engine


def connect(
    server: str | None,
    store: str | None = None,
    models: Path | None = None,
    *,
    create: bool = False,
    keep_days: float = settings.KEEP_DAYS,
) -> Api:
    """Only a command that adds to the gallery should `create` a store that is missing."""
    from facewire.common.environment import Environment
    from facewire.common.process import dedicate_to_engine

    if server is None:
        dedicate_to_engine()
        return with_progress_bar(
            facewire.Engine(store, models, preload=False, create_store=create, keep_days=keep_days)
        )
    if ignored := "store" if store else "models" if models else None:
        raise typer.BadParameter(
            f"A server has its own {ignored}; give --server (or FACEWIRE_SERVER) or --{ignored}, not both."
        )
    environment = Environment.read()
    return facewire.Client(
        server, environment.api_key, tls=environment.tls_ca == "system" or environment.tls_ca
    )
