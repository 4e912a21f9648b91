from dataclasses import replace

import numpy as np
import pytest
from judged import event, flags, labelled, scanned

from oddframe.metrics.events import event_figures
from oddframe.metrics.truth import LabelledClip, Truth


def test_found_false_and_the_share_of_normal_frames_inside_events():
    # At 2 frames/s. Frames 1-2 touch the first run. Frame 7 misses the second run but is within
    # 1 s of it. Frames 14-15 are 2 s after it. Of 12 normal frames, 1, 7, 14 and 15 are inside.
    clip = labelled("..##.....##.....", event(1, 2), event(7, 7), event(14, 15), fps=2)
    figures = event_figures([clip])
    assert (figures.labelled_events, figures.found_events) == (2, 1)
    assert (figures.reported_events, figures.false_events) == (3, 1)
    assert figures.normal_in_events_percent == pytest.approx(100 * 4 / 12)


@pytest.mark.parametrize(("frame", "false"), [(2, 1), (3, 0), (23, 0), (24, 1)])
def test_an_event_is_false_only_beyond_one_second(frame, false):
    clip = labelled("." * 13 + "#" + "." * 13, event(frame, frame))
    assert event_figures([clip]).false_events == false


def test_the_second_is_measured_in_time_where_the_rate_varies():
    clip = labelled("#...", event(1, 1))
    clip.clip.readings.seconds = np.array([0, 5.0, 5.1, 5.2])
    assert event_figures([clip]).false_events == 1


def test_one_endless_event_finds_everything_and_holds_every_normal_frame():
    figures = event_figures([labelled(".#..#.", event(0, 5))])
    assert (figures.found_events, figures.false_events) == (2, 0)
    assert figures.normal_in_events_percent == 100


def test_runs_are_not_joined_across_clips():
    assert event_figures([labelled("..#"), labelled("#..")]).labelled_events == 2


def test_a_recording_in_several_files_has_the_figures_of_one_file():
    text, events = "......####" + "####......" + "." * 20, [event(3, 25), event(28, 35)]
    files = []
    for start in range(0, 40, 10):
        own = [
            replace(event(max(e.first_frame - start, 0), min(e.last_frame - start, 9)), number=n)
            for n, e in enumerate(events)
            if e.first_frame < start + 10 and e.last_frame >= start
        ]
        files.append(labelled(text[start : start + 10], *own, name=str(start)))
        files[-1].clip.recording, files[-1].clip.offset = "0", start / 10
    figures = event_figures(files)
    assert figures == event_figures([labelled(text, *events)])
    assert (figures.labelled_events, figures.reported_events, figures.false_events) == (1, 2, 1)


def test_events_outside_a_labelled_segment_are_not_judged():
    truth = Truth(flags("#..."), first_frame=30)
    events = (event(0, 5), event(28, 31), event(36, 39))
    figures = event_figures([LabelledClip(scanned(np.zeros(40)), truth, events)])
    assert (figures.reported_events, figures.found_events, figures.false_events) == (1, 1, 0)
