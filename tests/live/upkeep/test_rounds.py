import multiprocessing
import os
import subprocess
import sys
import time

import pytest
from live_parts import until
from upkept import SOURCE, events_in, frames_of, walkway

from oddframe.live.upkeep import Upkeep, process

RUNNER = walkway(seed=1, incident="runner")
PATIENCE_S = 600  # A process of low priority gets little of a busy machine.


@pytest.fixture
def upkeep(site_with):
    site = site_with()
    site.live(3, every=0)
    upkeep = Upkeep(site.config, site.store)
    site.manager = upkeep.manager("drive")
    site.manager.geometry(SOURCE)
    site.manager.offer(frames_of(RUNNER)[0], time.time())
    others = set(multiprocessing.active_children())
    upkeep.start()
    (learner,) = until(lambda: set(multiprocessing.active_children()) - others)
    yield upkeep, site, learner
    upkeep.stop()


def test_a_camera_is_learned_at_low_priority_and_marks_are_applied_in_the_background(upkeep):
    _, site, learner = upkeep
    if os.name == "posix":
        lower = min(19, os.nice(0) + process.NICENESS)
        until(lambda: os.getpriority(os.PRIO_PROCESS, learner.pid) == lower, PATIENCE_S)
    model = until(lambda: site.manager.model, PATIENCE_S)
    site.store.mark(site.event(RUNNER), "normal")
    site.manager.marks_changed()
    until(lambda: len(model.marks.known[0]))
    assert not events_in(model, RUNNER)


def test_stopping_ends_the_learning_and_keeps_what_was_gathered(upkeep):
    upkeep, site, learner = upkeep
    upkeep.stop()
    assert not learner.is_alive()
    site.restart()
    assert site.manager.progress.state == "learning"


def test_the_server_side_loads_no_pytorch():
    code = "import sys, oddframe.live.upkeep; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
