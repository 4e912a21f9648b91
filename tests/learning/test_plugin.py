from pathlib import Path

import pytest
from walkways import as_json, walkway

from oddframe import api
from oddframe.errors import ModelError, OddframeError, UsageError
from oddframe.learning.plugin import load_plugin
from oddframe.progress import SILENT
from oddframe.research.datasets.kinds import read_dataset
from oddframe.research.runs import Recipe, Runs

EXAMPLE = Path(__file__).parents[2] / "examples" / "small_unet.py"
PLAIN = """
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Conv2d(12, 3, 1)
        self.mix.bias.requires_grad = False

    def forward(self, frames):
        return self.mix(frames.flatten(1, 2))
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return walkway(tmp_path_factory.mktemp("data") / "yard", tests=1)


def run_of(source, data, folder):
    (folder / "net.py").write_text(source)
    preset, learners = load_plugin(f"{folder / 'net.py'}:Net")
    (scene,) = read_dataset("folders", data)
    return Runs(folder / "runs", SILENT).of(scene, Recipe(preset, steps=2, learners=learners))


def test_the_example_is_benchmarked_under_both_protocols_and_learns(data, tmp_path):
    options = ["--out", tmp_path, "--predictor", f"{EXAMPLE}:SmallUNet", "--steps", 20]
    live, paper, *_ = as_json("benchmark", "folders", data, *options)
    assert (live["method"], live["protocol"], live["steps"]) == ("SmallUNet", "live", 20)
    assert (paper["protocol"], paper["discriminator_weight"]) == ("paper", 0)
    assert paper["auc"] > 50
    assert (tmp_path / "yard/SmallUNet/losses-plugin.png").exists()


def test_forward_is_all_that_a_class_needs_and_its_model_names_no_code(data, tmp_path):
    run = run_of(PLAIN, data, tmp_path)
    assert run.clips[0].clip.readings.values["psnr"][4] > 0
    assert "net.py" not in (run.folder / "model/model.json").read_text()
    with pytest.raises(ModelError):
        api.load(run.folder / "model")


def test_a_class_may_give_its_own_loss(data, tmp_path):
    own = (
        PLAIN + "\n    def loss(self, predicted, actual):\n        return 0 * predicted.sum() + 7\n"
    )
    (record,) = run_of(own, data, tmp_path).index["training"]
    assert [entry["loss"] for entry in record["losses"]] == [7, 7]


def test_changed_code_is_another_run(data, tmp_path):
    first = run_of(PLAIN, data, tmp_path).folder
    assert run_of(PLAIN, data, tmp_path).folder == first
    assert run_of(PLAIN.replace("12, 3, 1", "12, 3, 3, 1, 1"), data, tmp_path).folder != first


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("12, 3, 1", "12, 1, 1", r"return the next frame, shaped \(1, 3,"),
        ("12, 3, 1", "9, 3, 1", r"net\.py, line 11 failed \(RuntimeError"),
        ("import nn", "import", r"failed \(SyntaxError"),
        ("class Net", "class Other", "no torch.nn.Module named Net"),
        (
            "    def __init__",
            "    schedule = {'step': 1}\n    def __init__",
            "schedule.step is not",
        ),
    ],
)
def test_a_mistake_in_the_class_is_named_before_training(data, tmp_path, old, new, cause):
    with pytest.raises(OddframeError, match=cause):
        run_of(PLAIN.replace(old, new), data, tmp_path).model()


def test_a_file_without_a_class_is_refused():
    with pytest.raises(UsageError, match=r"my_net\.py:MyNet"):
        load_plugin(str(EXAMPLE))
