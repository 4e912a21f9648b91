from contextlib import closing

import cv2
import numpy as np
import pytest

from oddframe.demo.backdrop import WIDTH
from oddframe.demo.scene import Incident, render
from oddframe.footage.clips import Clip
from oddframe.footage.reader import Reader
from oddframe.live.upkeep.checks import watch
from oddframe.report.video import Encoder


def seen_on_the_sub_stream(model, path, size, fps, part=np.s_[:]):
    with closing(Encoder(path, size, fps, crf=28)) as encoder:
        pictures = render(10, seed=5, incidents=[Incident("runner", 6, 3)], fps=fps)
        for n, picture in enumerate(pictures):
            encoder.add(cv2.resize(picture[part], size, interpolation=cv2.INTER_AREA), n / fps)
    return watch(model, Reader(Clip("sub", path), model.predictors.geometry))


@pytest.mark.parametrize(("size", "fps"), [((176, 144), 5), ((320, 180), 15)])
def test_a_model_of_the_main_stream_works_on_the_sub_stream(light_model, tmp_path, size, fps):
    """Smaller, of another shape, at another rate, and coded more coarsely."""
    seen = seen_on_the_sub_stream(light_model.trained, tmp_path / "sub.mp4", size, fps)
    assert [event.start for event in seen.events] == [pytest.approx(6, abs=1)]
    assert not seen.trouble


@pytest.mark.parametrize("cut", [WIDTH // 8, WIDTH // 20])
def test_a_sub_stream_that_cuts_off_the_sides_is_a_notice(light_model, tmp_path, cut):
    model, middle = light_model.trained, np.s_[:, cut:-cut]
    seen = seen_on_the_sub_stream(model, tmp_path / "sub.mp4", (320, 240), 10, middle)
    assert seen.trouble == {"other camera"}
    assert not [event for event in seen.events if event.start < 5]  # when the runner sets off
