from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddframe.detection.readings import Readings
from oddframe.errors import TableError
from oddframe.footage.coverage import Coverage
from oddframe.results import tables
from oddframe.results.labels import read_labels
from oddframe.results.scan import ScannedClip
from oddframe.results.tables import read_table, spreadsheet_text

FRAMES = "clip,first_frame,last_frame\n"
TIMES = "clip,start,end\n"


def clip(name, count=100, every=1, times=None, path=None):
    times = np.arange(count + 1) / 10 if times is None else np.asarray(times)
    frames = np.arange(0, len(times) - 1, every)
    readings = Readings(frames, times[frames], np.zeros(len(frames)))
    coverage = Coverage(frames=len(times) - 1, seconds=times[-1])
    return ScannedClip(name, Path(path or f"/videos/{name}.mp4"), coverage, readings)


@pytest.fixture
def flagged(tmp_path):
    def read(text, *clips):
        (tmp_path / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        flags = read_labels(tmp_path / "labels.csv").flags(clips or [clip("a")])
        return {name: np.flatnonzero(f).tolist() for name, f in flags.items() if f.any()}

    return read


@pytest.mark.parametrize(
    "text",
    [
        FRAMES + "a,15,17",
        FRAMES + "a,15.0,17.00\n",
        FRAMES + "a,15,16\na,16,17\n",
        FRAMES + "a,15,15\n" + FRAMES + "a,16,17\n",
        "\ufeffClip ; First Frame ; LAST-FRAME\r\n\r\n a ; 15 ; 17 \r\n;;\r\n",
        "clip\tfirst_frame\tlast_frame\ra\t15\t17\r",
        'Drive camera, week 3\n\nlast_frame,note,clip,first_frame\n17,"a fox,\nrunning",a,15\n',
        "sep=;\nclip;start;end\na;1,5;1,7\n",
        '"Clip", "Start (s)", "End (s)"\n"a", "1,5", "1,7"\n',
        TIMES + "a,0:00:01.5,00:00:01.700,a remark\n",
        TIMES + "a,00:01.5,1.7 s\n",
        TIMES + "a,1.54,1.79\n",
    ],
)
def test_every_way_of_writing_a_span_gives_the_same_frames(flagged, text):
    assert flagged(text) == {"a": [15, 16, 17]}


@pytest.mark.parametrize("cell", ["1.200", "1,200", "1 200", "1'200", "1,200.00", "1.2e3"])
def test_a_frame_number_may_have_grouped_thousands(flagged, cell):
    assert flagged(f'{FRAMES}a,1200,"{cell}"', clip("a", 2000)) == {"a": [1200]}


def test_other_numbers_in_the_file_say_what_a_comma_means(flagged):
    assert flagged(TIMES + 'a,"1,1","1,250"') == {"a": [11, 12]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FRAMES + "a,1,2\n\nb,1,2", "line 4: no clip named 'b' was scanned"),
        (FRAMES + "a,9,2", r"line 2: last_frame \(2\) is before first_frame \(9\)"),
        (FRAMES + "a,100,120", "line 2: the span starts beyond the end of a"),
        (TIMES + "a,0:00:10,0:00:12", "line 2: the span starts beyond the end of a"),
        (FRAMES + "a,1.5,2", "line 2: first_frame is '1.5'; write a whole number"),
        (FRAMES + "a,-1,2", "line 2: first_frame is '-1'"),
        (FRAMES + "a,1,2.000", "line 2: last_frame is '2.000'; write 2000 or 2"),
        (FRAMES + "a,1", "line 2: last_frame is empty"),
        (FRAMES + ",1,2", "line 2: clip is empty"),
        (FRAMES + 'a,1,2,"a fox\na,5,6\n', "line 2: a quotation mark"),
        (TIMES + "a,1:30,1:40", "line 2: start is '1:30'.*H:MM:SS"),
        (TIMES + "a,nan,1e999", "line 2: start is 'nan'"),
        (TIMES + "a,1,5,2,5", "line 2: it has more numbers than the table has columns"),
        (TIMES + 'a,1,"1,250"', "line 2: end is '1,250'; write 1250 or 1.25"),
        ("clip;start;end\na;0,5;1.250", "line 2: end is '1.250'; write 1250 or 1.25"),
        ("clip,start,start,end\n", "line 1: two columns are named start"),
        ("a,1,2\n", "no header with the columns clip,first_frame,last_frame or clip,start,end"),
        ("", "is empty"),
        ((FRAMES + "a,1,2").encode("utf-16"), "is not UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(flagged, text, message):
    with pytest.raises(TableError, match="labels.csv.*" + message):
        flagged(text)


def test_a_missing_or_oversized_file_is_refused(flagged, tmp_path, monkeypatch):
    with pytest.raises(TableError, match="Cannot read"):
        read_labels(tmp_path / "absent.csv")
    monkeypatch.setattr(tables, "MAX_BYTES", 10)
    with pytest.raises(TableError, match="over the limit"):
        flagged(FRAMES)


def test_a_span_may_run_past_the_end_and_unlabelled_clips_are_all_normal(tmp_path):
    (tmp_path / "labels.csv").write_text(FRAMES + "a,98,500")
    flags = read_labels(tmp_path / "labels.csv").flags([clip("a"), clip("b", 7)])
    assert np.flatnonzero(flags["a"]).tolist() == [98, 99]
    assert flags["b"].tolist() == [False] * 7


def test_times_follow_a_changing_frame_rate(flagged):
    times = [*np.arange(0, 2, 0.04), *np.arange(2, 12.1, 0.2)]
    assert flagged(TIMES + "a,4,4.6", clip("a", every=2, times=times)) == {"a": [60, 61, 62, 63]}


CLIPS = [
    clip("day/Front caf\u0065\u0301"),
    clip("day/04"),
    clip("day/gate"),
    clip("night/gate"),
    clip("=1+1"),
    clip("x.avi", path="/videos/x.avi"),
    clip("x.mp4", path="/videos/x.mp4"),
]


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("DAY\\front\u00a0caf\u00e9.MP4", CLIPS[0].name),
        ("04.mp4", "day/04"),
        ("4", "day/04"),
        ("./night/gate", "night/gate"),
        ("/videos/night/gate.mp4", "night/gate"),
        ("'=1+1", "=1+1"),
        ("x.avi", "x.avi"),
    ],
)
def test_a_clip_is_found_by_any_name_that_fits_only_it(flagged, typed, name):
    assert flagged(f"{FRAMES}{typed},3,3", *CLIPS) == {name: [3]}


@pytest.mark.parametrize("typed", ["gate", "x"])
def test_a_name_that_fits_two_clips_is_refused(flagged, typed):
    with pytest.raises(TableError, match=f"line 2: '{typed}' could be .* or "):
        flagged(f"{FRAMES}{typed},3,3", *CLIPS)


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", "\ta", "\ra", "'=a", "a;=1", "'a", "a"])
def test_a_name_is_no_formula_in_a_spreadsheet_and_reads_back(tmp_path, name):
    written = spreadsheet_text(name)
    assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in written.split(";"))
    (tmp_path / "names.csv").write_bytes(f'clip,n\n"{written}",1\n'.encode())
    assert [row.text("clip") for row in read_table(tmp_path / "names.csv", ["clip"]).rows] == [name]


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(
    spans=st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 2999), st.integers(0, 99))),
    fps=st.sampled_from([5, 10, 25, 29.97]),
    every=st.integers(1, 3),
    unit=st.sampled_from(["frames", "seconds", "clock"]),
    delimiter=st.sampled_from(",;\t"),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    top=st.sampled_from(["", "\ufeff", "My labels\n"]),
    order=st.permutations(range(4)),
    spell=st.sampled_from([str.lower, str.upper, " {} ".format]),
)
def test_labels_read_the_same_however_they_are_saved(
    tmp_path_factory, spans, fps, every, unit, delimiter, newline, top, order, spell
):
    def cell(frame):
        minutes, seconds = divmod(round(frame / fps, 3), 60)
        text = {"frames": str(frame), "seconds": f"{frame / fps:.3f}"}.get(
            unit, f"0:{minutes:02.0f}:{seconds:06.3f}"
        )
        return text.replace(".", ",") if delimiter == ";" else text

    rows = [[*(FRAMES if unit == "frames" else TIMES).strip().split(","), "note"]]
    rows += [[name, cell(first), cell(first + length), "seen"] for name, first, length in spans]
    path = tmp_path_factory.getbasetemp() / "property.csv"
    lines = [delimiter.join(spell(row[i]) for i in order) for row in rows]
    path.write_bytes((top + newline.join(lines)).encode())
    expected = {name: np.zeros(3000, bool) for name in "ab"}
    for name, first, length in spans:
        expected[name][first : first + length + 1] = True

    clips = [clip(name, every=every, times=np.arange(3001) / fps) for name in "ab"]
    np.testing.assert_equal(read_labels(path).flags(clips), expected)
