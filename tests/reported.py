"""Made-up scans for the report's tests, of footage whose frames show their own number."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from videos import numbered, write_video

from oddframe.detection.findings import Box, Event
from oddframe.detection.readings import Readings
from oddframe.footage.clock import later
from oddframe.footage.coverage import Coverage
from oddframe.report.page import Explanation
from oddframe.results.scan import ScannedClip

FPS = 5


def listed(path, seconds, name="yard", every=1, problems=()):
    """A calm clip, analysed at `every` frame. Nothing is written."""
    frames = np.arange(0, round(seconds * FPS), every)
    readings = Readings(frames, frames / FPS, np.full(len(frames), 0.4, np.float32))
    coverage = Coverage(96, 64, 1.0, round(seconds * FPS), seconds, problems=list(problems))
    return ScannedClip(name, path, coverage, readings)


def filmed(path, seconds, first=0, **details):
    write_video(path, numbered(seconds * FPS, first=first), FPS)
    return listed(path, seconds, **details)


def id_of(number):
    return f"e{number:011}"


def event(number, start, end, *, peak=2.0, peak_s=None, clip="yard", boxed=()):
    peak_s = start if peak_s is None else peak_s
    first, last, top = (round(seconds * FPS) for seconds in (start, end, peak_s))
    boxes = tuple(Box(frame, 24, 32, 48, 24, peak) for frame in boxed)
    reason = "faster than usual here"
    return Event(
        number,
        clip,
        first,
        last - 1,
        start,
        end,
        peak,
        top,
        peak_s,
        reason,
        boxes,
        id=id_of(number),
    )


def explain(event):
    error = np.full((4, 6), 0.2, np.float32)
    error[2, 4] = event.peak
    return Explanation(numbered(1)[0], np.full((64, 96), 128, np.uint8), error)


def timed(clip, start, camera="drive", after=None):
    """The clip with a clock. It carries on the recording of the clip `after`, if given."""
    clip.start, clip.camera, clip.start_from = start, camera, "path (Frigate, UTC)"
    if after:
        clip.recording, clip.offset = after.recording, after.offset + after.coverage.seconds
    return clip


def in_a_row(clips, start, camera="drive"):
    """One recording from `start` on."""
    for before, clip in pairwise([None, *clips]):
        offset = before.offset + before.coverage.seconds if before else 0
        timed(clip, later(start, offset), camera, before)
    return clips


def spanning(number, first, start, last, end, **details):
    """An event from `start` in the clip `first` to `end` in `last`, with its peak at its start."""
    return replace(
        event(number, start, end, clip=first.name, **details),
        last_clip=last.name,
        camera=first.camera,
        start_time=first.clock(start),
        end_time=last.clock(end),
    )
