"""Opening a video file, and nothing else, and saying why when that fails."""

import io
import math
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.stream import Disposition

from oddframe.errors import FootageError
from oddframe.footage.decoding.crowding import SHORTEST_STEP_S
from oddframe.footage.decoding.scaling import DECODER_LIMIT, check_size
from oddframe.footage.listing import is_picture
from oddframe.footage.s3 import S3Path

# FFmpeg makes up timestamps for some of these.
_UNTIMED = {"h264", "hevc", "m4v", "mpegvideo", "obu", "mjpeg", "mpjpeg", "jpeg_pipe"}
# Playlists are left out, as they would open other files and addresses.
_TIMED = "mov,matroska,avi,mpegts,mpeg,dhav,flv,live_flv,asf,ogg,mxf,nut,ivf,gif,yuv4mpegpipe"
# FFmpeg reports this for a raw stream that names no rate. No camera has it.
_NO_RATE = Fraction(1009, 137)
_NO_COUNT = 2**30  # of frames, in an AVI file that was written to a pipe
_INDEX_SAMPLES = 32
_TS_SYNC = b"G"
_BOXES = b"ftyp moov mdat moof mfra sidx styp free skip wide uuid meta udta emsg prft ssix".split()
_OPTIONS = {
    "format_whitelist": ",".join([_TIMED, *sorted(_UNTIMED)]),
    "protocol_whitelist": "file",
    "framerate": str(_NO_RATE),
    "fflags": "-genpts",  # Its guesses are wrong for H.264 with B-frames.
    "correct_ts_overflow": "0",  # It takes a restart for a jump of 26 hours.
}
# Cameras write titles in any encoding. PyAV takes them as they are only from version 19 on.
ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
)
# The format is not known before opening, so some options are for other formats.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module="oddframe")


@contextmanager
def open_video(
    path: Path,
    init: Path | None = None,
    *,
    header_only: bool = False,
    hardware: HWAccel | None = None,
) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """`init` is the header of a file that is only a fragment.

    FFmpeg decodes a frame or more to describe a video, which `header_only` spares.
    """
    try:
        if not path.is_file():
            raise FootageError(f"{path} is gone, or is not a file; check the path and its mount.")
        container = av.open(
            _openable(path, init),
            "r",
            container_options=dict(_OPTIONS),
            options=DECODER_LIMIT | ({"skip_frame": "all"} if header_only else {}),
            hwaccel=hardware,
            **ANY_TAGS,
        )
    except (av.FFmpegError, OSError) as error:
        raise FootageError(_why_not_open(path)) from error
    with container:
        videos = [
            stream
            for stream in container.streams.video
            if not stream.disposition & Disposition.attached_pic
        ]
        if not videos:
            raise FootageError(f"{path} has no video in it; export it again with the picture.")
        decodable = [stream for stream in videos if stream.codec_context is not None]
        if not decodable:
            raise FootageError(f"{path} uses an unknown video codec; export it as H.264 in MP4.")
        stream = max(decodable, key=lambda stream: stream.width * stream.height)
        check_size(path, stream.width, stream.height)
        yield container, stream


def _openable(path: Path, init: Path | None) -> BinaryIO | str:
    if init:
        return io.BytesIO(init.read_bytes() + path.read_bytes())
    return path.open("rb") if isinstance(path, S3Path) else f"file:{path}"


def has_timestamps(container: InputContainer) -> bool:
    return container.format.name not in _UNTIMED


def stated_duration(container: InputContainer, stream: av.VideoStream) -> float:
    """0 where the header gives none, or has no timestamps to tell it by."""
    if not has_timestamps(container):
        return 0.0
    if container.format.name == "avi" and 0 < stream.frames < _NO_COUNT and stream.time_base:
        # For a file that is cut off, FFmpeg's duration is of the part that is there.
        return float(stream.frames * stream.time_base)
    if stream.duration and stream.time_base:
        return max(0.0, float(stream.duration * stream.time_base))
    return max(0.0, (container.duration or 0) / av.time_base)


def has_crowded_index(stream: av.VideoStream) -> bool:
    """Whether some of its frames were stamped all at once, so that its duration may be short."""
    entries, unit = stream.index_entries, float(stream.time_base or 0)
    places = range(0, len(entries) - 2, max(1, len(entries) // _INDEX_SAMPLES))
    steps = ((entries[n + 2].timestamp - entries[n].timestamp) * unit / 2 for n in places)
    return any(step < SHORTEST_STEP_S for step in steps)


def coded_rate(stream: av.VideoStream) -> float | None:
    """The rate that the encoder wrote into the video itself, if it is a likely one."""
    rate = stream.codec_context.framerate
    return float(rate) if rate and rate != _NO_RATE and rate <= 240 else None


def is_cut_off(path: Path) -> bool:
    """Whether an MP4, AVI or Matroska file breaks off before its own structure ends.

    A header's duration cannot tell, since it is often wrong in whole files.
    """
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            start = file.read(8)
            if start[:4] == b"\x1a\x45\xdf\xa3":
                return _matroska_end(file) > size
            if start[:4] == b"RIFF" or start[4:] in (b"ftyp", b"moov", b"mdat"):
                return _chunks_end(file) > size
    except OSError:
        return True
    return False


def lacks_its_end(path: Path) -> bool:
    """Whether a file that cannot be read whole may be one that is still being written."""
    try:
        with path.open("rb") as file:
            start = file.read(8)
    except (OSError, FootageError):
        return False
    return not start or start[4:] == b"ftyp" or start[:1] == _TS_SYNC or is_cut_off(path)


def _chunks_end(file: BinaryIO) -> float:
    """Where the last top-level RIFF chunk or MP4 box says that it ends."""
    end, fragmented = 0, False
    while True:
        file.seek(end)
        header = file.read(16)
        if len(header) < 16:
            return end
        if header[:4] == b"RIFF":
            length = int.from_bytes(header[4:8], "little")
            if length in (0, 2**32 - 1):  # written to a pipe
                return end
            length += 8
        else:
            length, kind, long_length = struct.unpack(">I4sQ", header)
            length = long_length if length == 1 else length
            if not 8 <= length < 2**48 or kind not in _BOXES:
                # Fragments are found only through the chain of boxes, so the rest are lost.
                return math.inf if fragmented and kind not in _BOXES else end
            fragmented |= kind == b"moof"
        end += length


def _matroska_end(file: BinaryIO) -> int:
    """Where the segment, which follows the EBML header, says that it ends."""
    end = 0
    for _ in ("header", "segment"):
        file.seek(end + 4)
        data = file.read(8).ljust(8, b"\xff")
        width = min(8, 9 - data[0].bit_length())
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(data[:width]) & unknown
        if length == unknown:
            return 0
        end += 4 + width + length
    return end


def _why_not_open(path: Path) -> str:
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except OSError as error:
        return f"Cannot read {path} ({error.strerror}); check that you may read it."
    if not start:
        return f"{path} is empty; copy it again, or wait until it has been written."
    if start[4:8] == b"ftyp":
        return (
            f"{path} is an MP4 file without a readable index, as when recording was cut off; "
            "copy it again, or repair it with a tool such as untrunc."
        )
    if start[4:8] in (b"styp", b"moof"):
        return f"{path} is only a fragment of an MP4 file; join it to its init.mp4 first."
    if b"#EXTM3U" in start or b"ffconcat" in start:
        return f"{path} is a playlist, not a video; name the files that it lists."
    if is_picture(path.name):
        return f"{path} is a single picture; name the folder that holds the frames."
    return f"{path} is damaged, or not in a known video format; export it as MP4."
