"""Whether a video file was cut short. FFmpeg reads such a file to its end and reports no error."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import av
from av.codec.context import Flags

from facewire.imaging import boxes

_UNKNOWN_RIFF_SIZE = 2**32 - 1  # Of a file that was written to a pipe.
_TS_PACKETS = {188: 0, 192: 4, 204: 0}  # Each size of packet, and where its sync byte is.
_TS_TAIL = 256  # Packets, among which the video's last is looked for.
_FILLER = bytes(range(1, 256))  # Holds no start code.


class LastFrame:
    """Follows a video's packets, to tell whether a transport stream ends in the middle of a frame.

    Recorders write whole transport packets, and nothing there gives a frame's length. A frame seldom fills
    its last packet exactly. If this one does, it is cut if the decoder makes use of what is put after it.
    """

    def __init__(self, stream: av.VideoStream) -> None:
        self._stream = stream
        self._packets: list[av.Packet[Any]] = []  # The last key frame's, and the last of all.

    def note(self, packet: av.Packet[Any]) -> None:
        if packet.size and packet.stream_index == self._stream.index:
            self._packets = [packet] if packet.is_keyframe else [*self._packets[:1], packet]

    def is_cut(self, path: Path, format: str) -> bool:
        if format != "mpegts" or self._stream.codec_context.name not in ("h264", "hevc"):
            return False  # Older codecs' decoders report a cut frame themselves.
        if not (self._packets and path.is_file()):
            return False
        with path.open("rb") as file:
            headers = _last_ts_headers(file, os.fstat(file.fileno()).st_size)
        own = [header for header in headers if int.from_bytes(header[1:3]) % 2**13 == self._stream.id]
        stuffed = not own or own[-1][3] & 0x20
        return not stuffed and self._decoded(b"") != self._decoded(_FILLER)

    def _decoded(self, filler: bytes) -> list[bytes]:
        decoder = av.CodecContext.create(self._stream.codec_context.codec, "r")
        decoder.extradata, decoder.thread_count = self._stream.codec_context.extradata, 1
        decoder.flags |= Flags.output_corrupt  # The frames between the two are missing.
        *earlier, last = map(bytes, self._packets)
        frames: list[Any] = []
        for packet in (*map(av.Packet, earlier), av.Packet(last + filler), None):
            with suppress(av.FFmpegError):
                frames += decoder.decode(packet)
        return [frame.to_ndarray(format="gray").tobytes() for frame in frames]


def is_cut(path: Path, format: str) -> bool:
    """Whether the file ends inside one of its container's parts. `format` is FFmpeg's name for that."""
    check = _CHECKS.get(format.partition(",")[0])
    if not (check and path.is_file()):  # A pipe cannot be read again.
        return False
    with path.open("rb") as file:
        return check(file, os.fstat(file.fileno()).st_size)


def _mp4(file: IO[bytes], size: int) -> bool:
    """A fragment is a `moof` and then its `mdat`. What is no box is some device's trailer."""
    cut = False
    for box in boxes.walk(file, 0, size):
        if box.kind in (b"moov", b"moof", b"mdat"):
            cut = box.kind == b"moof" or box.end > size
    return cut


def _avi(file: IO[bytes], size: int) -> bool:
    """A long file is several RIFF chunks."""
    while file.read(4) == b"RIFF":
        length = int.from_bytes(file.read(4), "little")
        if file.tell() + length > size:
            return length != _UNKNOWN_RIFF_SIZE
        file.seek(length + length % 2, os.SEEK_CUR)
    return False


def _matroska(file: IO[bytes], size: int) -> bool:
    """A live recording's elements have no length, and their children follow them."""
    while file.tell() < size:
        name, _ = _variable_integer(file)
        length, unknown = _variable_integer(file)
        if name < 0 or length < 0:
            return False
        if file.seek(0 if unknown else min(length, size), os.SEEK_CUR) > size:
            return True
        if name == 0x8538067 and not unknown:  # The segment, which holds all the rest.
            break
    return False


def _variable_integer(file: IO[bytes]) -> tuple[int, bool]:
    """EBML's: its value, or -1 if there is none, and whether all its bits are set."""
    if not (first := int.from_bytes(file.read(1))):
        return -1, False
    width = 9 - first.bit_length()
    ones: int = 2 ** (7 * width) - 1
    value = int.from_bytes(bytes([first]) + file.read(width - 1)) & ones
    return value, value == ones


def _last_ts_headers(file: IO[bytes], size: int) -> list[bytes]:
    """Those of a transport stream's last packets. There are none unless it ends with whole ones."""
    for length, sync in _TS_PACKETS.items():
        file.seek(size - length * min(size // length, _TS_TAIL))
        tail = file.read()
        if tail[sync::length].endswith(b"GGG"):
            return [tail[at : at + 4] for at in range(sync, len(tail), length)]
    return []


_CHECKS: dict[str, Callable[[IO[bytes], int], bool]] = {
    "mov": _mp4,
    "avi": _avi,
    "matroska": _matroska,
    "mpegts": lambda file, size: not _last_ts_headers(file, size),
}
