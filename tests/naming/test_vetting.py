"""A mark covers one kind of thing. Here two detectors call the same block by different names."""

from concurrent.futures import Future
from unittest.mock import Mock

import followed
import numpy as np
import pytest
from archives import LOSSLESS
from followed import FPS
from stand_in_detector import write_detector
from videos import write_video

import oddframe
from oddframe.api.detectors import open_detector
from oddframe.detection.marks import COLUMNS, alarming, kinds_of
from oddframe.naming.namer import Naming, detector_for


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The truck's event is marked as normal."""
    folder = tmp_path_factory.mktemp("vetting")
    truck = write_detector(folder / "a.onnx")
    person = write_detector(folder / "b.onnx", labels=["truck", "person", "suitcase"])
    pictures = followed.with_blocks(7, ("truck", 2, 40))
    film = write_video(folder / "a.mp4", pictures, FPS, options=LOSSLESS)
    model = oddframe.Model(followed.model_in(tmp_path_factory).trained)
    model.mark(scan := model.scan(film, detector=truck), 1)
    model.save(folder / "model")
    model = oddframe.load(folder / "model")
    return Mock(model=model, film=film, truck=truck, person=person, start=scan.events[0].start)


def test_the_marked_kind_is_quiet_and_another_is_found_on_time(site):
    for detector in site.truck, "none":
        assert site.model.scan(site.film, detector=detector).events == []
    (event,) = site.model.scan(site.film, detector=site.person).events
    assert (event.kind, event.start) == ("person", pytest.approx(site.start, abs=1))


@pytest.mark.parametrize(("label", "alarms"), [("truck", False), ("person", True)])
def test_a_live_cameras_answer_counts_when_it_comes(site, label, alarms):
    def submit(work):
        (answer := Future()).set_result(work())
        return answer

    naming = Naming(open_detector(str(getattr(site, label))), Mock(submit=submit))
    detector = detector_for(site.model.trained, naming)
    frames = site.model.frames(site.film)
    assert any(r.score > 1 for frame in frames for r in detector.push(frame)) == alarms


def way(y, speed):
    """Descriptions of something that crosses the picture, one for each tenth of a second."""
    rows = np.ones((20, COLUMNS + 1))
    rows[:, 0], rows[:, 1], rows[:, 4], rows[:, 5] = 0.1 + np.arange(20) * speed / 10, y, speed, 0
    return rows


def test_each_thing_of_an_event_has_its_own_kind_and_not_that_of_a_passer_by():
    cyclist, skater = way(0.2, 0.3), way(0.7, 0.2)
    tracked = [("person" if n < 4 else "bicycle", *row[:2]) for n, row in enumerate(cyclist)]
    tracked += [("person", *row[:2]) for row in skater]
    kinds = kinds_of(np.vstack([cyclist, skater]), "bicycle", tracked, 1)
    assert kinds == [("bicycle",)] * 20 + [("bicycle", "person")] * 20


def test_who_merely_passed_during_a_marked_event_is_no_part_of_the_mark():
    seen = [(n / 10, row, 3 if n > 3 else 0.8) for n, row in enumerate(way(0.2, 0.3))]
    seen += [(n / 10, row, 0.8) for n, row in enumerate(way(0.7, 0.1))]
    assert np.array_equal(alarming(seen, 10), way(0.2, 0.3))
