"""`watch`."""

import signal
import threading
from contextlib import closing, nullcontext
from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from facewire import settings
from facewire.terminal import output
from facewire.terminal.options import Json, MinConfidence, Models, Plugins, Server, Store, connect

if TYPE_CHECKING:
    from facewire.cameras.events import Event, VisitEvent
    from facewire.cameras.sources import Source

_INTERRUPTED = 130


class Send(StrEnum):
    RAW = "raw"
    JPEG = "jpeg"


def watch(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME=]SOURCE...",
            help="A video file, a camera's URL, camera:0, or env:VARIABLE for a URL that holds a password.",
        ),
    ],
    collection: Annotated[str | None, typer.Option(metavar="NAME", help="The people to name.")] = None,
    false_match_rate: Annotated[
        float, typer.Option(help="The share of strangers who may get a name.")
    ] = settings.SEARCH_RATE,
    min_confidence: MinConfidence = None,
    plugins: Plugins = None,
    linger: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Someone unseen for this long has left.")
    ] = settings.LINGER_SECONDS,
    timeout: Annotated[
        float, typer.Option(min=1, metavar="SECONDS", help="A camera or server silent for this long is lost.")
    ] = settings.CAMERA_TIMEOUT_SECONDS,
    send: Annotated[
        Send | None, typer.Option(help="How frames travel. Default: jpeg to another machine, otherwise raw.")
    ] = None,
    draw: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="A folder for annotated videos; for one source, also a file."),
    ] = None,
    record: Annotated[
        bool, typer.Option("--record", help="Store each visit in the collection, with its best face.")
    ] = False,
    keep_days: Annotated[
        float | None,
        typer.Option(
            metavar="DAYS", help=f"How long recorded visits are kept. Default: {settings.KEEP_DAYS}."
        ),
    ] = None,
    start: Annotated[
        datetime | None,
        typer.Option(
            parser=datetime.fromisoformat,
            metavar="TIME",
            help="When the files begin, as 2027-01-04T08:30, in your time zone or a given one. Default: now.",
        ),
    ] = None,
    as_json: Json = False,
    server: Server = None,
    store: Store = None,
    models: Models = None,
) -> None:
    """Say who comes and goes in video files and live camera streams."""
    from facewire.cameras import recording, watcher
    from facewire.cameras.events import SourceEvent
    from facewire.cameras.sources import parse
    from facewire.cameras.streamer import Streamer
    from facewire.common import checks, proxies
    from facewire.imaging.drawing import annotated

    watched, searched = parse(sources), collection is not None
    if record and not searched:
        raise typer.BadParameter("Visits are recorded in a collection, so --record needs --collection.")
    if keep_days is not None and (server or not record):
        raise typer.BadParameter("--keep-days goes with --record, and a server has its own.")
    if began := checks.moment(start, "--start"):
        if began.timestamp() < 0 or all(source.live for source in watched):
            raise typer.BadParameter("--start is the time, since 1970, at which a video file begins.")
        watched = [replace(source, start=began.timestamp()) for source in watched]
    paths = recording.targets(watched, draw) if draw else [None] * len(watched)
    annotate = partial(annotated, searched=searched)
    recordings = [recording.Recording(path, annotate) if path else None for path in paths]
    options = {
        "collection": collection,
        "false_match_rate": false_match_rate,
        "min_confidence": min_confidence,
        "plugins": plugins or (),
        "record": record,
    }
    local = server is None or server.startswith("unix:") or proxies.is_local(server)
    jpeg = send is Send.JPEG if send else not local
    status = 0
    with connect(
        server, store, models, keep_days=settings.KEEP_DAYS if keep_days is None else keep_days
    ) as api:
        if server is None:
            streamer = Streamer(lambda: nullcontext(api), options, jpeg, None)
        else:
            streamer = Streamer(lambda: connect(server), options, jpeg, timeout)
        config = watcher.WatchConfig(streamer, linger, timeout, _stop_on_signal())
        with closing(watcher.watch(watched, recordings, config)) as events:
            for source, event in events:
                _report(source, event, as_json)
                if isinstance(event, SourceEvent) and event.error:
                    again = " (trying again)" if event.event == "lost" else ""
                    output.complain(event.error, f"{_clock(source, event)} {source.name}{again}")
                if event.event in ("failed", "skipped"):
                    status = output.FAILED
                elif event.event == "stopped" and not source.live:
                    status = status or _INTERRUPTED
    raise typer.Exit(status)


def _stop_on_signal() -> threading.Event:
    """The first Ctrl-C ends the watch in good order, and a second ends the process."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop


def _report(source: Source, event: Event, as_json: bool) -> None:
    from facewire.cameras.events import VisitEvent

    clock = _clock(source, event)
    if as_json:
        common = {"event": event.event, "source": source.name, "clock": clock}
        output.record(common | vars(event) | {"time": round(event.time, 3)})
    elif isinstance(event, VisitEvent):
        output.say(f"{clock} {source.name}: {_sentence(event)}")
    elif event.event == "watching":
        output.say(f"{clock} {source.name}: watching")
    elif event.error is None:
        frames = "1 frame" if event.frames == 1 else f"{event.frames} frames"
        output.say(f"{clock} {source.name}: {event.event} after {frames}")


def _sentence(event: VisitEvent) -> str:
    from facewire.imaging.drawing import described

    stranger = f"unknown #{event.visit}"
    who = event.person or stranger
    if event.event == "named":
        return f"{stranger} is {who}"
    if event.event == "left":
        why = "" if event.cause == "gone" else f" ({event.cause})"
        return f"{who} left after {event.duration:.1f} s{why}"
    return ", ".join([f"{who} arrived", *described(event.attributes)])


def _clock(source: Source, event: Event) -> str:
    if source.live:
        return datetime.fromtimestamp(event.time).astimezone().isoformat(timespec="seconds")
    minutes, tenths = divmod(round(event.time * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
