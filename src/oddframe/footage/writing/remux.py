"""Copying coded video and sound into a new file, without decoding the video."""

from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import av

from oddframe.footage.writing.muxer import Muxer

MP4_SOUND = frozenset({"aac", "mp3", "opus", "ac3", "eac3"})

_FORMATS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
_TICK = Fraction(1, 90_000)
_USUAL_STEP_S = 0.04
_AAC_RATE = 48_000
_MOST_DRIFT_S = 0.1


class Remuxer:
    """Takes packets in decode order, from the given streams or from later ones just like them.

    It begins at the first key frame, and never changes the packets that it is given. Sound that
    an MP4 file cannot hold, such as G.711, becomes AAC. Raises av.FFmpegError or OSError.
    """

    def __init__(
        self, path: Path, video: av.VideoStream, audio: av.AudioStream | None = None
    ) -> None:
        self.frames = 0
        kind = _FORMATS.get(path.suffix.lower(), "mp4")
        self._output = Muxer(path, kind, index_first=kind != "matroska")
        try:
            self._video = _Copy(self._output, video)
            self._audio = _add_sound(self._output, audio, copy=kind != "mp4")
        except BaseException:
            self._output.abandon()
            raise

    def write(self, packet: "av.Packet[Any]", offset_s: float = 0.0) -> None:
        """`offset_s` is added to the packet's own times."""
        if not packet.size:
            return
        if packet.stream.type == "video":
            if self.frames or packet.is_keyframe:
                self._video.write(packet, offset_s)
                self.frames += 1
        elif self._audio and self.frames:
            self._audio.write(packet, offset_s)

    def close(self) -> None:
        with closing(self._output):
            if self._audio and self.frames:
                self._audio.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()


def _add_sound(
    output: Muxer, audio: av.AudioStream | None, *, copy: bool
) -> "_Copy | AacSound | None":
    """Copied if the file can hold it. Without `copy`, only the usual kinds are."""
    if audio is None or audio.codec_context is None or not audio.codec_context.sample_rate:
        return None
    name = audio.codec_context.codec.canonical_name
    if name in MP4_SOUND or (copy and name in output.container.supported_codecs):
        return _Copy(output, audio)
    return AacSound(output)


class _Copy:
    def __init__(self, output: Muxer, template: av.VideoStream | av.AudioStream) -> None:
        self._output = output
        self._stream = output.container.add_stream_from_template(template, opaque=True)
        self._is_video = template.type == "video"
        self._tick = _TICK
        if isinstance(template, av.AudioStream):
            self._tick = Fraction(1, template.codec_context.sample_rate)
        self._stream.time_base = self._tick
        self._latest: int | None = None  # decode time
        self._step = round(_USUAL_STEP_S / self._tick)

    def write(self, packet: "av.Packet[Any]", offset_s: float) -> None:
        scale = float((packet.time_base or self._tick) / self._tick)
        pts, dts = (
            None if time is None else round(time * scale + offset_s / self._tick)
            for time in (packet.pts, packet.dts)
        )
        if dts is None:
            dts = self._untimed(pts)
        if not self._is_video and (dts < 0 or (self._latest is not None and dts <= self._latest)):
            return  # Sound from before the picture, or that the file before has played already.
        if self._latest is not None:
            # Matroska counts milliseconds, and no two frames may share one.
            dts = max(dts, self._latest + (90 if self._is_video else 1))
        copy = av.Packet(bytes(packet))
        copy.stream, copy.time_base, copy.is_keyframe = self._stream, self._tick, packet.is_keyframe
        copy.dts, copy.pts = dts, max(dts, dts if pts is None else pts)
        self._step = round((packet.duration or 0) * scale) or self._step
        copy.duration, self._latest = self._step, dts
        self._output.write([copy])

    def flush(self) -> None:
        pass

    def _untimed(self, pts: int | None) -> int:
        """Matroska has no decode times for the first frames, and RTSP no times for its first."""
        if pts is None:
            return 0 if self._latest is None else self._latest + self._step
        if not self._is_video:
            return pts
        return pts - 4 * self._step if self._latest is None else self._latest


class AacSound:
    """Encodes sound of any kind as AAC. Gaps become silence, so that it keeps with the picture."""

    def __init__(self, output: Muxer) -> None:
        self._output = output
        self._stream = output.container.add_stream("aac", _AAC_RATE, layout="mono", bit_rate=64_000)
        self._source: av.stream.Stream | None = None
        self._samples = 0

    def write(self, packet: "av.Packet[Any]", offset_s: float) -> None:
        if packet.stream is not self._source:
            self._source = packet.stream
            self._decoder = _decoder_like(packet.stream.codec_context)
            self._resampler = av.AudioResampler("fltp", "mono", _AAC_RATE)
        if packet.pts is not None and packet.time_base:
            ahead_s = float(packet.pts * packet.time_base) + offset_s - self._samples / _AAC_RATE
            if ahead_s < -_MOST_DRIFT_S:
                return
            if ahead_s > _MOST_DRIFT_S or not self._samples:
                self._add_silence(min(ahead_s, 600))
        frames = []
        with suppress(av.FFmpegError, ValueError):  # Damaged sound must not cost the picture.
            for frame in self._decoder.decode(av.Packet(bytes(packet))):
                frames += self._resampler.resample(frame)
        for frame in frames:
            self._encode(frame)

    def flush(self) -> None:
        self._output.write(self._stream.encode(None))

    def _add_silence(self, seconds: float) -> None:
        for left in range(round(seconds * _AAC_RATE), 0, -_AAC_RATE):
            frame = av.AudioFrame("fltp", "mono", min(left, _AAC_RATE))
            frame.planes[0].update(bytes(frame.planes[0].buffer_size))
            frame.sample_rate = _AAC_RATE
            self._encode(frame)

    def _encode(self, frame: av.AudioFrame) -> None:
        frame.pts, frame.time_base = self._samples, Fraction(1, _AAC_RATE)
        self._samples += frame.samples
        self._output.write(self._stream.encode(frame))


def _decoder_like(source: av.AudioCodecContext) -> av.AudioCodecContext:
    """One of its own, since another thread may be using the stream's."""
    decoder = av.CodecContext.create(source.name, "r")
    assert isinstance(decoder, av.AudioCodecContext)
    decoder.sample_rate, decoder.layout = source.sample_rate, source.layout
    decoder.extradata, decoder.bit_rate = source.extradata, source.bit_rate or 0
    return decoder
