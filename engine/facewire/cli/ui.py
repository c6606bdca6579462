"""`ui`."""

import html
import re
import secrets
import socket
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from facewire import settings
from facewire.cli import serve, serve_options
from facewire.terminal import output
from facewire.terminal.options import Models, OnlyPlugins, PluginSettings, SkipPlugins, Store, Triton, Weights

_ANY_PORT = "127.0.0.1:0"


def ui(
    context: typer.Context,
    http: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help=f"Its address. Default: FACEWIRE_HTTP, or {settings.CONSOLE_ADDRESS}, or a free port.",
        ),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open it in a browser.")] = True,
    store: Store = None,
    models: Models = None,
    record: serve_options.Record = None,
    keep_days: serve_options.KeepDays = None,
    collection: serve_options.Collection = None,
    cameras: serve_options.Cameras = None,
    camera_plugins: serve_options.CameraPlugins = None,
    weights: Weights = None,
    triton: Triton = None,
    restorers: serve_options.Restorers = None,
    only_plugins: OnlyPlugins = None,
    skip_plugins: SkipPlugins = None,
    plugin_settings: PluginSettings = None,
    cores: serve_options.Cores = None,
) -> None:
    """Run the server, and open its console in a browser.

    Without FACEWIRE_API_KEY, it makes a key for this run, and prints a link that signs in. The other
    variables of `serve` apply too; gRPC takes a free port unless FACEWIRE_LISTEN names one.
    """
    given = serve.read(context)
    key = None if given.api_key is not None else secrets.token_urlsafe(32)
    defaults = {"http": _free_address(), "listen": _ANY_PORT, "api_key": key, "log_format": "text"}
    given = given.model_copy(update={k: v for k, v in defaults.items() if k not in given.model_fields_set})

    def announce(address: str) -> None:
        if "://" not in address:
            return
        link = re.sub(r"//(0\.0\.0\.0|\[::\]):", "//localhost:", address) + (f"/#key={key}" if key else "/")
        output.say(f"The console is at {link}")
        if key:
            output.say("The link signs in, so keep it to yourself. It works until you stop with Ctrl+C.")
        if browser:
            _open(_redirect(link, stack) if key else link)

    with ExitStack() as stack:
        serve.run(context, given, announce)


def _free_address() -> str:
    host, _, port = settings.CONSOLE_ADDRESS.partition(":")
    try:
        socket.create_server((host, int(port))).close()
    except OSError:
        return _ANY_PORT
    return settings.CONSOLE_ADDRESS


def _redirect(link: str, stack: ExitStack) -> str:
    """The URL of a private file that leads to `link`. Other users can read a browser's command line."""
    page = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="facewire-")), "open.html")
    target = html.escape(link)
    page.write_text(
        f'<!doctype html><meta http-equiv="refresh" content="0;url={target}"><title>facewire</title>'
        f'<a href="{target}">Open the console</a>'
    )
    return page.as_uri()


def _open(url: str) -> None:
    import webbrowser

    # Some browsers' commands return only when their window is closed.
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
