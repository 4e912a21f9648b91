import re
import subprocess
import sys
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from reported import FPS, event, explain, filmed, id_of, listed
from videos import number_of, numbered, write_frames, write_video

from oddframe.errors import FootageError
from oddframe.footage.coverage import Problem
from oddframe.progress import Progress
from oddframe.report import page, wording
from oddframe.report.page import write_report
from oddframe.report.timeline import timelines
from oddframe.results.scan import Scan


def report(scan, folder, explain=None, media=True, **options):
    write_report(scan, folder / "out", explain, media=media, **options)
    return (folder / "out" / "report.html").read_text("utf-8")


def played(folder, number=1):
    """The times and pictures of an event's clip."""
    with av.open(folder / "out" / "media" / f"event-{id_of(number)}.mp4") as container:
        assert container.streams.video[0].codec_context.name == "h264"
        frames = list(container.decode(video=0))
    return [f.time for f in frames], [f.to_ndarray(format="rgb24") for f in frames]


def has_box(picture):
    """Whether the top edge of the box that `event` makes is there, in yellow."""
    height, width = picture.shape[:2]
    edge = picture[height // 2, width // 4 : 3 * width // 4].astype(int)
    return np.mean(edge[:, :2].min(axis=1) - edge[:, 2] > 80) > 0.9


def test_a_clip_is_the_event_with_two_seconds_either_side_at_its_true_pace(tmp_path):
    report(Scan([filmed(tmp_path / "a.mp4", 10)], [event(1, 4, 5)]), tmp_path)
    times, pictures = played(tmp_path)
    assert [number_of(picture) for picture in pictures] == list(range(2 * FPS, 7 * FPS))
    assert times == pytest.approx(np.arange(5 * FPS) / FPS)


def test_boxes_show_until_the_next_analysed_frame_and_on_the_poster(tmp_path):
    clip = filmed(tmp_path / "a.mp4", 4, every=2)
    report(Scan([clip], [event(1, 1.2, 2.4, peak_s=2, boxed=[6, 10])]), tmp_path)
    assert [number_of(p) for p in played(tmp_path)[1] if has_box(p)] == [6, 7, 10, 11]
    poster = cv2.imread(str(tmp_path / f"out/media/event-{id_of(1)}.jpg"), cv2.IMREAD_COLOR_RGB)
    assert number_of(poster) == 10
    assert has_box(poster)


def test_neighbouring_events_share_frames_but_not_boxes(tmp_path):
    events = [event(1, 0.4, 1, boxed=[2]), event(2, 2, 3, peak=5, boxed=[10])]
    report(Scan([filmed(tmp_path / "a.mp4", 4)], events), tmp_path)
    first, second = played(tmp_path, 1)[1], played(tmp_path, 2)[1]
    assert (len(first), len(second)) == (15, 20)
    assert [number_of(p) for p in second if has_box(p)] == [10]


def test_a_long_event_shows_its_start_and_its_peak_and_says_so(tmp_path):
    clip = filmed(tmp_path / "a.mp4", 70)
    clip.coverage.pixel_aspect = 8  # a flat picture is quick to encode
    text = report(Scan([clip], [event(1, 5, 65, peak_s=45)]), tmp_path)
    times, pictures = played(tmp_path)
    assert [number_of(p) for p in pictures] == [*range(15, 65), *range(175, 275)]
    assert times == pytest.approx(np.arange(30 * FPS) / FPS)
    assert "0:00:03 to 0:00:13, then 0:00:35 to 0:00:55" in text


def test_a_pause_in_the_recording_does_not_make_the_clip_jerky(tmp_path):
    clip = filmed(tmp_path / "a.mp4", 4)
    clip.coverage.seconds = clip.readings.seconds[-1] = 600
    report(Scan([clip], [event(1, 0, 1)]), tmp_path)
    assert len(played(tmp_path)[0]) == 3 * FPS


@pytest.mark.parametrize(("pixel_aspect", "shape"), [(1, (426, 640)), (0.5, (480, 360))])
def test_clips_and_stills_have_the_display_shape(tmp_path, pixel_aspect, shape):
    clip = filmed(tmp_path / "a.mp4", 1)
    clip.coverage.pixel_aspect = pixel_aspect
    report(Scan([clip], [event(1, 0, 1, boxed=[0])]), tmp_path, explain)
    picture = played(tmp_path)[1][0]
    stills = [cv2.imread(str(path)) for path in (tmp_path / "out/media").glob("*.jpg")]
    assert [p.shape[:2] for p in [picture, *stills]] == [shape] * 5
    assert has_box(picture)


def test_a_folder_of_frames_plays_at_the_rate_given(tmp_path):
    clip = listed(write_frames(tmp_path / "frames", numbered(20)), 4)
    report(Scan([clip], [event(1, 3, 4)]), tmp_path, fps=FPS)
    assert [number_of(picture) for picture in played(tmp_path)[1]] == list(range(5, 20))


def test_the_error_picture_is_brightest_where_the_error_is(tmp_path):
    def without_expected(event):
        return replace(explain(event), expected=None)

    text = report(Scan([listed(tmp_path / "a", 4)], [event(1, 0, 1)]), tmp_path, without_expected)
    heat = cv2.imread(str(tmp_path / f"out/media/event-{id_of(1)}-error.jpg"))
    red = cv2.resize(heat[..., 2], (6, 4), interpolation=cv2.INTER_AREA)
    assert np.unravel_index(red.argmax(), red.shape) == (2, 4)
    assert re.findall("<figcaption>(.*?)<", text) == ["Seen", "What was unusual"]


@pytest.mark.parametrize("fate", ["deleted", "overwritten", "cut short"])
def test_an_event_whose_footage_is_gone_is_listed_without_a_clip(tmp_path, fate):
    def failing(event):
        raise FootageError("Gone.")

    gone = listed(tmp_path / "gone.mp4", 10, "gone")
    if fate == "overwritten":
        gone.path.write_bytes(b"no video")
    if fate == "cut short":
        write_video(gone.path, numbered(4 * FPS), FPS)
    scan = Scan(
        [gone, filmed(tmp_path / "a.mp4", 1)], [event(1, 5, 6, clip="gone"), event(2, 0, 1)]
    )
    text = report(scan, tmp_path, failing)
    assert (text.count("<article"), text.count("poster="), text.count("No clip")) == (2, 1, 1)
    assert {path.stem for path in (tmp_path / "out/media").rglob("event-*")} == {
        f"event-{id_of(2)}"
    }
    assert "Watch 1 of the events" in text


def test_only_the_worst_events_get_media_and_the_page_says_so(tmp_path, monkeypatch):
    class Counter(Progress):
        left = None

        def start(self, task, total):
            self.left = total

        def advance(self, amount):
            self.left -= amount

    monkeypatch.setattr(page, "MOST_WITH_MEDIA", 2)
    events = [event(n, 0, 1, peak=peak) for n, peak in enumerate([1.5, 1.1, 3], 1)]
    counter = Counter()
    text = report(
        Scan([filmed(tmp_path / "a.mp4", 1)], events), tmp_path, explain, progress=counter
    )
    assert re.findall('<article id="event-e0*(.)"', text) == ["3", "1", "2"]
    assert re.findall('<video src="media/event-e0*(.)', text) == ["3", "1"]
    assert "Only 2 of 3 events" in text
    assert counter.left == 0


def test_without_media_the_footage_is_not_touched(tmp_path, monkeypatch):
    monkeypatch.delattr(av, "open")
    scan = Scan([listed(tmp_path / "a.mp4", 75)], [event(1, 4, 5)])
    text = report(scan, tmp_path, pytest.fail, media=False)
    assert "<h1>1 event in 1 min 15 s of footage</h1>" in text
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["report.html"]


@pytest.mark.parametrize(
    ("seconds", "problems", "headline", "span"),
    [
        (60, [], "No events in 1 min of footage", ""),
        (60, [Problem("Smear.", 10, 30)], "the 40 s that could be read", "0:00:10 to 0:00:30"),
        (60, [Problem("Cut off.", 60)], "the 1 min that could be read", "from 0:01:00 on"),
        (0, [Problem("No video.")], "No footage could be read", "No video."),
    ],
)
def test_unread_footage_is_never_a_plain_no_events(tmp_path, seconds, problems, headline, span):
    text = report(Scan([listed(tmp_path / "a", seconds, problems=problems)], []), tmp_path)
    assert f"{headline}</h1>" in text
    assert span in text
    assert ('id="problems"' in text) == ('<rect class="unread"' in text) == bool(problems)


def test_one_strange_frame_in_a_day_rises_above_the_alarm_line(tmp_path):
    day = listed(tmp_path / "a", 24 * 3600)
    day.readings.scores[[0, 1000, 216_001]] = np.nan, 1.0, 1.001
    (line,) = timelines(Scan([day], []))
    steps = [(int(level), int(run)) for level, run in re.findall(r"V(\d+)h(\d+)", line.outline)]
    levels = np.repeat(*zip(*steps, strict=True))
    assert np.flatnonzero(levels < 50).tolist() == [line.columns // 2]


def test_thousands_of_clips_make_a_light_page(tmp_path):
    clips = [listed(tmp_path / "a", 60, f"drive/{n}") for n in range(2000)]
    for seed, clip in enumerate(clips):
        clip.readings.scores = np.random.default_rng(seed).random(len(clip.readings))
    text = report(Scan(clips, [event(1, 4, 5, clip="drive/1999")]), tmp_path, media=False)
    assert len(text) < 1_000_000
    assert text.index("drive/1999") < text.index("1,999 clips with nothing to report")


@pytest.mark.parametrize(
    ("seconds", "said"),
    [(0.42, "0.4 s"), (9.96, "10 s"), (59.7, "1 min"), (3725, "1 h 2 min"), (86_400, "24 h")],
)
def test_durations_read_plainly(seconds, said):
    assert wording.duration(seconds) == said


def test_the_report_imports_nothing_heavy():
    code = "import sys, oddframe.report.page; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "scipy", "sklearn", "torch"} & set(loaded)
