"""A benchmark's folder: results.json and the plots."""

import json
import platform
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from oddframe.folders import OutputFolder
from oddframe.metrics.roc import Roc
from oddframe.research.plots.curves import plot_intervals, plot_roc

KIND = "benchmark"

_LIBRARIES = ("oddframe", "av", "numpy", "onnxruntime", "scikit-learn", "torch")


@cache
def versions() -> dict[str, str]:
    installed = {name: metadata.version(name) for name in _LIBRARIES}
    return installed | {"opencv": cv2.__version__, "python": platform.python_version()}


@dataclass
class Findings:
    rows: list[dict[str, Any]] = field(default_factory=list)
    # The names of a folder below the benchmark's, and what draws into it.
    plots: list[tuple[Sequence[str], Callable[[Path], object]]] = field(default_factory=list)

    def add(self, scene: str, method: str, row: dict[str, Any]) -> None:
        lead = {"scene": scene, "method": method, "protocol": row["protocol"], "auc": row["auc"]}
        self.rows.append(lead | row)

    def write(self, folder: OutputFolder) -> list[dict[str, Any]]:
        """Gives the rows as results.json has them."""
        rows = [{key: row[key] for key in row if key != "curve"} for row in self.rows]
        with folder.replace() as stage:
            (stage / "results.json").write_text(json.dumps(rows, indent=1) + "\n", encoding="utf-8")
            for names, draw in self.plots:
                draw(_below(stage, names))
            for (scene, name), curves in self._curves().items():
                plot_roc(curves, _below(stage, [scene]) / name)
            for scene, bars in self._intervals().items():
                plot_intervals(bars, _below(stage, [scene]) / "auc.png")
        return rows

    def _intervals(self) -> dict[str, dict[str, tuple[float, float, float]]]:
        pictures: dict[str, dict[str, tuple[float, float, float]]] = {}
        for row in self.rows:
            if row.get("auc_low") is not None and "study" not in row:
                label = f"{row['method']}, {row['protocol']}"
                label += " (learns from test labels)" if row.get("uses_labels") else ""
                bar = row["auc_low"], row["auc"], row["auc_high"]
                pictures.setdefault(row["scene"], {})[label] = bar
        return pictures

    def _curves(self) -> dict[tuple[str, str], dict[str, Roc]]:
        """Those that learned from test labels get a picture of their own."""
        pictures: dict[tuple[str, str], dict[str, Roc]] = {}
        for row in self.rows:
            if row.get("curve") and "study" not in row:
                name = "roc-supervised.png" if row.get("uses_labels") else "roc.png"
                label = f"{row['method']}, {row['protocol']}"
                label += " (first split)" if "split_aucs" in row else ""
                label += " (first seed)" if len(row.get("seeds", ())) > 1 else ""
                pictures.setdefault((row["scene"], name), {})[label] = Roc(*np.array(row["curve"]))
        return pictures


def _below(stage: Path, names: Sequence[str]) -> Path:
    folder = stage.joinpath(*(re.sub(r"\W+", "-", name)[:60].strip("-") or "_" for name in names))
    folder.mkdir(parents=True, exist_ok=True)
    return folder
