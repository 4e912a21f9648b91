"""Scanning clips: several spans at once, and never again those that are finished."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from oddframe.footage.clips import Clip
from oddframe.footage.coverage import Coverage, Problem
from oddframe.footage.decoding.hardware import lack_of_hardware
from oddframe.footage.recorders.recordings import Part, Recording
from oddframe.model.trained import Trained
from oddframe.predictors.runtime import wants_gpu
from oddframe.progress import SILENT, Progress
from oddframe.results.bundles import Rows
from oddframe.results.scan import ScannedClip
from oddframe.results.tracks import NO_TRACKS
from oddframe.scanning.cache_keys import BROKE_OFF, content_to_keep
from oddframe.scanning.jobs import TAIL_S, ScanJob, Share, plan
from oddframe.scanning.pieces import Scanner
from oddframe.scanning.settings import ScanSettings
from oddframe.scanning.spool import Kept, Spool, may_mend, together
from oddframe.workers import Processes, Threads, Workers

MOST_THREADS = 4  # beyond it, they only queue for the interpreter
LEAST_FRAMES_FOR_PROCESSES = 6000  # Fewer are done before processes would have started.

_LARGE_PICTURE = 1280 * 720  # Decoding one such recording keeps two cores busy.
_LEAST_TASK_S = 600.0


def scan_recordings(
    scanner: Scanner,
    recordings: Sequence[Recording],
    keys: Mapping[str, str],
    finished: Mapping[str, ScannedClip],
    spool: Spool,
    workers: Workers | None,
    progress: Progress,
) -> list[ScannedClip]:
    """`keys` has the clips' cache keys, and `finished` the earlier scan's that still hold."""
    wanted = [(r, _wanted(r, keys, finished, scanner.settings)) for r in recordings]
    left = [
        (recording, [(p, part) for p, share in shares for part in spool.missing(share)])
        for recording, shares in wanted
    ]
    if left != wanted:
        progress.note("Going on from an interrupted scan.")
    for device in () if workers else {m.predictors.device for m in scanner.models.values()}:
        if lack := lack_of_hardware(device):
            progress.note(lack)
    lead_in_s = scanner.lead_in_s
    workers = workers or _local_workers(scanner, plan(left, lead_in_s, ways=0))
    run_jobs(scanner, plan(left, lead_in_s, _ways(scanner, workers)), spool, workers, progress)
    return [
        _scanned(recording, part, keys.get(part.clip.name, ""), finished, spool, scanner)
        for recording in recordings
        for part in recording.parts
    ]


def run_jobs(
    scanner: Scanner, jobs: Sequence[ScanJob], spool: Spool, workers: Workers, progress: Progress
) -> None:
    total_s = sum(job.seconds for job in jobs)
    progress.start("Scanning", total_s or None)
    # Handing over a task costs more than a very short job does.
    tasks: list[list[ScanJob]] = []
    filled_s, least_s = math.inf, min(_LEAST_TASK_S, total_s / workers.count / 8)
    for job in jobs:
        if filled_s >= least_s:
            tasks.append([])
            filled_s = 0.0
        tasks[-1].append(job)
        filled_s += job.seconds
    alone = min(len(tasks), workers.count) == 1
    scanner = replace(scanner, spool=spool.folder, threads=0 if alone else 2)
    try:
        with closing(workers.run(scanner, tasks, progress.advance)) as pieces:
            for piece in pieces:
                spool.add(piece)
    finally:
        spool.flush()


def scan_span(
    model: Trained, clip: Clip, settings: ScanSettings, spool: Path, start_s: float, end_s: float
) -> ScannedClip:
    """A few seconds of a clip by themselves. Maps go to files whose names begin with `spool`."""
    scanner = Scanner({clip.camera: model}, settings, spool.parent)
    (piece,) = scanner([ScanJob.alone(clip, Share(spool.name, start_s, end_s))], SILENT.advance)
    return ScannedClip(clip.name, clip.path, piece.coverage, piece.readings, piece.maps)


def on_gpu(models: Mapping[str, Trained]) -> bool:
    return any(
        wants_gpu(graph, model.predictors.device)
        for model in models.values()
        for fitted in model.predictors.fitted
        for graph in fitted.networks.values()
    )


def _wanted(
    recording: Recording,
    keys: Mapping[str, str],
    finished: Mapping[str, ScannedClip],
    settings: ScanSettings,
) -> list[tuple[int, Share]]:
    shares = []
    before: ScannedClip | None = None
    for position, part in enumerate(recording.parts):
        name = part.clip.name
        if name not in finished and not part.problem:
            # The end of the file before was judged without what has followed it since.
            if before and not before.gone and not before.outdated and not settings.maps:
                shares.append((position - 1, _ending(before)))
            shares.append((position, Share(keys[name])))
        before = finished.get(name)
    return shares


def _ending(clip: ScannedClip) -> Share:
    return Share(f"{clip.cache_key}-ending", max(0.0, clip.coverage.seconds - TAIL_S))


def _local_workers(scanner: Scanner, jobs: Sequence[ScanJob]) -> Workers:
    models = scanner.models
    frames = sum(j.seconds * models[j.recording.camera].predictors.geometry.rate for j in jobs)
    # Threads share one copy of a network on a GPU, and their calls to it share a batch.
    if frames >= LEAST_FRAMES_FOR_PROCESSES and not scanner.settings.maps and not on_gpu(models):
        from oddframe.processes import cores

        workers = Processes(cores())
        shares = [(job.recording, [*job.shares.items()]) for job in jobs]
        if workers.count > 1 and len(plan(shares, scanner.lead_in_s, _ways(scanner, workers))) > 1:
            return workers
    return Threads(min(os.cpu_count() or 1, MOST_THREADS))


def _ways(scanner: Scanner, workers: Workers) -> int:
    """Among how many a long recording is worth sharing."""
    if isinstance(workers, Threads):
        return 0
    sources = [model.summary.get("source") for model in scanner.models.values()]
    large = all(s and s["width"] * s["height"] >= _LARGE_PICTURE for s in sources)
    return max(1, workers.count // 2) if large else workers.count


def _scanned(
    recording: Recording,
    part: Part,
    key: str,
    finished: Mapping[str, ScannedClip],
    spool: Spool,
    scanner: Scanner,
) -> ScannedClip:
    clip, earlier = part.clip, finished.get(part.clip.name)
    rows: list[Rows]
    if earlier:
        coverage = earlier.coverage
        rows = _with_ending(earlier, spool.kept(_ending(earlier).key))
    elif part.problem:
        coverage, rows = Coverage(problems=[Problem(part.problem)]), []
    else:
        coverage, rows = together(spool.kept(key))
        _add_notes(coverage, part, scanner.models[clip.camera].predictors.geometry.rate)
    return ScannedClip(
        clip.name,
        clip.path,
        coverage,
        rows,
        rows[0].maps if rows else {},
        clip.camera,
        clip.start,
        clip.start_from,
        clip.init,
        recording.name,
        part.offset,
        part.repeated,
        part.jumps,
        gone=bool(earlier and earlier.gone),
        cache_key=earlier.cache_key if earlier else key + BROKE_OFF * may_mend(coverage),
        outdated=bool(earlier and earlier.outdated),
        content=earlier.content if earlier else content_to_keep(clip),
        carried=bool(earlier and earlier.carried),
        tracks=earlier.tracks if earlier else NO_TRACKS,
        tracked=bool(earlier and earlier.tracked),
        raised=earlier.raised if earlier else (),
    )


def _with_ending(clip: ScannedClip, ending: Sequence[Kept]) -> list[Rows]:
    rows = list(clip.stored or ())
    if not rows or len(ending) != 1 or ending[0].coverage.problems:
        return rows
    last = rows.pop()
    kept = int(last.readings.seconds.searchsorted(ending[0].share.start))
    if kept + len(ending[0].rows[0]) != len(last):  # It was not read as it was before.
        return [*rows, last]
    return [
        some for some in (*rows, replace(last, stop=last.start + kept), *ending[0].rows) if some
    ]


def _add_notes(coverage: Coverage, part: Part, rate: float) -> None:
    if part.repeated:
        coverage.notes.append("Seconds that repeat the end of the file before were judged once.")
    plain = not coverage.problems and not coverage.notes
    if plain and coverage.frames > 1 and coverage.fps < 0.4 * rate:
        coverage.notes.append(
            f"The footage has {coverage.fps:.2g} frames a second and the model learned at "
            f"{rate:.2g}, so motion is judged poorly; learn from footage like this."
        )
    coverage.notes += part.clip.doubts
