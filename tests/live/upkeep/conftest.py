import shutil

import pytest
from upkept import FPS, Site, walkway

import oddframe
from oddframe.live.upkeep import refit


@pytest.fixture(scope="session")
def own_model(film, tmp_path_factory):
    """The folder of a model that the operator learned, which knows motion only."""
    folder = tmp_path_factory.mktemp("operator")
    (folder / "moving.yaml").write_text("predictors: [{kind: motion, use: [speed, place]}]")
    footage = film(walkway(32, seed=100), FPS)
    oddframe.learn(footage, preset=folder / "moving.yaml").save(folder / "drive")
    return folder / "drive"


@pytest.fixture
def unchecked(monkeypatch):
    """Refits skip their checks, which cost more than the learning does."""
    monkeypatch.setattr(refit, "_trouble", lambda *_: {})
    monkeypatch.setattr(refit.Comparison, "objection", lambda *_: None)


@pytest.fixture
def site_with(tmp_path):
    sites = []

    def make(model=None, **settings):
        if model and not model.is_relative_to(tmp_path):  # Marks are written beside a model.
            model = shutil.copytree(model, tmp_path / "given")
        sites.append(Site(tmp_path, model, **settings))
        return sites[-1]

    yield make
    for site in sites:
        site.manager.close()
        site.store.close()


@pytest.fixture
def site(site_with, own_model):
    return site_with(own_model)
