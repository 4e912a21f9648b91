"""Two days of a yard. Someone works on the left by day, and on the right once the lamp is on."""

import itertools

import numpy as np
import pytest
from videos import write_video

import oddframe
from oddframe.errors import FootageTooShort
from oddframe.model.preset import Preset

RATE = 2
YARD = np.random.default_rng(0).integers(60, 200, (8, 16, 1)).repeat(8, 0).repeat(8, 1)
LEFT, RIGHT = 16, 88
PRESET = Preset(
    name="routine", predictors=[{"kind": "motion", "use": ["speed", "routine", "hour"]}]
)


def record(folder, day, hour, *, place, light=1.0, seconds=150, working=range(20, 50)):
    """No two hours have quite the same light, worker or path."""
    rng = np.random.default_rng([day, hour])
    light, top, stride = light * rng.uniform(0.96, 1.04), rng.integers(18, 23), rng.integers(3, 6)
    worker = rng.integers(0, 256, (6, 4, 1)).repeat(4, 0).repeat(4, 1)

    def pictures():
        for number in range(seconds * RATE):
            picture = YARD.copy()
            if place and number // RATE in working:
                left = place + 2 * abs(number % (2 * stride) - stride)
                picture[top : top + 24, left : left + 16] = worker
            yield (picture * light).astype(np.uint8).repeat(3, 2)

    path = folder / f"yard/2026-11-{day}/{hour:02}-00-00.mp4"
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_video(path, list(pictures()), RATE)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yard")
    rng = np.random.default_rng(0)
    for day, hour in itertools.product((10, 11), range(24)):
        place, light = (None, 1.0) if hour < 8 else (LEFT, 1.0) if hour < 17 else (RIGHT, 0.5)
        start = rng.integers(5, 100)
        working = range(start, start + rng.integers(20, 45))
        record(folder / "all", day, hour, place=place, light=light, working=working)
    learned = oddframe.learn(folder / "all", preset=PRESET, budget=40, timezone="UTC")
    learned.save(folder / "model")
    return oddframe.load(folder / "model")


def reasons(model, folder, hour, **scene):
    clip = record(folder, 13, hour, seconds=50, working=range(10, 40), **scene)
    return [event.reason for event in model.scan(clip, timezone="UTC").events]


def test_the_days_work_is_an_event_only_at_night(model, tmp_path):
    assert reasons(model, tmp_path, 11, place=LEFT) == []
    assert reasons(model, tmp_path, 3, place=LEFT) == ["unusual at this hour"]


def test_the_evenings_work_is_an_event_only_in_another_light(model, tmp_path):
    assert reasons(model, tmp_path, 20, place=RIGHT, light=0.5) == []
    assert reasons(model, tmp_path, 20, place=RIGHT) == [
        "activity where there is seldom any in this light"
    ]


def marked_normal(model, folder, hour, **scene):
    clip = record(folder, 13, hour, seconds=50, working=range(10, 40), **scene)
    clip = clip.rename(folder / f"2026-11-13_{hour:02}-00-00-000000+0000.mp4")
    marked = oddframe.Model(model.trained)
    marked.mark(marked.scan(clip, timezone="UTC"), 1)
    return marked


def test_work_that_is_marked_normal_at_night_is_suppressed_only_about_that_hour(model, tmp_path):
    marked = marked_normal(model, tmp_path, 3, place=LEFT)
    assert reasons(marked, tmp_path, 3, place=LEFT) == []
    assert reasons(marked, tmp_path, 0, place=LEFT) == ["unusual at this hour"]


def test_work_that_is_marked_normal_in_a_light_is_suppressed_only_at_its_place(model, tmp_path):
    marked = marked_normal(model, tmp_path, 20, place=RIGHT)
    assert reasons(marked, tmp_path, 20, place=RIGHT) == []
    assert reasons(marked, tmp_path, 20, place=52) != []


def test_footage_without_a_clock_is_not_judged_by_the_hour(model, tmp_path):
    clip = record(tmp_path, 13, 3, place=LEFT, seconds=40).rename(tmp_path / "export.mp4")
    assert model.scan(clip).events == []


def test_the_budget_is_met_and_can_be_set_again_without_the_footage(model):
    trained = model.trained
    assert trained.summary["false_events_a_day"] == 40
    again = trained.calibration_for(trained.predictors.preset.channels)
    assert (again.alarm, *again.rare) == (trained.calibration.alarm, *trained.calibration.rare)


def test_extending_leaves_out_what_the_model_has_seen(model, tmp_path):
    record(tmp_path, 11, 12, place=LEFT, seconds=30)
    with pytest.raises(FootageTooShort, match="has seen all"):
        oddframe.learn(tmp_path, start_from=model, extend=True, timezone="UTC")
    record(tmp_path, 12, 12, place=LEFT, seconds=60)
    extended = oddframe.learn(tmp_path, start_from=model, extend=True, timezone="UTC").trained
    assert extended.summary["seconds"] == pytest.approx(model.trained.summary["seconds"] + 60)
    assert len(extended.maxima.peaks) > len(model.trained.maxima.peaks)


def test_minutes_of_footage_have_no_routine(film):
    pictures = [YARD.astype(np.uint8).repeat(3, 2)] * 60
    model = oddframe.learn(film(pictures, RATE), preset=PRESET)
    assert model.trained.calibration.names == ("speed",)
