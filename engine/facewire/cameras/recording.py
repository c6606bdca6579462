"""Annotated video."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path

import av
import PIL.Image
from av.video.reformatter import Colorspace, VideoReformatter

from facewire.cameras.frames import TimedFrame
from facewire.cameras.sources import Source
from facewire.cameras.video_decoding import DEFAULT_FPS
from facewire.common import checks, files
from facewire.types import Face, RawImage

type Annotate = Callable[[RawImage, Sequence[Face], Sequence[int | None]], PIL.Image.Image]

_SUFFIXES = (".mp4", ".mkv", ".mov")
_TICK = Fraction(1, 1000)
# In fragments until it is closed, so that even a killed process leaves a video that plays.
_MUXING = {"movflags": "frag_keyframe+hybrid_fragmented", "flush_packets": "1"}
_ENCODING = {"preset": "veryfast", "tune": "zerolatency", "g": "50"}
_SMPTE170M = 6
_MARK = "Annotated by facewire"


def targets(sources: Sequence[Source], draw: str) -> list[Path]:
    """Where each source's video goes: never over a source, or a file that is not ours."""
    if "://" in draw:
        raise checks.invalid("--draw takes a file or a folder, not a URL.")
    path = Path(draw)
    if path.suffix.lower() in _SUFFIXES and not path.is_dir():
        if len(sources) > 1:
            raise checks.invalid("For several sources, --draw takes a folder.")
        paths = [path]
    elif path.is_file() or (path.suffix.lower() in (".avi", ".webm", ".gif") and not path.is_dir()):
        raise checks.invalid(f"--draw takes a folder, or a file that ends in {', '.join(_SUFFIXES)}.")
    else:
        paths = [path / f"{source.name}.faces.mp4" for source in sources]
    if files.any_shared(paths, [Path(source.location) for source in sources if not source.live]):
        raise checks.invalid("--draw would overwrite a video that is being read.")
    for each in paths:
        _target(each)
    return paths


def _target(path: Path) -> Path:
    return files.replaceable(path, _is_ours, "a video that facewire drew")


def _is_ours(path: Path) -> bool:
    try:
        with av.open(str(path), options={"format_whitelist": "mov,matroska"}) as video:
            return any(key.lower() == "comment" and text == _MARK for key, text in video.metadata.items())
    except av.FFmpegError, UnicodeError:
        return False


class Recording:
    """H.264. The first frame creates the file and sets its size. Frames keep their timestamps."""

    def __init__(self, path: Path, annotate: Annotate) -> None:
        self._path = path
        self._annotate = annotate
        self._reformatter = VideoReformatter()
        self._stream: av.VideoStream | None = None
        self._start, self._tick = 0.0, -1

    def write(self, frame: TimedFrame, faces: Sequence[Face], visits: Sequence[int | None]) -> None:
        """`visits` has the number of each face's visit, if it has one yet."""
        stream = self._stream or self._open(frame)
        size = stream.codec_context.width, stream.codec_context.height
        drawn = av.VideoFrame.from_image(self._annotate(frame.image, faces, visits))
        picture = self._reformatter.reformat(drawn, *size, "yuv420p", dst_colorspace=Colorspace.ITU601)
        self._tick = max(round((frame.time - self._start) / _TICK), self._tick + 1)
        picture.pts, picture.time_base = self._tick, _TICK
        self._container.mux(stream.encode(picture))

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            with self._container:
                self._container.mux(stream.encode())

    def _open(self, first: TimedFrame) -> av.VideoStream:
        path = _target(self._path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # Another hard link to it keeps the earlier video.
        muxing = {} if self._path.suffix.lower() == ".mkv" else dict(_MUXING)
        self._container = av.open(str(self._path.absolute()), "w", container_options=muxing)
        self._container.metadata["comment"] = _MARK
        self._stream = stream = self._container.add_stream("libx264", DEFAULT_FPS, dict(_ENCODING))
        codec = stream.codec_context
        # Players need 4:2:0, whose sides are even.
        codec.width, codec.height = (side + side % 2 for side in (first.image.width, first.image.height))
        codec.time_base, codec.colorspace = _TICK, _SMPTE170M
        self._start = first.time
        return stream
