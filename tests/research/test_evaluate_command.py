import json

import numpy as np
import pytest
from judged import event, scanned
from walkways import as_json, command

from oddframe.errors import FolderError
from oddframe.results.folder import write_scan
from oddframe.results.scan import Scan


@pytest.fixture
def arguments(tmp_path):
    clip = scanned([0.1, 0.4, 0.3, 2.0], values={"psnr.cgan4.grey": np.array([np.nan, 30, 28, 20])})
    write_scan(Scan([clip], [event(3, 3)]), tmp_path / "scan")
    (tmp_path / "labels.csv").write_text("clip,first_frame,last_frame\na,2,3\n")
    return ["evaluate", tmp_path / "scan", "--labels", tmp_path / "labels.csv"]


def test_the_figures_are_printed_as_a_table(arguments):
    lines = [" ".join(line.split()) for line in command(*arguments).splitlines()]
    assert {"Frame AUC 75.00", "Events found 1 of 1", "False events 0 of 1 reported"} <= set(lines)


def test_a_figure_that_the_labels_cannot_define_is_printed_as_its_reason(arguments, tmp_path):
    (tmp_path / "labels.csv").write_text("clip,first_frame,last_frame\na,0,3\n")
    assert "none, since every frame is labelled abnormal" in command(*arguments)


def test_a_folder_gets_the_plots_and_the_figures(arguments, tmp_path):
    figures = as_json(*arguments, "--out", tmp_path / "out")
    assert json.loads((tmp_path / "out/figures.json").read_text()) == figures
    pictures = sorted(path.name for path in (tmp_path / "out").glob("*.png"))
    assert pictures == ["psnr-spread.png", "roc.png", "scores-1.png"]


def test_the_plots_never_replace_the_scan(arguments, tmp_path):
    with pytest.raises(FolderError):
        command(*arguments, "--out", tmp_path / "scan")
    assert (tmp_path / "scan/scores.csv").exists()
