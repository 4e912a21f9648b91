import gc
import itertools
import os
import shutil
from functools import partial

import jinja2
import pytest
from once import learned_once
from stand_in_weights import write_weights

import oddframe
from oddframe.allocator import reuse_freed_memory
from oddframe.demo.scene import render
from oddframe.live.store import database
from oddframe.report import pictures, reel, templates
from oddframe.report.video import write_video

# Begun first, so that no worker is still busy with one when the others have finished.
LONGEST = ["walkway", "test_cluster", "test_folder", "test_service", "test_manager", "test_keeping"]
PATIENCE_MS = 90_000


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one worker, so that it is made once."""
    groups = {i: "walkway" if "walkway_model" in i.fixturenames else i.path.stem for i in items}
    for item, group in groups.items():
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=lambda item: [*LONGEST, groups[item]].index(groups[item]))


def pytest_configure():
    """As the command line does."""
    reuse_freed_memory()


def pytest_collection_finish():
    """Or each collection of garbage would go through all of PyTorch, Ray and the tests again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def small_reserve():
    """Or each new store would write megabytes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "RESERVE_BYTES", 2**10)
        yield


@pytest.fixture(scope="module", autouse=True)
def cheap_reports(request, tmp_path_factory):
    """Templates are compiled once, and only the report's own tests get media of the true size."""
    compiled = jinja2.FileSystemBytecodeCache(tmp_path_factory.getbasetemp())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            templates, "Environment", partial(jinja2.Environment, bytecode_cache=compiled)
        )
        if request.path.parent.name != "report":
            patch.setattr(pictures, "_LARGEST", (192, 112))
            patch.setattr(reel, "SIZE", (64, 84))
        yield


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session, since Playwright keeps an event loop running in this thread."""
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH; install it from Debian")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def new_tab(browser):
    """Opens a page that shares no cookies with another, and accepts every dialog."""

    def opened(**options):
        context = browser.new_context(**options)
        context.set_default_timeout(PATIENCE_MS)
        context.on("dialog", lambda dialog: dialog.accept())
        return context.new_page()

    return opened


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
def light_model(film, tmp_path_factory):
    """A model of the walkway that knows only speed, for tests of what surrounds the detector."""
    return learned_once(
        tmp_path_factory,
        "light",
        lambda _: oddframe.learn(film(render(60)), preset="sustained-speed"),
    )


@pytest.fixture(scope="session")
def light_folder(light_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "light"
    light_model.save(folder)
    return folder
