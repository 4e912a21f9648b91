"""Any sequence of scans into one folder, while footage comes and goes, loses nothing."""

import os
import shutil
from contextlib import suppress
from datetime import timedelta
from itertools import count
from pathlib import Path

import pytest
from archives import LOSSLESS, NOON, model_in, pictures, record
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from videos import write_video

from oddframe.api import Cameras
from oddframe.errors import FootageError, UsageError
from oddframe.folders import is_empty, settle
from oddframe.report.media import stored_media
from oddframe.results.folder import read_scan

MIDWAY = NOON + timedelta(minutes=30)
SCANS = {
    "all": ("recorder", {}),
    "drive": ("recorder", {"camera": "drive"}),
    "yard": ("recorder", {"camera": "yard"}),
    "early": ("recorder", {"until": MIDWAY}),
    "late": ("recorder", {"since": MIDWAY}),
    "keener": ("recorder", {"sensitivity": 1.1}),
    "card 1": ("card 1", {}),
    "card 2": ("card 2", {}),
}
FILES = 6

scans = st.tuples(st.just("scan"), st.sampled_from([*SCANS]), st.booleans())
steps = st.one_of(
    scans,
    scans,
    st.tuples(st.just("kill"), st.sampled_from([*SCANS]), st.integers(0, 24)),
    st.tuples(st.sampled_from(["delete", "restore"]), st.integers(0, FILES - 1)),
    st.tuples(st.just("move")),
)


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """One runner in each recording. The first crosses a seam, and the cards' files share a name."""
    root = tmp_path_factory.mktemp("footage")
    record(root / "recorder", pictures(7, 1)[:50], each_s=3)
    record(root / "recorder", pictures(7, 1)[:40], 3600)
    record(root / "recorder", pictures(7, 1)[:40], camera="yard")
    for card in 1, 2:
        write_video(root / f"card {card}/clip.mp4", pictures(7, card)[:50], options=LOSSLESS)
    return root


class Killed(BaseException):
    pass


class Site:
    def __init__(self, folder, footage, model):
        self.out, self._footage, self._model = folder / "out", footage, model
        self._root = shutil.copytree(footage, folder / "footage")
        self._files = sorted(path.relative_to(footage) for path in footage.rglob("*.mp4"))

    def scan(self, name, media):
        place, options = SCANS[name]
        both = Cameras({"drive": self._model, "yard": self._model})
        model = both if place == "recorder" and "camera" not in options else self._model
        with suppress(FootageError, UsageError):  # There may be none of it left.
            model.scan(self._root / place, self.out, media=media, **options)

    def kill(self, name, after):
        """The folder is left as it was at that step, with nothing tidied up."""
        numbers, left = count(), self.out.with_name("left")

        def dying(step):
            def stepping(*arguments, **options):
                if next(numbers) == after:
                    shutil.copytree(self.out, left)
                    raise Killed
                return step(*arguments, **options)

            return stepping

        try:
            with pytest.MonkeyPatch.context() as patch:
                for owner, step in (Path, "rename"), (Path, "replace"), (Path, "write_text"):
                    patch.setattr(owner, step, dying(getattr(owner, step)))
                self.scan(name, True)
        except Killed:
            shutil.rmtree(self.out, ignore_errors=True)
            left.rename(self.out)

    def delete(self, number):
        (self._root / self._files[number]).unlink(missing_ok=True)

    def restore(self, number):
        shutil.copy2(self._footage / self._files[number], self._root / self._files[number])

    def move(self):
        self._root = self._root.rename(f"{self._root}+")


def incident(scan, event):
    if event.start_time:
        return event.camera, event.start_time > MIDWAY
    return scan.clip(event.clip).path.parent.name


@settings(
    max_examples=int(os.environ.get("SEQUENCES", 6)),
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],  # Shrinking would take many minutes.
)
@given(st.lists(steps, min_size=5, max_size=9))
@example([("scan", "all", True), ("delete", 3), ("scan", "keener", False), ("scan", "late", True)])
@example([("delete", 3), ("scan", "drive", True), ("restore", 3), ("move",), ("kill", "all", 9)])
def test_no_event_or_clip_is_lost_and_no_id_changes_its_meaning(footage, tmp_path_factory, taken):
    site = Site(tmp_path_factory.mktemp("site"), footage, model_in(tmp_path_factory))
    meanings, with_media, frames = {}, set(), 0
    for step, *arguments in taken:
        getattr(site, step)(*arguments)
        settle(site.out)
        if not meanings and is_empty(site.out):
            continue
        scan = read_scan(site.out)
        now = {event.id: incident(scan, event) for event in scan.events}
        assert meanings.items() <= now.items()
        assert len(set(now.values())) == len(scan.events)
        media = {event.id: stored_media(site.out, event) for event in scan.events}
        whole = {name for name, own in media.items() if own.files and own.stills}
        assert with_media <= whole
        assert frames <= (frames := sum(clip.coverage.frames for clip in scan.clips))
        meanings, with_media = now, whole
