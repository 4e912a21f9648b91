import json

import cv2
import numpy as np
import pytest
from videos import write_video
from walkways import MULTICHANNEL, STEMGAN, as_json, preset

import oddframe
from oddframe.demo.scene import render
from oddframe.errors import FolderError, FootageTooShort, UsageError
from oddframe.research import analysis
from oddframe.research.plots.embedding import embed
from oddframe.research.plots.gallery import TILE, gallery, tile
from oddframe.scanning.localise import Localising

SIZE = (96, 56)


@pytest.fixture(autouse=True)
def _small_samples(monkeypatch):
    monkeypatch.setattr(analysis, "MOST_FRAMES", 40)
    monkeypatch.setattr(analysis, "GALLERY_FRAMES", 4)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Two cameras whose clips share a name, and a model that ignores the left quarter."""
    root = tmp_path_factory.mktemp("analysis")
    write_video(root / "one/normal/day.mp4", render(14, size=SIZE))
    write_video(root / "two/normal/day.mp4", (255 - p[::-1] for p in render(5, size=SIZE)))
    tiny = preset(root / "tiny.yaml", STEMGAN)
    oddframe.learn(root / "one", preset=tiny, ignore=[(0, 0, 0.25, 1)]).save(root / "model")
    return root


def test_two_cameras_are_sampled_alike_and_lie_apart(root, tmp_path):
    paths = [root / "one/normal", root / "two/normal"]
    said = as_json("analyse", root / "model", *paths, "--out", tmp_path)
    assert said["groups"] == pytest.approx({"one/normal": 20, "two/normal": 20}, abs=1)
    one, two = (
        np.array([frame["pca"][0] for frame in said["frames"] if frame["group"] == group])
        for group in said["groups"]
    )
    assert one.max() < two.min() or two.max() < one.min()
    assert [cv2.imread(path) is not None for path in said["pictures"]] == [True] * 3
    assert json.loads((tmp_path / "analysis.json").read_text())["objects"] == said["objects"]


def test_an_earlier_analysis_is_kept(root, tmp_path, monkeypatch):
    monkeypatch.setattr(analysis, "plot_embedding", lambda *_: None)
    first = as_json("analyse", root / "model", root / "one/normal", "--out", tmp_path)
    as_json("analyse", root / "model", root / "two/normal", "--out", tmp_path)
    kept = json.loads((tmp_path / ".oddframe/earlier/1/analysis.json").read_text())
    assert kept["frames"] == first["frames"]


def test_the_gallery_shows_the_given_boxes_and_nothing_of_an_ignored_area(root, tmp_path):
    (tmp_path / "day.txt").write_text("".join(f"{n},1,0,8,48,48\n" for n in range(1, 141)))
    model, boxes = oddframe.load(root / "model"), Localising(boxes=tmp_path / "day.txt")
    result = analysis.analyse(model, [root / "one"], tmp_path / "out", localising=boxes)
    assert {(found["y"], found["width"]) for found in result["objects"]} == {(8, 48)}
    first = cv2.imread(str(tmp_path / "out/gallery.jpg"))[10:80, :TILE]
    assert first[:, 10:38].mean() < 10 < first[:, 55:85].mean()


def test_a_folder_of_other_files_is_left_alone(root, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FolderError):
        analysis.analyse(oddframe.load(root / "model"), [root / "one"], tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_model_without_that_encoder_names_the_other_way(root, tmp_path):
    tiny = preset(tmp_path / "tiny.yaml", MULTICHANNEL | {"streams": [4]})
    with pytest.raises(UsageError, match="--features pretrained"):
        analysis.analyse(
            oddframe.learn(root / "one", preset=tiny), [root / "one"], tmp_path / "out"
        )


@pytest.mark.parametrize("features", [np.ones((50, 8)), np.empty(0)])
def test_frames_that_do_not_differ_cannot_be_laid_out(features):
    with pytest.raises(FootageTooShort):
        embed(features)


def test_objects_keep_their_shape_and_fill_whole_rows():
    thin = tile(np.zeros((30, 10, 3), np.uint8))
    assert cv2.boundingRect((thin[..., 0] == 0).view(np.uint8))[2:] == (30, 90)
    assert gallery([thin] * 15).shape == (2 * TILE, 14 * TILE, 3)
