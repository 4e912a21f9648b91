import hashlib
import io
import json
import shutil

import numpy as np
import onnx
import pytest

import oddframe
from oddframe.demo.scene import render
from oddframe.detection.fitting import calibrate
from oddframe.errors import ModelError


@pytest.fixture
def folder(model_folder, tmp_path):
    return shutil.copytree(model_folder, tmp_path / "model")


def edit_index(folder, change):
    index = json.loads((folder / "model.json").read_text())
    change(index)
    (folder / "model.json").write_text(json.dumps(index))


def forge(folder, name, content):
    (folder / name).write_bytes(content)
    edit_index(
        folder, lambda index: index["files"].update({name: hashlib.sha256(content).hexdigest()})
    )


def test_a_loaded_model_scores_as_the_one_that_was_saved(walkway_model, folder, film):
    clip = film(render(8, seed=1))
    loaded = oddframe.load(folder)
    assert np.array_equal(
        loaded.scan(clip).scores[clip.stem], walkway_model.scan(clip).scores[clip.stem]
    )
    assert loaded.info == walkway_model.info


def test_a_model_can_be_calibrated_again_without_its_footage(folder):
    trained = oddframe.load(folder).trained
    again = calibrate(trained.held_out, trained.predictors.preset.channels, 10, 2)
    assert again.rare == pytest.approx(trained.calibration.rare)


@pytest.mark.parametrize("name", ["model.json", "view.npz", "3-features-patches.onnx"])
def test_a_cut_off_file_is_a_damaged_model(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:200])
    with pytest.raises(ModelError, match=r"is damaged .* learn it again"):
        oddframe.load(folder)


def test_a_later_format_asks_for_an_upgrade(folder):
    edit_index(folder, lambda index: index.update(format=99))
    with pytest.raises(ModelError, match="upgrade"):
        oddframe.load(folder)


def test_a_model_cannot_name_a_file_outside_itself(folder):
    edit_index(folder, lambda index: index["files"].update({"../secret.npz": "0"}))
    with pytest.raises(ModelError, match="damaged"):
        oddframe.load(folder)


def test_a_model_cannot_link_to_a_file_outside_itself(folder, tmp_path):
    (folder / "view.npz").rename(tmp_path / "view.npz")
    (folder / "view.npz").symlink_to(tmp_path / "view.npz")
    with pytest.raises(ModelError, match="not a plain file"):
        oddframe.load(folder)


def test_a_network_cannot_take_its_tensors_from_another_file(folder):
    graph = onnx.load(folder / "3-features-patches.onnx")
    onnx.external_data_helper.set_external_data(graph.graph.initializer[0], "elsewhere.bin")
    forge(folder, "3-features-patches.onnx", graph.SerializeToString())
    with pytest.raises(ModelError, match="refers to another file"):
        oddframe.load(folder)


def test_a_pickle_is_never_opened(folder):
    pickled = io.BytesIO()
    np.savez(pickled, references=np.array([{}]), watched=np.array([{}]))
    forge(folder, "view.npz", pickled.getvalue())
    with pytest.raises(ModelError, match="allow_pickle"):
        oddframe.load(folder)


def test_arrays_that_do_not_fit_fail_on_loading(folder):
    wrong = io.BytesIO()
    np.savez(wrong, offsets=np.zeros((6, 3, 3), np.float32), power=np.ones(6))
    forge(folder, "calibration.npz", wrong.getvalue())
    with pytest.raises(ModelError, match="damaged"):
        oddframe.load(folder)


def test_a_model_over_the_limit_is_refused_unread(folder):
    with (folder / "view.npz").open("wb") as sparse:
        sparse.truncate(5 * 2**30)
    with pytest.raises(ModelError, match="4 GB"):
        oddframe.load(folder)


def test_a_model_copied_without_its_hidden_folder_can_still_be_replaced(walkway_model, folder):
    shutil.rmtree(folder / ".oddframe")
    oddframe.load(folder).save(folder)
    assert oddframe.load(folder).info == walkway_model.info


def test_a_summary_that_lacks_something_is_damage(folder):
    edit_index(folder, lambda index: index["summary"].pop("seconds"))
    with pytest.raises(ModelError, match="seconds"):
        oddframe.load(folder)
