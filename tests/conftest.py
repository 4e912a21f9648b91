import gc
import itertools
import os

import pytest
from stand_in_weights import write_weights

import oddframe
from oddframe.demo.scene import render
from oddframe.report.video import write_video


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one worker, so that it is made once."""
    for item in items:
        group = "walkway" if "walkway_model" in item.fixturenames else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    """Or each collection of garbage would go through all of PyTorch, Ray and the tests again."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def weights(tmp_path_factory):
    """A stand-in for ResNet-18, so that no test downloads it. Set the variable for the real one."""
    with pytest.MonkeyPatch.context() as patch:
        if "ODDFRAME_WEIGHTS" not in os.environ:
            patch.setenv("ODDFRAME_WEIGHTS", str(write_weights(tmp_path_factory.mktemp("weights"))))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("ODDFRAME_DETECTOR", "none")  # whatever this machine has installed
        yield


@pytest.fixture(scope="session")
def film(tmp_path_factory):
    """Writes pictures to a new video file."""
    folder, numbers = tmp_path_factory.mktemp("films"), itertools.count()

    def write(pictures, fps=10):
        path = folder / f"film{next(numbers)}.mp4"
        write_video(path, pictures, fps)
        return path

    return write


@pytest.fixture(scope="session")
def walkway_model(film):
    """The default preset, learned from three minutes of the rendered walkway."""
    return oddframe.learn(film(render(180)))


@pytest.fixture(scope="session")
def model_folder(walkway_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "model"
    walkway_model.save(folder)
    return folder


@pytest.fixture(scope="session")
def light_model(film):
    """A model of the walkway that knows only speed, for tests of what surrounds the detector."""
    return oddframe.learn(film(render(60)), preset="sustained-speed")


@pytest.fixture(scope="session")
def light_folder(light_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "light"
    light_model.save(folder)
    return folder
