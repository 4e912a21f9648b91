"""Writing an export's files, each named after the time at which it starts."""

import re
import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from oddframe.errors import FootageError
from oddframe.export.original import Originals
from oddframe.export.passage import Passage
from oddframe.export.playable import Played, write_playable, write_still
from oddframe.export.record import checksums, describe, described
from oddframe.export.stage import publish, staged
from oddframe.progress import SILENT, Progress
from oddframe.results.folder import to_json
from oddframe.results.scan import ScannedClip

_SOURCES, _RECORD, _SUMS = "-sources.txt", ".json", ".sha256"


@dataclass(frozen=True)
class _File:
    kind: str
    path: Path  # in the stage
    ending: str  # of its name
    clip: ScannedClip
    start: float  # in the seconds of `clip`


def write_export(
    passage: Passage,
    out: Path,
    fps: float | None = None,
    progress: Progress = SILENT,
    *,
    clock: bool = False,
) -> dict[str, Any]:
    """Adds files to `out` and replaces none. Returns the record that its JSON file holds.

    `fps` is the one that the scan was given. `clock` draws the time below the playable copy.
    """
    with staged(out) as stage:
        progress.start("Exporting", 2 * sum(piece.end - piece.start for piece in passage.pieces))
        played = write_playable(passage, stage / "playable", fps, clock, progress)
        if not played.strangest:
            raise FootageError(_why_nothing(passage, played))
        originals = Originals(stage, fps)
        originals.write(passage.pieces, played, progress)
        write_still(played.strangest, stage / "still", fps)
        first, still = played.runs[0], played.strangest
        files = [
            _File("playable", stage / "playable", ".mp4", first.clip, first.start),
            *(
                _File("original", path, f"-original{path.suffix}", clip, start)
                for path, clip, start in originals.files
            ),
            *_copy_scan_clips(played, stage),
            _File("still", stage / "still", ".jpg", still.clip, still.seconds),
        ]
        record = describe(passage, played, clock, originals.problems)
        _name_and_publish(files, record, passage, stage, out)
    return record


def _why_nothing(passage: Passage, played: Played) -> str:
    if not played.problems:
        return "No frame was recorded in that time."
    if any(piece.clip.path.exists() for piece in passage.pieces):
        return f"{played.problems[0]} The scan has no clip of that time either."
    return (
        f"{passage.pieces[0].clip.path} is gone, and the scan has no clip of that time that can "
        "be read; check the footage's mount."
    )


def _copy_scan_clips(played: Played, stage: Path) -> list[_File]:
    files = []
    for name, used in {
        run.stand_in.event.id: run.stand_in for run in played.runs if run.stand_in
    }.items():
        path = shutil.copyfile(used.path, stage / name)
        files.append(_File("scan clip", path, "-scan-clip.mp4", used.clip, used.start))
    return files


def _name_and_publish(
    files: list[_File], record: dict[str, Any], passage: Passage, stage: Path, out: Path
) -> None:
    """The checksums come last, so that a folder which has them has everything."""
    entries = [described(file.path, "") for file in files]
    endings = [_SOURCES] * bool(record["sources"]) + [_RECORD, _SUMS]
    stems = [_stem(file, passage) for file in files]
    wanted = [(stem, file.ending) for stem, file in zip(stems, files, strict=True)]
    free = _free_names(wanted + [(stems[0], ending) for ending in endings], out)
    record["records"] = free[len(files) :]
    record["files"] = [
        {"kind": file.kind} | entry | {"file": name, "start_time": file.clip.clock(file.start)}
        for file, entry, name in zip(files, entries, free, strict=False)
    ]
    names = {file.path: name for file, name in zip(files, free, strict=False)}
    summed = list(record["files"])
    for ending, name in zip(endings, record["records"], strict=True):
        if ending == _RECORD:
            content = (to_json(record, indent=2) + "\n").encode()
        else:
            content = checksums(record["sources"] if ending == _SOURCES else summed)
        (stage / name).write_bytes(content)
        summed.append(described(stage / name, name))
        names[stage / name] = name
    publish(names, out)


def _stem(file: _File, passage: Passage) -> str:
    if moment := file.clip.clock(file.start):
        stem = f"{file.clip.camera}_{moment:%Y-%m-%d_%H-%M-%S}"
    else:
        stem = f"{file.clip.name}_event-{passage.event.id if passage.event else 0}"
    return re.sub(r"[^\w-]+", "-", stem)[-60:].strip("-_")


def _free_names(wanted: list[tuple[str, str]], out: Path) -> list[str]:
    """All get the same number if an earlier export has taken any of them."""
    taken = {path.name.casefold() for path in out.iterdir()}
    for number in count(1):
        names: list[str] = []
        for place, (stem, ending) in enumerate(wanted):
            # Originals can begin within one second, and without a clock all have one stem.
            twins = wanted[:place].count((stem, ending))
            ending = ending.replace(".", f"-{twins + 1}.") if twins else ending
            names.append(f"{stem}_{number}{ending}" if number > 1 else stem + ending)
        if taken.isdisjoint(map(str.casefold, names)):
            break
    return names
