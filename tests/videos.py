"""Writes pictures as video, in the forms that recorders produce."""

import struct
from datetime import datetime, timedelta
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

CLOCK = 90_000
THERMAL = 7000  # counts
TS_WRAP_S = 2**33 / CLOCK


def numbered(count, size=(96, 64), first=0):
    """Pictures that show their own number, for `number_of`, above a moving texture."""
    width, height = size
    noise = np.random.default_rng(0).integers(0, 256, (8, 24, 3), np.uint8)
    texture = cv2.resize(noise, (192, 64), interpolation=cv2.INTER_CUBIC)
    pictures = []
    for number in range(first, first + count):
        picture = np.roll(texture, 3 * number, axis=1)[:, :96].copy()
        bits = np.array([30 + 190 * (number >> bit & 1) for bit in range(12)])
        picture[:16] = np.repeat(bits, 8)[None, :, None]
        pictures.append(cv2.resize(picture, (width, height), interpolation=cv2.INTER_NEAREST))
    return pictures


def number_of(picture):
    height, width = picture.shape[:2]
    columns = ((np.arange(12) + 0.5) * width / 12).astype(int)
    return sum(1 << bit for bit, x in enumerate(columns) if picture[height // 8, x].mean() > 125)


def write_video(
    path,
    pictures,
    fps=10,
    *,
    times=None,
    codec="libx264",
    container=None,
    pixel_format="yuv420p",
    key_every=10,
    b_frames=2,
    options=None,
    container_options=None,
    prepare=None,
):
    """Encode RGB or grey uint8 pictures of even size, at `fps` or at the given `times`.

    `prepare(stream)` may set tags before anything is written.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    rate = Fraction(fps).limit_denominator(1001)
    with av.open(f"file:{path}", "w", container, container_options=container_options) as output:
        stream = output.add_stream(codec, rate, {**_QUALITY.get(codec, {}), **(options or {})})
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.gop_size, encoder.max_b_frames = pixel_format, key_every, b_frames
        encoder.thread_count = 1
        encoder.time_base = 1 / rate if times is None else Fraction(1, CLOCK)
        for index, picture in enumerate(pictures):
            if index == 0:
                encoder.height, encoder.width = picture.shape[:2]
                if prepare:
                    prepare(stream)
            color_range = encoder.color_range or (2 if "yuvj" in pixel_format else 1)
            frame = av.VideoFrame.from_ndarray(_rgb(picture), "rgb24").reformat(
                format=pixel_format, dst_color_range=color_range, threads=1
            )
            frame.pts = index if times is None else round(times[index] * CLOCK)
            frame.time_base = encoder.time_base
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


def write_frames(folder, pictures, name="{}.png"):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures, 1):
        file = folder / name.format(number)
        file.write_bytes(cv2.imencode(file.suffix, _rgb(picture)[..., ::-1])[1])
    return folder


def write_thermal(path, pictures, fps):
    """As a thermal sensor's raw counts, which use a 256th of their 16 bits."""
    with av.open(f"file:{path}", "w") as output:
        stream = output.add_stream("ffv1", round(fps), pix_fmt="gray16le")
        stream.height, stream.width = pictures[0].shape[:2]
        for picture in pictures:
            counts = cv2.cvtColor(_rgb(picture), cv2.COLOR_RGB2GRAY).astype(np.uint16) + THERMAL
            output.mux(stream.encode(av.VideoFrame.from_ndarray(counts, "gray16le")))
        output.mux(stream.encode())
    return Path(path)


def write_dav(path, pictures, fps=10, *, first_ms=0, **encoding):
    """Dahua's format, which FFmpeg cannot write: each H.264 frame in a dated DHAV chunk."""
    raw = write_video(Path(path).with_suffix(".tmp"), pictures, fps, container="h264", **encoding)
    chunks = []
    with av.open(f"file:{raw}", format="h264") as source:
        stream = source.streams.video[0]
        h264 = 4
        extension = struct.pack("<B3xHH", 0x82, stream.width, stream.height)
        extension += struct.pack("<BxBB", 0x81, h264, round(fps))
        for number, packet in enumerate(p for p in source.demux() if p.size):
            ms = first_ms + round(1000 * number / fps)
            now = datetime(2024, 5, 6, 23, 59, 58) + timedelta(milliseconds=ms)
            date = (now.year - 2000) << 26 | now.month << 22 | now.day << 17
            date |= now.hour << 12 | now.minute << 6 | now.second
            kind = 0xFD if packet.is_keyframe else 0xFC
            length = 24 + len(extension) + packet.size + 8
            header = (b"DHAV", kind, number, length, date, ms % 65536, len(extension))
            chunks += [struct.pack("<4sB3xIIIHBx", *header), extension, bytes(packet)]
            chunks.append(struct.pack("<4sI", b"dhav", length))
    raw.unlink()
    Path(path).write_bytes(b"".join(chunks))
    return Path(path)


def write_fields(path, pictures):
    """Raw H.264 with each field coded apart, which x264 cannot do, and with no frame rate.

    The blocks are grey and uncompressed. Sizes are multiples of 16 x 32.
    """

    def code(value):  # Exp-Golomb
        return f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1)

    def aligned(bits):
        bits += "0" * (-len(bits) % 8)
        return int(bits, 2).to_bytes(len(bits) // 8)

    height, width = pictures[0].shape[:2]
    size = code(width // 16 - 1) + code(height // 32 - 1)
    units = [
        b"\x67\x4d\x00\x1e" + aligned("11" + code(2) + code(1) + "0" + size + "00100" + "1"),
        b"\x68" + aligned("1100111" + "000" + "111" + "000" + "1"),
    ]
    for number, picture in enumerate(pictures):
        luma = (16 + picture.mean(axis=2) * 219 / 255).astype(np.uint8)
        for bottom in (0, 1):
            key = not bottom
            bits = "1" + code(7) + "1" + "0000" + f"1{bottom}"
            bits += (code(number % 2) + "00" if key else "0") + "1"
            unit = b"\x65" if key else b"\x61"
            for y in range(0, height // 2, 16):
                for x in range(0, width, 16):
                    block = luma[bottom::2][y : y + 16, x : x + 16]
                    unit += aligned(bits + code(25)) + block.tobytes() + b"\x80" * 128
                    bits = ""
            units.append(unit + b"\x80")
    Path(path).write_bytes(b"".join(b"\0\0\0\1" + unit for unit in units))
    return Path(path)


def write_joined(path, *parts):
    """Transport streams end to end, as a recorder leaves them after a restart.

    Each part is `(pictures, times)`.
    """
    data = b"".join(write_video(path, p, times=times).read_bytes() for p, times in parts)
    Path(path).write_bytes(data)
    return Path(path)


def write_audio(path, cover=None):
    with av.open(f"file:{path}", "w", "mp4") as output:
        sound = output.add_stream("aac", 8000, layout="mono")
        if cover is not None:
            art = output.add_stream("mjpeg", pix_fmt="yuvj420p")
            art.height, art.width = cover.shape[:2]
            art.disposition = av.stream.Disposition.attached_pic.value
            output.mux(art.encode(av.VideoFrame.from_ndarray(cover, "rgb24")) + art.encode())
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        output.mux(sound.encode(silence) + sound.encode())
    return Path(path)


def remux(source, path, change, **container_options):
    """Copy the video's packets, as `change(packets)` returns them."""
    with (
        av.open(f"file:{source}") as old,
        av.open(f"file:{path}", "w", container_options=container_options) as new,
    ):
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in change([p for p in old.demux(video=0) if p.size]):
            packet.stream = stream
            new.mux(packet)
    return Path(path)


def packet_places(path):
    """(offset, size) of each video packet, in the order of the file."""
    with av.open(f"file:{path}") as source:
        return [(p.pos, p.size) for p in source.demux(video=0) if p.size]


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def _encoded(name, **encoding):
    return lambda folder, pictures, fps: write_video(Path(folder, name), pictures, fps, **encoding)


def _tagged(name, **tags):
    def prepare(stream):
        for tag, value in tags.items():
            setattr(stream.codec_context, tag, value)

    return _encoded(name, prepare=prepare)


def _timed(name, times_of, **encoding):
    def write(folder, pictures, fps):
        times = times_of(np.arange(len(pictures)), fps)
        return write_video(Path(folder, name), pictures, fps, times=times, **encoding)

    return write


def _jittery(numbers, fps):
    jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(numbers))
    return (numbers + jitter * (numbers > 0)) / fps


def _wrong_header(folder, pictures, fps):
    times = np.arange(len(pictures)) / fps
    return write_video(Path(folder, "wrong-header.mkv"), pictures, 3 * fps, times=times)


def _restarting(folder, pictures, fps):
    half = len(pictures) // 2
    parts = [(part, 50 + np.arange(len(part)) / fps) for part in (pictures[:half], pictures[half:])]
    return write_joined(Path(folder, "restart.ts"), *parts)


def _resized(folder, pictures, fps):
    half, times = len(pictures) // 2, np.arange(len(pictures)) / fps
    larger = [_stretched(picture, 1.5, 1.5) for picture in pictures[half:]]
    parts = (pictures[:half], 1 + times[:half]), (larger, 1 + times[half:])
    return write_joined(Path(folder, "size-change.ts"), *parts)


def _rotated(degrees, folder, pictures, fps):
    stored = [np.rot90(picture, -degrees // 90) for picture in pictures]
    path = Path(folder, f"rotated-{degrees}.mp4")
    return write_video(path, stored, fps, prepare=lambda s: s.set_display_rotation(degrees))


def _narrow_pixels(folder, pictures, fps):
    stored = [_stretched(picture, 2, 1) for picture in pictures]
    return _tagged("narrow-pixels.mp4", sample_aspect_ratio=Fraction(1, 2))(folder, stored, fps)


def _stretched(picture, across, down):
    size = (2 * round(picture.shape[1] * across / 2), 2 * round(picture.shape[0] * down / 2))
    return cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC)


# Each writes a list of pictures into a folder in a way that should change no event.
FORMS = {
    "plain": _encoded("plain.mp4"),
    "no B-frames": _encoded("no-b-frames.mp4", b_frames=0),
    "open GOP": _encoded("open-gop.mp4", options={"x264-params": "open-gop=1"}),
    "H.265": _encoded("h265.mp4", codec="libx265"),
    "fragmented MP4": _encoded("fragments.mp4", container_options={"movflags": "frag_keyframe"}),
    "Matroska": _encoded("matroska.mkv"),
    "FLV": _encoded("flash.flv"),
    "H.264 in AVI": _encoded("h264.avi"),
    "MPEG-4 in AVI": _encoded("mpeg4.avi", codec="mpeg4"),
    "Motion JPEG": _encoded("mjpeg.avi", codec="mjpeg", pixel_format="yuvj420p", b_frames=0),
    "jittery timestamps": _timed("jitter.mp4", _jittery),
    "wrong rate in header": _wrong_header,
    "raw H.264": _encoded("raw.h264"),
    "raw H.265": _encoded("raw.h265", codec="libx265", container="hevc"),
    "MPEG-PS named .mp4": _encoded("program.mp4", container="vob", b_frames=0),
    "Dahua": lambda folder, p, fps: write_dav(Path(folder, "dahua.dav"), p, fps, b_frames=0),
    "TS starting late": _timed("late.ts", lambda n, fps: 5000 + n / fps),
    "TS wrapping": _timed("wrap.ts", lambda n, fps: TS_WRAP_S + (n - len(n) // 2) / fps),
    "TS restarting": _restarting,
    "size change": _resized,
    **{f"rotated {degrees}": partial(_rotated, degrees) for degrees in (90, 180, 270)},
    "non-square pixels": _narrow_pixels,
    "interlaced": _encoded("interlaced.ts", options={"flags": "+ildct+ilme"}),
    "10-bit": _encoded("10-bit.mp4", pixel_format="yuv420p10le"),
    "full range": _tagged("full-range.mp4", color_range=2),
    "odd name": _encoded("12:30:00 [M] 100%d é.mp4"),
}

_QUALITY = {
    "libx264": {"crf": "16", "preset": "veryfast", "sc_threshold": "0", "b_strategy": "0"},
    "libx265": {"crf": "16", "preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    **{codec: {"qmin": "2", "qmax": "2"} for codec in ("mpeg4", "mpeg2video", "mjpeg")},
}


def _rgb(picture):
    return np.ascontiguousarray(picture if picture.ndim == 3 else np.dstack([picture] * 3))
