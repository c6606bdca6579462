"""The options of `serve`. One that is not given is None, and `ServerEnvironment` supplies its value."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from facewire import settings


def _option(name: str, help: str, metavar: str | None = None, default: object = None) -> Any:
    fallback = "" if default is None else f", or {default}"
    variable = f"FACEWIRE_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", metavar=metavar, help=f"{help} Default: {variable}{fallback}.")


def for_engine(context: typer.Context) -> dict[str, Any]:
    """The arguments of `Engine` that decide what it computes, and where. `reindex` takes them too."""
    from facewire.plugin_host import selection

    given = context.params
    return {
        **{name: given[name] for name in ("weights", "triton", "cores")},
        **{name: given[name] or None for name in ("restorers", "only_plugins", "skip_plugins")},
        "plugin_settings": selection.parse(given["plugin_settings"] or ()),
    }


Listen = Annotated[
    str | None, _option("listen", "Port 0 picks a free one.", "HOST:PORT", settings.DEFAULT_ADDRESS)
]
Http = Annotated[str | None, _option("http", "Serve the API over HTTP too.", "HOST:PORT")]
HttpHosts = Annotated[
    list[str] | None,
    typer.Option(
        "--http-host",
        metavar="NAME",
        help="A name by which it is reached, as through a proxy. Default: FACEWIRE_HTTP_HOSTS.",
    ),
]
Restorers = Annotated[
    list[str] | None,
    typer.Option("--restorer", metavar="NAME", help="A restorer to apply. Default: FACEWIRE_RESTORERS."),
]
Cores = Annotated[int | None, _option("cores", "How many to use.", "N", "all that are allowed")]
TlsCert = Annotated[Path | None, _option("tls-cert", "A PEM certificate chain.", "FILE")]
TlsKey = Annotated[Path | None, _option("tls-key", "Its PEM private key.", "FILE")]
Insecure = Annotated[bool | None, _option("insecure", "Listen beyond loopback without a key or TLS.")]
Metrics = Annotated[
    str | None, _option("metrics", "Serve /metrics, /readyz and /livez over HTTP.", "HOST:PORT")
]
LogFormat = Annotated[
    Literal["json", "text"] | None, _option("log-format", "How to log.", None, "text only on a terminal")
]
LogLevel = Annotated[
    Literal["debug", "info", "warning"] | None, _option("log-level", "debug logs every call.", None, "info")
]
LogExceptionText = Annotated[
    bool | None, _option("log-exception-text", "Log what unexpected exceptions say, which may name people.")
]
MaxCalls = Annotated[int | None, _option("max-calls", "Single calls in flight.", "N", settings.MAX_CALLS)]
MaxStreams = Annotated[int | None, _option("max-streams", "Open streams.", "N", settings.MAX_STREAMS)]
MaxQueuedMib = Annotated[
    int | None,
    _option("max-queued-mib", "Pictures held for calls, and for streams.", "N", settings.MAX_QUEUED_MIB),
]
MaxMessageMib = Annotated[
    int | None, _option("max-message-mib", "The largest request.", "N", "two of the largest pictures")
]
RequestTimeout = Annotated[
    float | None,
    _option(
        "request-timeout", "How long a call may take to send.", "SECONDS", settings.REQUEST_TIMEOUT_SECONDS
    ),
]
DrainDelay = Annotated[
    float | None, _option("drain-delay", "After SIGTERM, serve this long while not ready.", "SECONDS", 0)
]
Grace = Annotated[
    float | None,
    _option("grace", "Then give what is in flight this long to finish.", "SECONDS", settings.GRACE_SECONDS),
]
MaxConnectionAge = Annotated[
    float | None, _option("max-connection-age", "Behind a balancer: make clients connect afresh.", "SECONDS")
]
Record = Annotated[
    bool | None, _option("record", "Store the visits of the cameras, and of the streams that ask for it.")
]
KeepDays = Annotated[
    float | None, _option("keep-days", "How long recorded visits are kept.", "DAYS", settings.KEEP_DAYS)
]
Collection = Annotated[
    str | None, _option("collection", "The one that the cameras search, and whose events are sent.", "NAME")
]
Cameras = Annotated[
    list[str] | None,
    typer.Option(
        "--camera",
        metavar="NAME=URL",
        help="Watch it; may be repeated. NAME=env:VARIABLE hides a password. Default: FACEWIRE_CAMERAS.",
    ),
]
CameraPlugins = Annotated[
    list[str] | None,
    typer.Option(
        "--camera-plugin", metavar="NAME", help="An analyzer for them. Default: FACEWIRE_CAMERA_PLUGINS."
    ),
]
CameraFalseMatchRate = Annotated[
    float | None,
    _option(
        "camera-false-match-rate", "The share of strangers whom they may name.", "RATE", settings.SEARCH_RATE
    ),
]
CameraMinConfidence = Annotated[
    float | None,
    _option("camera-min-confidence", "What their faces must reach.", "LEVEL", "by a face's size"),
]
CameraLinger = Annotated[
    float | None,
    _option("camera-linger", "Someone unseen for this long has left.", "SECONDS", settings.LINGER_SECONDS),
]
Webhook = Annotated[
    str | None, _option("webhook", "Post events there, signed with FACEWIRE_WEBHOOK_SECRET.", "URL")
]
Mqtt = Annotated[str | None, _option("mqtt", "Publish events to mqtt[s]://USER:PASSWORD@HOST/PREFIX.", "URL")]
