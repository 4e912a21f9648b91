"""Figures as tables for a terminal."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from oddframe.cli.info import say_some
from oddframe.cli.terminal import say, say_table

Row = Mapping[str, Any]

# Headings, and each cell's template. A column that no row of a table can fill is left out.
_COLUMNS = {
    "95% interval": "{auc_low:.1f} to {auc_high:.1f}",
    "EER": "{eer:.2f}",
    "score gap": "{score_gap:.3f}",
    "events found": "{found_events:.4g} of {labelled_events}",
    "false": "{false_events:.4g}",
    "normal in events": "{normal_in_events_percent:.1f}%",
    "pixel AUC": "{pixel_auc:.1f}",
    "pixel EER": "{pixel_eer:.1f}",
    "covered": "{covered_percent:.1f}%",
    "RBDC": "{rbdc:.1f}",
    "TBDC": "{tbdc:.1f}",
    "steps": "{steps:.0f}",
    "frames/s": "{frames_per_second:.0f}",
    "held-out loss": "{held_back_loss:.3g}",
    "final loss": "{final_loss:.3g}",
    "steps to that loss": "{steps_to_final_loss}",
    "": "{verdict}",
}
_SUPERVISED = "These learn from test labels, so do not rank them with methods that use none:"


def filled(template: str, row: Row) -> str:
    """Empty where a figure is absent or undefined."""
    try:
        return template.format_map({key: value for key, value in row.items() if value is not None})
    except KeyError:
        return ""


def say_rows(rows: Sequence[Row]) -> None:
    """A table for each scene, and for each study of it."""
    for (scene, study), grouped in groupby(rows, lambda row: (row["scene"], row.get("study"))):
        table = list(grouped)
        if study:
            say(f"{scene}, study: {study}")
        else:
            mark = "" if all(row["comparable"] for row in table) else " (not comparable)"
            say(f"{scene}{mark}; labels: {table[0]['labels']}")
        _say_table([row for row in table if not row.get("uses_labels")])
        if supervised := [row for row in table if row.get("uses_labels")]:
            say(_SUPERVISED)
            _say_table(supervised)
        for remark in _remarks(table):
            say(remark)
        problems = list(dict.fromkeys(p for row in table for p in row.get("problems", ())))
        if problems and not study:
            say("Could not be read:")
            say_some(problems, "results.json lists them all")
        say()


def _say_table(rows: Sequence[Row]) -> None:
    if not rows:
        return
    columns = {
        "variant" if "study" in rows[0] else "method": [
            r.get("variant", r["method"]) for r in rows
        ],
        "protocol": [row["protocol"] if row["protocol"] != "none" else "" for row in rows],
        "AUC": [_auc(row) for row in rows],
    } | {heading: [filled(cell, row) for row in rows] for heading, cell in _COLUMNS.items()}
    shown = {heading: cells for heading, cells in columns.items() if any(cells)}
    say_table(list(shown), zip(*shown.values(), strict=True))


def _auc(row: Row) -> str:
    return (
        filled("{auc:.2f} ± {auc_spread:.2f}", row)
        or filled("{auc:.2f} ± {split_spread:.2f} (splits)", row)
        or filled("{auc:.2f}", row)
    )


def _remarks(rows: Sequence[Row]) -> list[str]:
    remarks = [note for row in rows for note in row["notes"]]
    for row in rows:
        if reason := row.get("undefined", {}).get("auc"):
            remarks.append(f"The {row['protocol']} protocol has no AUC, since {reason}.")
        if len(row.get("seeds", ())) > 1:
            remarks.append(f"Means over {len(row['seeds'])} seeds; ± is their standard deviation.")
    return list(dict.fromkeys(remarks))
