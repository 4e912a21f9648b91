import pytest

import oddframe
from oddframe.demo import run
from oddframe.errors import FolderError
from oddframe.progress import SILENT


def test_a_short_demo_learns_scans_and_reports(tmp_path, monkeypatch, light_model):
    (tmp_path / "footage").mkdir()
    oddframe.Model(light_model.trained).save(tmp_path / "model")
    for name, value in {"NORMAL_S": 30, "TODAY_S": 15}.items():
        monkeypatch.setattr(run, name, value)
    scan, folder = run.run_demo(tmp_path, SILENT)
    assert "faster than usual here" in [event.reason for event in scan.events]
    assert "faster than usual here" in (folder / "report.html").read_text().lower()
    assert oddframe.load(tmp_path / "model/.oddframe/earlier/1").info == light_model.info


def test_a_model_of_ones_own_is_not_taken_for_an_earlier_demo(tmp_path):
    (tmp_path / "model").mkdir()
    with pytest.raises(FolderError, match="other things than a demo"):
        run.run_demo(tmp_path, SILENT)
