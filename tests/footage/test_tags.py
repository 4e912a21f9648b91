"""Recorders write titles in their own country's encoding."""

import subprocess
import sys

import pytest
from videos import numbered, write_video

from oddframe.footage.clips import Clip
from oddframe.footage.decoding.container import open_video
from oddframe.footage.writing.remux import Remuxer
from oddframe.research.datasets.files import count_frames


def titled(path):
    def name(stream):
        stream.metadata["title"] = stream.container.metadata["title"] = "TITLE!"

    data = write_video(path, numbered(10), prepare=name).read_bytes()
    assert b"TITLE!" in data
    path.write_bytes(data.replace(b"TITLE!", "停车场".encode("gbk")))
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_title_that_is_not_utf_8_stops_neither_reading_nor_copying(tmp_path, suffix):
    path, copy = titled(tmp_path / f"a{suffix}"), tmp_path / "copy.mkv"
    assert count_frames(Clip("a", path)) == 10
    with open_video(path) as (container, video), Remuxer(copy, video) as remuxer:
        for packet in container.demux(video):
            remuxer.write(packet)
    assert count_frames(Clip("copy", copy)) == 10


def test_a_scan_of_such_a_file_warns_of_nothing(tmp_path, light_folder):
    command = [sys.executable, "-m", "oddframe", "scan", titled(tmp_path / "a.mp4")]
    command += ["--model", light_folder, "--out", tmp_path / "scan"]
    assert b"Warning" not in subprocess.run(command, capture_output=True, check=True).stderr
