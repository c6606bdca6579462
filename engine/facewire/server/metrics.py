"""Prometheus metrics. Every label takes its values from a fixed set, and never from a caller."""

from typing import get_args

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from facewire.common import timing
from facewire.plugin_host.watchdog import Guard
from facewire.types import FrameResult

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)

CALLS = Counter("facewire_calls", "Calls and streams that have ended.", ["method", "code"])
CALL_SECONDS = Histogram("facewire_call_seconds", "Time to answer a call.", ["method"], buckets=_SECONDS)
STAGE_SECONDS = Histogram("facewire_stage_seconds", "Time in a step of a stage.", ["stage"], buckets=_SECONDS)
FRAMES = Counter("facewire_frames", "Frames of streams that were answered.", ["result"])
DROPPED = Counter("facewire_dropped_frames", "Frames of live streams that the server dropped.")
QUEUE_DEPTH = Gauge("facewire_queue_depth", "Calls and frames that wait for a worker.")
OPEN_CALLS = Gauge("facewire_open_calls", "Single calls in flight.")
UNREAD_CALLS = Gauge("facewire_unread_calls", "Single calls whose request has not yet been read.")
WAITING_CALLS = Gauge("facewire_waiting_calls", "Single calls set aside until their collection is indexed.")
REINDEX_FACES = Gauge("facewire_reindex_remaining_faces", "Faces that the re-embedding under way has left.")
OPEN_STREAMS = Gauge("facewire_open_streams", "Open streams.")
READY = Gauge("facewire_ready", "1 if the server should be sent calls.")
PLUGIN_SET_ASIDE = Gauge("facewire_plugin_set_aside", "1 while a plugin that hangs is refused.", ["plugin"])
STUCK_THREADS = Gauge("facewire_plugin_stuck_threads", "Hung calls that could not be ended.", ["plugin"])
CAMERA_UP = Gauge("facewire_camera_up", "1 while a camera of the server's is being watched.", ["camera"])
DELIVERIES = Counter("facewire_deliveries", "Attempts to send events on.", ["receiver", "result"])

disable_created_metrics()  # type: ignore[no-untyped-call]
_GOOD_FRAMES = FRAMES.labels("OK")


def time_stages() -> None:
    histograms = {stage: STAGE_SECONDS.labels(stage) for stage in get_args(timing.Stage)}
    timing.observe(lambda stage, seconds: histograms[stage].observe(seconds))


def follow_plugin(name: str, guard: Guard) -> None:
    PLUGIN_SET_ASIDE.labels(name).set_function(lambda: guard.set_aside)
    STUCK_THREADS.labels(name).set_function(lambda: len(guard.stuck()))


def count_delivery(receiver: str, result: str) -> None:
    DELIVERIES.labels(receiver, result).inc()


def count_frame(result: FrameResult) -> None:
    (FRAMES.labels(result.error.reason) if result.error else _GOOD_FRAMES).inc()
    if result.dropped:
        DROPPED.inc(result.dropped)
