"""Every writer of video, on a disk that fills at the header, midway or at the very end."""

import subprocess
import sys

import pytest
from sounded import write_with_sound

pytest.importorskip("resource")

# In a process of its own, since the limit holds for every file and the fault was a crash.
PROGRAM = """
import errno, os, resource, sys
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pytest

from oddframe.footage.writing import muxer
from oddframe.footage.streams.capture import SegmentWriter
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.writing.remux import Remuxer
from oddframe.report.video import Encoder, write_video

source, folder = sys.argv[1], Path(sys.argv[2])
pictures = np.random.default_rng(0).integers(0, 255, (40, 48, 64, 3), np.uint8)


def encode(path):
    write_video(path, pictures, 10)


def encode_with_sound(path):
    with av.open(source) as old, closing(Encoder(path, (64, 48), 10, crf=20, sound=True)) as new:
        for number, packet in enumerate(list(old.demux(audio=0))[:-1]):
            new.add(pictures[number], number / 8)
            new.add_sound(packet, 0)


def copy(path):
    with av.open(source) as old, Remuxer(path, old.streams.video[0], old.streams.audio[0]) as new:
        for packet in old.demux():
            new.write(packet)


def capture(path):
    with closing(SegmentWriter(path, Geometry(64, 48, 10))) as take:
        for number, picture in enumerate(pictures):
            take.add(Frame(picture, number, number / 10))


def handles():
    return len(os.listdir("/dev/fd"))


most = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
writers = [(write, "mp4") for write in (encode, encode_with_sound, copy, capture)]
for write, suffix in [*writers, (copy, "mkv")]:
    path = folder / f"{write.__name__}.{suffix}"
    resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
    write(path)
    size, before = path.stat().st_size, handles()
    for room in 0, 20, size // 2, size - 10:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, most))
        try:
            write(path)
        except OSError as error:
            assert not isinstance(error, av.FFmpegError)
            assert (error.errno, Path(error.filename).stem) == (errno.EFBIG, path.stem)
        else:
            sys.exit(f"{path.name} was taken for written, in {room} of {size} bytes.")
        assert handles() == before

# The disk may also fill between the check for room and the header.
muxer._HEADER_BYTES = 0
resource.setrlimit(resource.RLIMIT_FSIZE, (0, most))
for write, suffix in writers:
    with pytest.raises(OSError, match="too large"):
        write(folder / f"late.{suffix}")
"""


def test_a_full_disk_is_an_error_that_names_the_file_and_leaves_no_handle_open(tmp_path):
    source = write_with_sound(tmp_path / "source.mp4", 4)
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, source, tmp_path], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert not list(tmp_path.glob("*.part"))
