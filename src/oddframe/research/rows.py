"""From runs to the rows of results.json."""

import statistics
from collections.abc import Collection, Sequence
from functools import partial

from oddframe.metrics.evaluate import listed, merged
from oddframe.metrics.places import place_figures
from oddframe.metrics.truth import LabelledClip
from oddframe.research import protocols
from oddframe.research.intervals import FEWEST, mean_interval
from oddframe.research.protocols import STREAMS, Measure, Row, mean_of
from oddframe.research.results_folder import versions
from oddframe.research.runs import Run

# One run, or the runs of several scenes whose clips are judged together.
Pool = Sequence[Run]


def clips_of(pool: Pool) -> list[LabelledClip]:
    return [clip for run in pool for clip in run.clips]


def judged(pool: Pool) -> list[Row]:
    """A row for each protocol that the readings allow."""
    clips = clips_of(pool)
    rows = [live_with_places(clips)]
    if streams := streams_in(pool):
        rows += [svm_paper(pool, streams), svm_by_clip(pool, streams)]
    elif "psnr" in protocols.measured(clips):
        rows.append(protocols.stemgan_paper(clips, discriminator_weight_of(pool[0])))
    return rows


def live_with_places(clips: Sequence[LabelledClip]) -> Row:
    live, places = protocols.live(clips), merged(place_figures(clips))
    return live | places | {"undefined": live["undefined"] | places["undefined"]}


def discriminator_weight_of(run: Run) -> float:
    """Without the adversarial loss, the discriminator's verdict is that of its random start."""
    logs = [entry for record in run.index["training"] for entry in record.get("losses", [])]
    return protocols.DISCRIMINATOR_WEIGHT if any("verdict" in entry for entry in logs) else 0


def streams_in(pool: Pool) -> list[int]:
    measured = protocols.measured(clips_of(pool))
    return [stream for stream, names in STREAMS.items() if measured >= set(names)]


def svm_paper(
    pool: Pool, streams: Collection[int], measure: Measure = "psnr", share: float = 0.8
) -> Row:
    question = ["paper", [run.folder.name for run in pool], sorted(streams), measure, share]
    answer = partial(protocols.multichannel_paper, clips_of(pool), share, streams, measure)
    return pool[0].remembered(question, answer)


def svm_by_clip(pool: Pool, streams: Collection[int]) -> Row:
    question = ["by-clip", [run.folder.name for run in pool], sorted(streams)]
    answer = partial(protocols.multichannel_by_clip, clips_of(pool), streams)
    return pool[0].remembered(question, answer)


def about_learning(pool: Pool) -> Row:
    """Where a row comes from, as far as that is known without a scan."""
    first, summaries = pool[0], [run.index["summary"] for run in pool]
    return {
        "labels": first.scene.labels,
        "comparable": all(run.scene.complete for run in pool),
        "seed": first.recipe.seed,
        "steps": max(summary["steps"] for summary in summaries) or None,
        "learning_seconds": round(sum(summary["learning_seconds"] for summary in summaries), 1),
        "versions": versions(),
        "data_hash": " ".join(run.digest for run in pool),
        "runs": [str(run.folder) for run in pool],
        "notes": list(dict.fromkeys(note for run in pool for note in run.scene.notes)),
        "problems": [problem for summary in summaries for problem in summary["problems"]],
    }


def about(pool: Pool) -> Row:
    row = about_learning(pool)
    scanned = [clip for run in pool for clip in run.scan.clips]
    seconds = sum(run.scan.settings["seconds"] for run in pool)
    row["frames_per_second"] = round(sum(len(clip.readings) for clip in scanned) / seconds, 1)
    row["problems"] += [f"{c.name}: {p.message}" for c in scanned for p in c.coverage.problems]
    if unread := [clip.name for clip in scanned if not len(clip.readings)]:
        row["comparable"] = False
        row["notes"].append(f"Left out as unreadable: {listed(unread)}.")
    return row


def over_seeds(rows: Sequence[Row]) -> Row:
    """One protocol's rows as one. Figures are means; the curve and the rest are the first's."""
    mean = {key: mean_of([row.get(key) for row in rows]) for key in rows[0]}
    aucs = [row["auc"] for row in rows]
    return mean | {
        "seed": rows[0]["seed"],
        "seeds": [row["seed"] for row in rows],
        "aucs": aucs,
        "auc_spread": statistics.stdev(aucs) if len(rows) > 1 and None not in aucs else None,
        "runs": [folder for row in rows for folder in row["runs"]],
        "undefined": {name: why for row in rows for name, why in row["undefined"].items()},
    }


def over_scenes(rows: Sequence[Row]) -> Row | None:
    """One method's rows under one protocol as one, if enough of their scenes have an AUC."""
    aucs = {row["scene"]: row["auc"] for row in rows if row["auc"] is not None}
    if len(aucs) < FEWEST:
        return None
    counts = [key for key in rows[0] if key.endswith("_events")]
    return {
        "protocol": rows[0]["protocol"],
        "uses_labels": rows[0]["uses_labels"],
        "auc": statistics.fmean(aucs.values()),
        **mean_interval(list(aucs.values())),
        **{key: sum(row[key] or 0 for row in rows) for key in counts},
        "scenes": list(aucs),
        "labels": " and ".join(dict.fromkeys(row["labels"] for row in rows)),
        "comparable": False,
        "notes": [f"The mean and its interval are over the {len(aucs)} scenes that have an AUC."],
    }
