"""`oddframe evaluate`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from oddframe.cli.figures import filled
from oddframe.cli.options import AsJson, ReplaceEarlier, ScanFolder
from oddframe.cli.terminal import Notes, say, say_json, say_table
from oddframe.extras import require

Labels = Annotated[
    Path,
    typer.Option(metavar="FILE|DATASET", help="A CSV of unusual spans, or a data set's folder."),
]

# Each line's key, name and template.
_FIGURES = (
    ("auc", "Frame AUC", "{auc:.2f}"),
    ("eer", "EER", "{eer:.2f}"),
    ("score_gap", "Score gap", "{score_gap:.3f}"),
    ("macro_auc", "Macro AUC", "{macro_auc:.2f} (without {macro_skipped_clips} one-class clips)"),
    ("macro_auc_padded", "Macro AUC, padded", "{macro_auc_padded:.2f}"),
    ("found_events", "Events found", "{found_events} of {labelled_events}"),
    ("false_events", "False events", "{false_events} of {reported_events} reported"),
    ("normal_in_events_percent", "Normal frames in events", "{normal_in_events_percent:.1f}%"),
)
_PLACES = (
    ("pixel_auc", "Pixel AUC", "{pixel_auc:.2f} ({located_clips} clips; from {pixels_from})"),
    ("pixel_eer", "Pixel EER", "{pixel_eer:.2f}"),
    ("rbdc", "RBDC", "{rbdc:.2f} ({true_regions:,} regions)"),
    ("tbdc", "TBDC", "{tbdc:.2f} ({true_tracks:,} tracks; from {tracks_from})"),
    (
        "boxes_on_objects_percent",
        "Boxes on objects",
        "{boxes_on_objects_percent:.1f}% of {judged_boxes:,}",
    ),
)


def evaluate(
    scan: ScanFolder,
    labels: Labels,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write plots and the figures.")
    ] = None,
    replace: ReplaceEarlier = False,
    as_json: AsJson = False,
) -> None:
    """Judge a scan's scores, events and boxes against labels."""
    from oddframe import folders
    from oddframe.metrics import evaluate as evaluation
    from oddframe.metrics.truth import labelled_clips
    from oddframe.research.datasets.matching import truths_for
    from oddframe.results.folder import read_scan

    scanned = read_scan(scan)
    truths = truths_for(scanned, labels)
    figures = evaluation.evaluate(scanned, truths).to_dict()
    if out:
        require("research", "matplotlib")
        from oddframe.research.plots.curves import plot_evaluation

        with (
            folders.claim(out, "evaluation", keep_earlier=not replace, progress=Notes()) as folder,
            folder.replace() as stage,
        ):
            (stage / "figures.json").write_text(
                json.dumps(figures, indent=1) + "\n", encoding="utf-8"
            )
            plot_evaluation(labelled_clips(scanned, truths), stage)
    if as_json:
        say_json(figures)
        return
    _say_figures(figures)
    if out:
        say(f"Plots and figures: {out}")


def _say_figures(figures: dict[str, Any]) -> None:
    say(filled("Protocol: {protocol}; labels: {labels}", figures))
    say(
        filled("Clips: {clips}; frames: {frames:,}, of which {abnormal_frames:,} abnormal", figures)
    )
    say_table(
        ["figure", "value"],
        [
            (name, filled(template, figures) or f"none, since {figures['undefined'][key]}")
            for key, name, template in _FIGURES + (_PLACES if figures["located_clips"] else ())
        ],
    )
    for note in figures["notes"]:
        say(note)
