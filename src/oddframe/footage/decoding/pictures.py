"""The one way in which a picture file is decoded: a frame, a mask or a label."""

import io
from pathlib import Path

import av

from oddframe.arrays import Picture
from oddframe.errors import FootageError
from oddframe.footage.decoding.scaling import DECODER_LIMIT, check_size

LARGEST_BYTES = 600 * 2**20  # The most pixels, uncompressed in four channels of 16 bits, fit.

# FFmpeg's decoder. By content, since tools often write PNG under the name .jpg.
_FORMATS = {
    b"\xff\xd8": "mjpeg",
    b"\x89P": "png",
    b"II": "tiff",
    b"MM": "tiff",
    b"BM": "bmp",
    b"RI": "webp",
    b"GI": "gif",
    **{b"P%d" % kind: "ppm" for kind in range(1, 7)},
}


def read_picture(path: Path) -> av.VideoFrame | None:
    """None if it is missing, broken or no picture; FootageError if it is over a limit.

    FFmpeg holds the header against the limit before it decodes anything.
    """
    try:
        if not path.is_file():
            return None
        if path.stat().st_size > LARGEST_BYTES:
            raise FootageError(f"{path} is over the limit of 600 MB for a picture; check the path.")
        data = path.read_bytes()
    except OSError:
        return None
    if data[:2] not in _FORMATS:
        return None
    codec = _FORMATS[data[:2]]
    decoder = av.CodecContext.create(codec, "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.thread_count = 1
    # Otherwise half a JPEG comes out as a whole picture.
    decoder.options = DECODER_LIMIT | ({"err_detect": "explode"} if codec == "mjpeg" else {})
    try:
        frame = decoder.decode(av.Packet(data))[0]
    except (av.FFmpegError, IndexError):
        # FFmpeg does not say whether the size was the reason.
        import imagesize

        check_size(path, *imagesize.get(io.BytesIO(data), exif_rotation=False))
        return None
    check_size(path, frame.width, frame.height)
    return None if frame.is_corrupt else frame


def read_rgba(path: Path) -> Picture | None:
    """As `read_picture`, with 8 bits each of red, green, blue and opacity."""
    frame = read_picture(path)
    return None if frame is None else frame.to_ndarray(format="rgba").astype("u1", copy=False)
