"""A long recording shared among workers."""

import math
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from archives import LOSSLESS, NOON, model_in, pictures
from filelock import FileLock
from videos import write_video

from oddframe.footage.clips import Clip
from oddframe.footage.recorders.recordings import Part, Recording
from oddframe.model.trained import Predictors
from oddframe.scanning import batch, pieces
from oddframe.scanning.jobs import Share, plan
from oddframe.workers import Processes


@pytest.mark.parametrize("ways", [1, 2, 7])
@pytest.mark.parametrize("lengths", [[86_400], [3615] * 24, [10] * 720, [5, 9000, 0, 3]])
def test_jobs_are_even_and_cover_each_moment_once_with_a_warm_up(lengths, ways):
    offsets = np.cumsum([0, *lengths]).tolist()
    parts = [
        Part(Clip(str(n), Path(), "drive", NOON + timedelta(seconds=offset)), length, offset)
        for n, (length, offset) in enumerate(zip(lengths, offsets, strict=False))
    ]
    wanted = [(n, Share(str(n))) for n in range(len(parts))]
    jobs = plan([(Recording(tuple(parts)), wanted)], {"drive": 500}, ways)
    reached = dict.fromkeys(map(str, range(len(parts))), 0)
    for job in jobs:
        position, first = next(iter(job.shares.items()))
        assert job.start_s == max(0, job.recording.parts[position].offset + first.start - 500)
        assert job.recording.parts[0].offset <= job.start_s
        for share in job.shares.values():
            assert share.start == reached[share.key] < share.end
            reached[share.key] = share.end
    assert set(reached.values()) == {math.inf}
    assert len(jobs) >= ways
    assert np.ptp([job.seconds for job in jobs]) < 65


def test_a_long_clip_split_among_processes_gives_the_scores_and_events_of_the_whole(
    tmp_path_factory, tmp_path, monkeypatch
):
    model = model_in(tmp_path_factory)
    video = write_video(tmp_path / "long.mp4", pictures(30, 2, 13, 25), options=LOSSLESS)
    monkeypatch.setattr(pieces, "LONGEST_PIECE_S", 7)
    whole = model.scan(video)
    cut_at = []

    class Watched(Processes):
        def run(self, work, tasks, advance):
            cut_at.extend(job.shares[0].start for task in tasks for job in task)
            return super().run(work, tasks, advance)

    # Speed alone forgets in seconds; the real warm-up is for what goes on for minutes.
    monkeypatch.setattr(Predictors, "lead_in_s", 6)
    monkeypatch.setattr(batch, "_local_workers", lambda *_: Watched(2))
    split = model.scan(video)
    assert cut_at == [0, 15]
    assert split.scores["long"] == pytest.approx(whole.scores["long"], abs=1e-4)
    assert [(e.first_frame, e.last_frame) for e in split.events] == [
        (e.first_frame, e.last_frame) for e in whole.events
    ]
    assert split.clips[0].coverage == whole.clips[0].coverage


# It has no __main__ guard. Its worker holds a lock, which only the worker's end releases.
SCRIPT = """
import sys
from lingering import linger
from oddframe.workers import Processes
for result in Processes(1).run(linger, [sys.argv[1]], lambda amount: None):
    print(result, flush=True)
"""
LINGERING = """
import threading
from filelock import FileLock
def linger(path, advance):
    with FileLock(path):
        yield "working"
        threading.Event().wait(300)
"""


def test_a_plain_script_can_start_workers_and_killing_it_ends_them(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "lingering.py").write_text(LINGERING)
    command = [sys.executable, tmp_path / "script.py", tmp_path / "lock"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as script:
        try:
            assert script.stdout.readline() == "working\n"
        finally:
            script.kill()
    with FileLock(tmp_path / "lock", timeout=120) as lock:
        assert lock.is_locked
