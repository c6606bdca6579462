"""Decoding: a source becomes upright frames with their times."""

import errno
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import av
import av.error
import av.logging
from av.container import InputContainer
from av.stream import Disposition

from facewire.cameras import hls, tls, truncation
from facewire.cameras.frames import Converter, TimedFrame
from facewire.cameras.sources import Source
from facewire.errors import FacewireError, Reason

DEFAULT_FPS = 25
"""Frames a second, where a source does not say."""

# By default FFmpeg probes a stream for seconds before it gives a frame.
_LOW_LATENCY = {"analyzeduration": "500000", "fpsprobesize": "0"}
_RTSP = {"rtsp_transport": "tcp", "allowed_media_types": "video"}
# A Mac's camera takes only the rates that it lists, and few list FFmpeg's default of 29.97.
_MAC_RATES = ("30", "25", "24", "60", "15")
_POLL_SECONDS = 0.005
_REFUSED = (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError, av.error.PermissionError)


def frames(source: Source, timeout: float, damaged: Callable[[], None]) -> Generator[TimedFrame]:
    """A source's frames, to a file's end or a camera's loss. `damaged` is called for each part skipped.

    A lost camera, which is worth trying again, raises `UNAVAILABLE`.
    """
    av.logging.set_level(None)  # FFmpeg's log quotes URLs.
    failure, opened, unexplained = None, False, False
    try:
        with ExitStack() as stack:
            container = stack.enter_context(_open(source, timeout, stack))
            opened = True
            yield from _decode(container, source.live, timeout, damaged)
    except av.FFmpegError as error:
        failure = _translated(error, source, timeout)
        unexplained = error.errno == errno.EIO
    except FacewireError as error:
        failure, unexplained = error, error.reason == Reason.UNAVAILABLE
    if failure:  # Raised out here so that it has no link to FFmpeg's error, which quotes the URL too.
        raise (tls.fault(source.location, timeout) if unexplained and not opened else None) or failure
    if source.live:
        raise FacewireError(Reason.UNAVAILABLE, "The camera ended its stream.")


def _open(source: Source, timeout: float, stack: ExitStack) -> InputContainer:
    location = source.location
    if not source.live:
        return av.open(location)
    if source.driver:
        return _open_attached(location, source.driver, timeout)
    trust = tls.trust(location, timeout)
    if hls.is_over_https(location):
        fetch = hls.Fetcher(location, trust.context(), timeout)
        return av.open(location, "r", "hls", _LOW_LATENCY | hls.OPTIONS, timeout=timeout, io_open=fetch)
    options = _LOW_LATENCY | (_RTSP if location.startswith("rtsp") else {})
    options |= stack.enter_context(trust.options())
    return av.open(location, options=options, timeout=timeout)


def _open_attached(device: str, driver: str, timeout: float) -> InputContainer:
    if driver not in ",".join(av.formats_available).split(","):
        raise FacewireError(Reason.UNSUPPORTED, f"This build of PyAV has no {driver} for cameras.")
    for rate in _MAC_RATES if driver == "avfoundation" else ():
        with suppress(av.FFmpegError):
            return av.open(device, format=driver, options=_LOW_LATENCY | {"framerate": rate}, timeout=timeout)
    return av.open(device, format=driver, options=_LOW_LATENCY, timeout=timeout)


def _packets(container: InputContainer, timeout: float) -> Iterator[av.Packet[Any]]:
    """A Mac's driver does not wait for the next frame, but says to try again."""
    last_heard = time.monotonic()
    while True:
        try:
            for packet in container.demux():
                yield packet
                last_heard = time.monotonic()
            return
        except av.error.BlockingIOError:
            if time.monotonic() - last_heard > timeout:
                raise FacewireError(Reason.UNAVAILABLE, f"The camera was silent for {timeout:g} s.") from None
            time.sleep(_POLL_SECONDS)


def _decode(
    container: InputContainer, live: bool, timeout: float, damaged: Callable[[], None]
) -> Iterator[TimedFrame]:
    # FFmpeg offers a song's cover, and even a text file, as video.
    videos = [each for each in container.streams.video if Disposition.attached_pic not in each.disposition]
    if not videos or container.format.name == "tty":
        raise FacewireError(Reason.BAD_IMAGE, "This is not a video.")
    if live and container.duration and container.name.startswith("http"):
        raise FacewireError(Reason.UNSUPPORTED, "This URL is a recording, not a camera. Download it first.")
    stream = videos[0]
    if stream.codec_context is None:
        raise FacewireError(Reason.UNSUPPORTED, "This build of PyAV cannot decode the video's codec.")
    # Frame threading adds latency, so a camera uses slice threading.
    stream.codec_context.thread_type = "SLICE" if live else "AUTO"
    convert = Converter(float(stream.sample_aspect_ratio or 1))
    start, length = ((ticks or 0) / av.time_base for ticks in (container.start_time, container.duration))
    clock = _FileClock(start, float(stream.guessed_rate or DEFAULT_FPS))
    last_heard, reached = time.monotonic(), start
    last_frame = truncation.LastFrame(stream)
    for packet in _packets(container, timeout):
        last_frame.note(packet)
        if (stamp := packet.pts or packet.dts) and packet.time_base:
            reached = max(reached, (stamp + (packet.duration or 0)) * float(packet.time_base))
        try:
            decoded = stream.decode(packet) if packet.stream_index == stream.index else []
        except av.FFmpegError:
            damaged()
            decoded = []
        if packet.is_corrupt or any(frame.is_corrupt for frame in decoded):
            damaged()
        for frame in decoded:
            when = time.time() if live else clock(frame.time)
            yield TimedFrame(frame, convert, when)
            last_heard = time.monotonic()
        if live and time.monotonic() - last_heard > timeout:
            raise FacewireError(Reason.UNAVAILABLE, f"The camera sent no picture for {timeout:g} s.")
    if not live and clock.last is None:
        raise FacewireError(Reason.BAD_IMAGE, "The video has no frame that can be read.")
    file = Path(container.name), container.format.name
    if not live and (
        reached - start < 0.98 * length - 1 or truncation.is_cut(*file) or last_frame.is_cut(*file)
    ):
        damaged()


class _FileClock:
    """Monotonic timestamps, though a file's own may be missing or start again where it was joined."""

    def __init__(self, start: float, rate: float) -> None:
        self._offset, self._step = -start, 1 / rate
        self.last: float | None = None

    def __call__(self, stamp: float | None) -> float:
        expected = 0 if self.last is None else self.last + self._step
        if stamp is not None and self.last is not None and stamp + self._offset <= self.last:
            self._offset = expected - stamp
        self.last = expected if stamp is None else max(stamp + self._offset, 0)
        return self.last


def _translated(error: av.FFmpegError, source: Source, timeout: float) -> FacewireError:
    if not source.live:
        if isinstance(error, FileNotFoundError):
            return FacewireError(Reason.NOT_FOUND, "There is no such file.")
        if isinstance(error, OSError):
            return FacewireError(Reason.BAD_IMAGE, f"The file cannot be read: {error.strerror}.")
        return FacewireError(Reason.BAD_IMAGE, "This is not a video, or it is damaged.")
    if isinstance(error, _REFUSED):
        what = "Access to the camera was denied." if source.driver else "The camera refused the login."
        return FacewireError(Reason.UNAUTHENTICATED, what)
    if isinstance(error, av.error.ProtocolNotFoundError):
        return FacewireError(Reason.UNSUPPORTED, "The URL's protocol is unknown.")
    if isinstance(error, av.error.ExitError | TimeoutError):
        return FacewireError(Reason.UNAVAILABLE, f"The camera was silent for {timeout:g} s.")
    return FacewireError(Reason.UNAVAILABLE, f"The camera cannot be read: {error.strerror}.")
