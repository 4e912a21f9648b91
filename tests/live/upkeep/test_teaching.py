from dataclasses import replace

import numpy as np
from upkept import HOUR

import oddframe
from oddframe.detection.calibration import blend
from oddframe.detection.svm import Svm
from oddframe.detection.teaching import Teaching, looks_of


def test_a_refit_keeps_what_was_taught(site_with, own_model, unchecked, tmp_path):
    taught, false_alarm = oddframe.load(own_model).trained, np.array([[4.0, 0.1]])
    ones = np.ones(2)
    all_normal = Svm("linear", 1.0, 0 * ones, ones, 0 * ones, np.zeros((1, 2)), ones[:1], -9.0)
    teaching = Teaching((), all_normal, looks_of(false_alarm), looks_of(9 + false_alarm))
    oddframe.Model(replace(taught, teaching=teaching)).save(tmp_path / "taught")
    site = site_with(tmp_path / "taught")
    site.live(4, every=HOUR)
    assert site.manager.refit().accepted
    new = site.manager.model
    levels = new.calibration.levels(taught.calibration.values(false_alarm)) / new.calibration.alarm
    assert site.in_use().origin != "given"
    assert blend(levels) * new.teaching.factors(levels, {}) < 1 < blend(levels)
