from pathlib import Path

import cv2
import numpy as np
import pytest
from effects import FAULTS
from segmented import segment_of
from videos import write_video

import oddframe
from oddframe.demo.scene import Incident, render
from oddframe.errors import FootageTooShort, UsageError
from oddframe.footage.frame import Geometry
from oddframe.learning.learn import divide
from oddframe.learning.segments import total_seconds
from oddframe.learning.view import watched_area

SMALL = (192, 108)


@pytest.fixture(scope="module")
def short(film):
    return film(render(14, size=(96, 56)))


def scores(model, clip):
    return model.scan(clip).scores[clip.stem]


def test_too_little_footage_says_how_much_is_needed(film):
    with pytest.raises(FootageTooShort, match=r"3\.0 s long and learning needs 10 s"):
        oddframe.learn(film(render(3)))


def test_the_steps_of_a_timed_run_repeat_it_and_another_seed_does_not(short):
    timed = oddframe.learn(short, preset="classic", minutes=0.1, sample_minutes=1)
    steps = timed.info["summary"]["steps"]
    assert np.array_equal(
        scores(oddframe.learn(short, preset="classic", steps=steps), short), scores(timed, short)
    )
    other = oddframe.learn(short, preset="classic", steps=steps, seed=1)
    assert other.trained.predictors.fitted[2].weights != timed.trained.predictors.fitted[2].weights


def test_days_of_footage_are_sampled_all_over_and_held_out_in_other_segments():
    hours = [segment_of(3600, str(hour)) for hour in range(48)]
    to_learn, to_hold = divide(hours, 60, Geometry(256, 144, 10))
    assert total_seconds(to_learn) == pytest.approx(3600, rel=0.05)
    assert {int(segment.recording.name) % 24 for segment in to_learn} == set(range(24))
    assert not {s.occasion for s in to_learn} & {s.occasion for s in to_hold}


def test_anomalies_in_the_normal_footage_are_listed_and_do_not_raise_the_alarm_level(film):
    spoilers = [Incident("on the lawn", 5, 8), Incident("runner", 65, 4)]
    model = oddframe.learn(film(render(300, size=SMALL, incidents=spoilers)), preset="find")
    dropped = model.info["summary"]["dropped"]
    for start in 8, 67:
        assert any(entry["start"] <= start <= entry["end"] for entry in dropped)
    again = render(20, seed=1, size=SMALL, incidents=[Incident("runner", 16, 4)])
    assert [event.start for event in model.scan(film(again)).events] == [pytest.approx(16, abs=1)]


def test_extending_makes_more_normal_and_forgets_nothing(film):
    def strollers(seed, seconds):
        strolls = [Incident("on the lawn", start, 8) for start in range(1, seconds, 6)]
        return film(render(seconds, seed=seed, size=SMALL, incidents=strolls))

    model = oddframe.learn(film(render(50, size=SMALL)), preset="find")
    extended = oddframe.learn(strollers(1, 40), start_from=model, extend=True)
    today = strollers(2, 14)
    assert model.scan(today).events
    assert not extended.scan(today).events
    assert extended.info["summary"]["seconds"] == pytest.approx(90)
    assert extended.scan(film(render(8, size=SMALL, incidents=[Incident("runner", 2, 4)]))).events


@pytest.mark.parametrize("transparent", [False, True])
def test_a_mask_of_any_size_ignores_what_the_fractions_do(tmp_path, transparent):
    mask = np.zeros((400, 1000, 4 if transparent else 3), np.uint8)
    mask[:100, 500:] = (0, 0, 200, 255) if transparent else 255
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    geometry = Geometry(256, 144, 10)
    by_fractions = watched_area(geometry, [(0.5, 0, 0.5, 0.25)])
    assert np.array_equal(watched_area(geometry, [tmp_path / "mask.png"]), by_fractions)
    assert by_fractions.mean() == 0.875


@pytest.mark.parametrize(
    "area", [(0, 0, 640, 40), (0, 0, 1, 1), (0.5, 0.5, 0, 0.1), Path("none.png")]
)
def test_a_senseless_area_is_refused(area):
    with pytest.raises(UsageError):
        watched_area(Geometry(256, 144, 10), [area])


@pytest.mark.parametrize(
    ("name", "times"),
    [("late.mkv", 3600 + np.arange(200) / 10), ("gap.mp4", np.r_[:100, 6000:6100] / 10)],
)
def test_only_time_that_was_recorded_counts(tmp_path, name, times):
    clip = write_video(tmp_path / name, list(render(20, size=(96, 56))), times=times)
    summary = oddframe.learn(clip, preset="find").info["summary"]
    assert summary["seconds"] == pytest.approx(20, abs=0.5)
    assert summary["held_back_seconds"] > 3


def test_extending_by_a_moment_keeps_every_channel(film, short):
    model = oddframe.learn(film(render(90, size=(96, 56))), preset="find")
    extended = oddframe.learn(short, start_from=model, extend=True)
    before, after = (m.trained.predictors.fitted[1].arrays for m in (model, extended))
    assert np.array_equal(before["lasting"], after["lasting"])


def test_an_unlit_room_is_its_own_camera_and_someone_in_it_is_an_event(film):
    def room(seconds, visitor):
        rng = np.random.default_rng(seconds)
        for number in range(10 * seconds):
            picture = rng.normal(12, 1, (56, 96, 3)).astype(np.uint8)
            if visitor and number > 30:
                picture[20:44, 2 * number - 60 : 2 * number - 50] = 140
            yield picture

    scan = oddframe.learn(film(room(20, False)), preset="find").scan(film(room(7, True)))
    assert ([event.start for event in scan.events], scan.notices) == ([pytest.approx(3, abs=1)], [])


def test_an_ignored_area_does_not_hide_a_covered_lens(film, short):
    model = oddframe.learn(short, preset="find", ignore=[(0.3, 0, 0.4, 0.3)])
    scan = model.scan(film(FAULTS["covered"](render(8, size=(96, 56)), 10, 2)))
    assert [notice.kind for notice in scan.notices] in (["covered"], ["moved"])
