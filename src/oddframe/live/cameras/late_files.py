"""Judging files that arrived after later ones, beside the playback that has gone past them."""

import math
from collections.abc import Callable
from contextlib import suppress

from oddframe.footage.clips import Clip
from oddframe.footage.recorders.arrivals import start_of
from oddframe.live.cameras.inventory import Inventory
from oddframe.live.cameras.playback import Playback
from oddframe.live.store.ledger import Bookmark

LONGEST_S = 3600.0  # of footage at a time, since new files wait meanwhile


def judge_late_files(
    inventory: Inventory, warm_up_s: float, play: Callable[[Clip, Bookmark], Playback]
) -> bool:
    """The earliest, and the late ones that follow on from it. False if there is none."""
    if (first := inventory.first_late()) is None:
        return False
    since, playback = inventory.runs.reached(first), None
    clip: Clip | None = inventory.holding(since - warm_up_s)
    seam = next((run.first for run in inventory.runs.runs if run.first > first), math.inf)
    judged: list[tuple[float, float, str]] = []
    try:
        while clip:
            start = start_of(clip)
            if start > first and not (start < first + LONGEST_S and inventory.is_late(start)):
                break
            if not (playback and playback.go_on_with(clip, inventory.after(start))):
                if judged:
                    break
                playback = play(clip, Bookmark(since, start, max(0.0, since - warm_up_s - start)))
            playback.watcher.seam = seam
            state = ""
            with suppress(OSError):
                state = inventory.rest.of(clip)[0]
            if start >= first:
                inventory.trying(start, state)
            playback.read(state)
            playback.release()
            if start >= first:
                judged.append((start, playback.reached, playback.sound_state))
            clip = inventory.after(start)
        if playback:
            _see_out(playback, inventory, seam)
            playback.finish()
    finally:
        if playback:
            playback.watcher.abandon()
    for each in judged:
        inventory.judged(*each)
    return bool(judged)


def _see_out(playback: Playback, inventory: Inventory, seam: float) -> None:
    """An event that runs on into the files that were judged before is followed to its end."""
    going_on = playback.watcher.going_on
    if not (run := inventory.runs.of(seam)):
        return
    until = min(run.end, seam + LONGEST_S)
    while going_on and (clip := inventory.after(start_of(playback.clip))):
        start = start_of(clip)
        if not (seam <= start < until and playback.go_on_with(clip, inventory.after(start))):
            return
        playback.read("", lambda at: bool(going_on) and at < until)
