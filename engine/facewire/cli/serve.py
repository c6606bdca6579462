"""`serve`."""

import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import typer

import facewire
from facewire.cli import serve_options
from facewire.terminal import output
from facewire.terminal.options import Models, OnlyPlugins, PluginSettings, SkipPlugins, Store, Triton, Weights

if TYPE_CHECKING:
    from facewire.common.environment import ServerEnvironment


def serve(
    context: typer.Context,
    listen: serve_options.Listen = None,
    http: serve_options.Http = None,
    http_hosts: serve_options.HttpHosts = None,
    store: Store = None,
    models: Models = None,
    weights: Weights = None,
    triton: Triton = None,
    restorers: serve_options.Restorers = None,
    only_plugins: OnlyPlugins = None,
    skip_plugins: SkipPlugins = None,
    plugin_settings: PluginSettings = None,
    cores: serve_options.Cores = None,
    tls_cert: serve_options.TlsCert = None,
    tls_key: serve_options.TlsKey = None,
    insecure: serve_options.Insecure = None,
    metrics: serve_options.Metrics = None,
    log_format: serve_options.LogFormat = None,
    log_level: serve_options.LogLevel = None,
    log_exception_text: serve_options.LogExceptionText = None,
    max_calls: serve_options.MaxCalls = None,
    max_streams: serve_options.MaxStreams = None,
    max_queued_mib: serve_options.MaxQueuedMib = None,
    max_message_mib: serve_options.MaxMessageMib = None,
    request_timeout: serve_options.RequestTimeout = None,
    drain_delay: serve_options.DrainDelay = None,
    grace: serve_options.Grace = None,
    max_connection_age: serve_options.MaxConnectionAge = None,
    record: serve_options.Record = None,
    keep_days: serve_options.KeepDays = None,
    collection: serve_options.Collection = None,
    cameras: serve_options.Cameras = None,
    camera_plugins: serve_options.CameraPlugins = None,
    camera_false_match_rate: serve_options.CameraFalseMatchRate = None,
    camera_min_confidence: serve_options.CameraMinConfidence = None,
    camera_linger: serve_options.CameraLinger = None,
    webhook: serve_options.Webhook = None,
    mqtt: serve_options.Mqtt = None,
) -> None:
    """Run the server: gRPC, and HTTP if asked.

    Callers need a key if one is set: FACEWIRE_API_KEY allows everything, and FACEWIRE_RECOGNITION_KEY
    allows only recognising.
    """
    run(context, read(context), lambda address: output.say(f"Listening on {address}"))


def read(context: typer.Context) -> ServerEnvironment:
    """The command's options, and the variables for the rest."""
    # A container's first process ignores a signal that has no handler, and loading may take a while.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from facewire.common.environment import ServerEnvironment

    options = {name: context.params.get(name) for name in ServerEnvironment.model_fields}
    return ServerEnvironment.read(
        **{name: None if each in ((), []) else each for name, each in options.items()}
    )


def run(context: typer.Context, given: ServerEnvironment, on_ready: Callable[[str], None]) -> None:
    """Until a signal. `on_ready` is given each address that is listened on."""
    as_json = given.log_format == "json" if given.log_format else not sys.stderr.isatty()
    if as_json:
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # gRPC's core writes lines of its own.
    import asyncio

    from facewire.common.process import dedicate_to_engine
    from facewire.rpc import conversion
    from facewire.server import lifecycle, logs
    from facewire.server.access import Access
    from facewire.server.grpc.transport import GrpcTransport
    from facewire.server.limits import Limits
    from facewire.server.site import Site

    logs.configure(as_json, given.log_level, given.log_exception_text)
    if (given.tls_cert is None) != (given.tls_key is None):
        raise typer.BadParameter("--tls-cert and --tls-key go together.")
    tls = (given.tls_key, given.tls_cert) if given.tls_key and given.tls_cert else None
    keys = given.api_key, given.recognition_key
    access = Access(given.listen, *keys, tls, given.insecure, given.http)
    message_bytes = given.max_message_mib * 2**20 if given.max_message_mib else conversion.MAX_MESSAGE_BYTES
    limits = Limits(
        given.max_calls, given.max_streams, given.max_queued_mib * 2**20, message_bytes, given.request_timeout
    )
    config = lifecycle.ServerConfig(
        limits, given.metrics, given.drain_delay, given.grace, given.max_connection_age
    )
    site = Site(given)
    transports: list[Callable[[lifecycle.Server], lifecycle.Transport]] = [GrpcTransport]
    if given.http is not None:
        from facewire.server.http.transport import HttpTransport

        transports.append(partial(HttpTransport, given.http, given.http_hosts, site))
    dedicate_to_engine()
    with (
        facewire.Engine(
            context.params["store"],
            context.params["models"],
            **serve_options.for_engine(context),
            fallback=access.local,
            record=given.record,
            keep_days=given.keep_days,
        ) as engine,
        site.running(engine),
    ):
        engine.load_collections(wait=False)
        asyncio.run(lifecycle.serve(engine, access, config, transports, on_ready))
