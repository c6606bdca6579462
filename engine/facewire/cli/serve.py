"""`serve`."""

from __future__ import annotations

import ctypes
import os
import platform
from pathlib import Path
from typing import Annotated

import typer

import facewire
from facewire import settings
from facewire.cli import output
from facewire.cli.options import Models, OnlyPlugins, PluginSettings, SkipPlugins, Store, Triton, Weights

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def serve(
    listen: Annotated[
        str, typer.Option(envvar="FACEWIRE_LISTEN", metavar="HOST:PORT", help="Port 0 picks a free one.")
    ] = settings.DEFAULT_ADDRESS,
    store: Store = None,
    models: Models = None,
    weights: Weights = None,
    triton: Triton = None,
    restorers: Annotated[
        list[str] | None,
        typer.Option("--restorer", envvar="FACEWIRE_RESTORERS", metavar="NAME", help="A restorer to apply."),
    ] = None,
    only_plugins: OnlyPlugins = None,
    skip_plugins: SkipPlugins = None,
    plugin_settings: PluginSettings = None,
    cores: Annotated[
        int | None, typer.Option(envvar="FACEWIRE_CORES", min=1, help="Default: all that are allowed.")
    ] = None,
    tls_cert: Annotated[
        Path | None, typer.Option(envvar="FACEWIRE_TLS_CERT", metavar="FILE", help="A PEM certificate chain.")
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(envvar="FACEWIRE_TLS_KEY", metavar="FILE", help="Its PEM private key.")
    ] = None,
    insecure: Annotated[
        bool,
        typer.Option(
            "--insecure", envvar="FACEWIRE_INSECURE", help="Listen beyond loopback without a key or TLS."
        ),
    ] = False,
) -> None:
    """Run the gRPC server. If FACEWIRE_API_KEY is set, callers must give that key."""
    import asyncio

    import cv2

    from facewire import server
    from facewire.hosting import choice
    from facewire.server.access import Access

    if (tls_cert is None) != (tls_key is None):
        raise typer.BadParameter("--tls-cert and --tls-key go together.")
    tls = (tls_key.read_bytes(), tls_cert.read_bytes()) if tls_key and tls_cert else None
    access = Access(listen, os.environ.get("FACEWIRE_API_KEY"), tls, insecure)
    cv2.setNumThreads(0)  # The workers already fill the cores.
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each thread's heap keeps the space of the largest pictures that it ever held.
        for parameter in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(parameter, 3 * 2**20)
    with facewire.Engine(
        store,
        models,
        weights=weights,
        restorers=restorers or (),
        only_plugins=only_plugins or None,
        skip_plugins=skip_plugins or None,
        plugin_settings=choice.parse(plugin_settings or ()),
        triton=triton,
        cores=cores,
    ) as engine:
        engine.load_collections()
        asyncio.run(server.serve(engine, access, lambda address: output.say(f"Listening on {address}")))
