import hashlib
import json
import os
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import av
import cv2
import numpy as np
import pytest
from reported import FPS, event, filmed, in_a_row, listed, spanning, timed
from sounded import heard, packets, shown, write_with_sound
from typer.testing import CliRunner
from videos import FORMS, number_of, numbered, write_frames, write_video

from oddframe.cli.main import app
from oddframe.errors import FolderError, FootageError, UsageError
from oddframe.export.folder import write_export
from oddframe.export.passage import of_event, of_span
from oddframe.folders import claim
from oddframe.footage.clips import find_clips
from oddframe.footage.selection import Selection
from oddframe.results.folder import write_scan
from oddframe.results.scan import Scan

BERLIN = ZoneInfo("Europe/Berlin")
START = datetime(2026, 11, 1, 22, 0, tzinfo=BERLIN)


def recorded(folder, suffix=".mp4", sound="aac"):
    """Three files of four seconds, with a key frame every two, and an event over both seams."""
    clips = []
    for number in range(3):
        path = folder / "drive" / f"{number}{suffix}"
        write_with_sound(path, 4, first=4 * FPS * number, sound=sound, fps=FPS)
        clips.append(listed(path, 4, f"drive/{number}"))
    in_a_row(clips, START)
    return Scan(clips, [spanning(1, clips[0], 3.6, clips[2], 0.6)], zone=BERLIN)


def export(passage, out, **options):
    record = write_export(passage, out, **options)
    return record, {file["kind"]: out / file["file"] for file in record["files"]}


def numbers(path):
    return [number_of(picture) for picture in shown(path)[1]]


def span(scan, since, until, camera=None):
    return of_span(scan, Selection.parse(camera, f"2026-11-01 {since}", until, BERLIN))


@pytest.mark.parametrize(
    ("suffix", "sound", "kept_as"),
    [(".mp4", "aac", ".mp4"), (".mov", "pcm_alaw", ".mov"), (".ts", "aac", ".mp4")],
)
def test_an_event_is_joined_across_seams_with_its_sound(tmp_path, suffix, sound, kept_as):
    scan = recorded(tmp_path, suffix, sound)
    record, files = export(of_event(scan, 1, 1), tmp_path / "out")
    assert files["original"].name == f"drive_2026-11-01_22-00-02-original{kept_as}"
    original = numbers(files["original"])
    assert original == list(range(10, 10 + len(original)))
    assert 47 <= original[-1] <= 49
    assert np.diff(shown(files["original"])[0]) == pytest.approx(1 / FPS, abs=0.002)
    tone = pytest.approx(440, abs=6)
    assert heard(files["original"]) == (sound, pytest.approx(7.8, abs=0.6), tone)
    assert numbers(files["playable"]) == list(range(13, 48))
    assert heard(files["playable"]) == ("aac", pytest.approx(7, abs=0.3), tone)
    assert number_of(cv2.imread(str(files["still"]))) == 18
    assert record["problems"] == []


def test_the_packets_are_the_recorders_own_and_the_sources_are_hashed(tmp_path):
    scan = recorded(tmp_path)
    record, files = export(span(scan, "22:00:00", "22:00:08"), tmp_path / "out")
    sources = [clip.path for clip in scan.clips[:2]]
    assert packets(files["original"]) == packets(sources[0]) + packets(sources[1])
    sums, written, _ = (tmp_path / "out" / name for name in record["records"])
    assert sums.read_text() == "".join(
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  drive/{path.name}\n" for path in sources
    )
    assert json.loads(written.read_text())["start_time"] == "2026-11-01T22:00:00+01:00"
    assert str(tmp_path) not in written.read_text()


@pytest.mark.parametrize(
    "form",
    [
        *("open GOP", "H.265", "Matroska", "H.264 in AVI", "Motion JPEG", "raw H.264", "Dahua"),
        *("MPEG-PS named .mp4", "TS wrapping", "rotated 90", "10-bit", "odd name"),
    ],
)
def test_any_kind_of_recording_gives_an_original_and_a_plain_copy(tmp_path, form):
    clip = listed(FORMS[form](tmp_path, numbered(30), FPS), 6)
    _, files = export(of_event(Scan([clip], [event(1, 3, 4)]), 1, 0.4), tmp_path / "out", fps=FPS)
    assert numbers(files["playable"]) == list(range(13, 22))
    with av.open(files["playable"]) as copy:
        coded = copy.streams.video[0].codec_context
        assert (coded.name, coded.pix_fmt) == ("h264", "yuv420p")
    with av.open(files["original"]) as original:
        frames = list(original.decode(video=0))
    kept = [number_of(np.rot90(f.to_ndarray(format="rgb24"), f.rotation // 90)) for f in frames]
    assert set(range(13, 22)) <= set(kept) <= set(range(10, 30))


def test_a_change_of_encoding_begins_another_original(tmp_path):
    clips = [filmed(tmp_path / f"{n}.mp4", 2, first=10 * n, name=str(n)) for n in range(3)]
    write_video(clips[2].path, numbered(10, (192, 128), first=20), FPS)
    scan = Scan(in_a_row(clips, START), [])
    record, files = export(span(scan, "21:00", "23:00"), tmp_path / "out")
    assert (numbers(files["playable"]), record["gaps"]) == (list(range(30)), [])
    assert [source["plays_at"] for source in record["sources"]] == [0, 2, 4]
    first, second = (tmp_path / "out" / file["file"] for file in record["files"][1:3])
    assert (numbers(first), numbers(second)) == (list(range(20)), list(range(20, 30)))
    assert shown(first)[0][-1] == pytest.approx(3.8)
    assert second.name == "drive_2026-11-01_22-00-04-original.mp4"


def test_frames_have_no_packets_but_are_hashed(tmp_path):
    clip = listed(write_frames(tmp_path / "yard", numbered(10)), 2)
    record, files = export(of_event(Scan([clip], [event(1, 1, 1.2)]), 1, 0), tmp_path, fps=FPS)
    assert set(files) == {"playable", "still"}
    assert [source["file"] for source in record["sources"]] == ["yard/6.png", "yard/7.png"]


def test_nothing_is_replaced_and_an_export_is_not_taken_for_footage(tmp_path):
    passage = of_event(recorded(tmp_path), 1, 0)
    first, second = (export(passage, tmp_path / "out")[1]["playable"] for _ in range(2))
    assert first.exists()
    assert second.name == "drive_2026-11-01_22-00-03_2.mp4"
    assert len(find_clips([tmp_path])) == 3


def test_what_cannot_be_exported_is_named(tmp_path):
    clips = [timed(listed(tmp_path / c, 4, c), START, c) for c in ("drive", "gate")]
    scan = Scan(clips, [spanning(1, clips[0], 1, clips[0], 2)], zone=BERLIN)
    with pytest.raises(UsageError, match=r"no event 2; .* from 1 to 1"):
        of_event(scan, 2, 0)
    with pytest.raises(UsageError, match=r"drive .* gate .* --camera"):
        span(scan, "22:00", "23:00")
    with pytest.raises(FootageError, match="it runs from Sun 1 Nov 2026, 22:00:00"):
        span(scan, "10:00", "11:00", "gate")
    with pytest.raises(FootageError, match="drive is gone"):
        export(of_event(scan, 1, 0), tmp_path / "out")
    assert not (tmp_path / "out").exists()
    clips[0].path.write_bytes(b"overwritten")
    with pytest.raises(FootageError, match="damaged"):
        export(of_event(scan, 1, 0), tmp_path / "out")
    assert not list((tmp_path / "out").glob("*.mp4"))


def test_the_command_exports_what_is_left_and_says_what_is_missing(tmp_path):
    scan, folder = recorded(tmp_path), tmp_path / "scan"
    with claim(folder, "scan") as output, output.replace() as stage:
        write_scan(scan, stage)

    def run(out, *options):
        return CliRunner().invoke(app, ["export", str(folder), "--out", str(out), *options])

    whole = run(tmp_path / "a", "--since", "2026-11-01 22:00:01", "--until", "22:00:02")
    assert (whole.exit_code, "Exported 1.0 s from 1 file" in whole.stdout) == (0, True)
    assert isinstance(run(folder / "b", "--event", "1").exception, FolderError)
    assert "after the scan" not in whole.stderr
    scan.clips[1].path.unlink()
    os.utime(scan.clips[2].path, (time.time() + 60,) * 2)
    partial = run(tmp_path / "b", "--event", "1", "--json")
    record = json.loads(partial.stdout)
    assert partial.exit_code == 3
    assert "drive/2 was written after the scan" in partial.stderr
    assert [source["file"] for source in record["sources"]] == ["drive/0.mp4", "drive/2.mp4"]
    assert record["problems"][0].startswith("drive/1: ")
