"""Checkpoints, mixed precision and the choice of device, all on the CPU."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from segmented import segment_of

from oddframe.demo.scene import render
from oddframe.errors import OddframeError, UsageError
from oddframe.footage.frame import Frame, Geometry
from oddframe.learning import checkpoint, multichannel, stemgan, training
from oddframe.learning import device as devices
from oddframe.learning.base import Allowance, FitJob
from oddframe.learning.device import torch_device
from oddframe.learning.multichannel import MultiChannelLearner, StreamTraining
from oddframe.learning.plugin import load_plugin
from oddframe.learning.stemgan import StemGanLearner, StemGanTraining
from oddframe.predictors.multichannel import STREAMS, MultiChannelSettings
from oddframe.predictors.runtime import OnnxNetwork
from oddframe.predictors.stemgan import StemGanSettings
from oddframe.progress import Progress

TRAINING = {"batch": 2, "patch": 24, "anneal": True, "learning_rate": 0.003}
STEMGAN = StemGanLearner, StemGanSettings(training=TRAINING | {"sampling": "difference"})
MULTICHANNEL = (
    MultiChannelLearner,
    MultiChannelSettings(streams=[2], size={"dropout_blocks": 2}, training=TRAINING),
)
STEPS = 9
PICTURES = list(render(2, size=(64, 40)))


class Watcher(Progress):
    """Counts the steps, and is Ctrl-C after some."""

    def __init__(self, stop_after=None):
        self.steps, self.notes, self._stop_after = 0, [], stop_after

    def advance(self, amount):
        self.steps += 1
        if self.steps == self._stop_after:
            raise KeyboardInterrupt

    def note(self, message):
        self.notes.append(message)


def fit(method, folder=None, progress=None, pictures=PICTURES, allowance=None, **changes):
    make, settings = method
    job = FitJob(Geometry(64, 40, 10), 0, progress or Watcher(), read=None, checkpoints=folder)
    learner, segment = make(settings, replace(job, **changes)), segment_of(2)
    for index, picture in enumerate(pictures):
        learner.observe(segment, Frame(picture, index, index / 10))
    return learner.fit(allowance or Allowance(STEPS))


def interrupt(method, folder, after, **options):
    with pytest.raises(KeyboardInterrupt):
        fit(method, folder, Watcher(after), **options)


def plugin():
    example = Path(__file__).parents[2] / "examples/small_unet.py"
    preset, learners = load_plugin(f"{example}:SmallUNet")
    return learners["plugin"], preset.predictors[0]


@pytest.fixture(autouse=True)
def _a_checkpoint_after_every_step(monkeypatch):
    monkeypatch.setattr(checkpoint, "EVERY_S", 0)
    monkeypatch.setattr(checkpoint, "MOST_OF_THE_TIME", np.inf)


@pytest.fixture
def _no_export(monkeypatch):
    for module in stemgan, multichannel:
        monkeypatch.setattr(module, "export", lambda *_: b"")


@pytest.mark.usefixtures("_no_export")
@pytest.mark.parametrize("after", [3, 7], ids=["warming up", "winding down"])
@pytest.mark.parametrize("method", [STEMGAN, MULTICHANNEL, plugin()], ids=lambda m: m[1].kind)
def test_interrupted_training_goes_on_to_the_very_same_weights(method, after, tmp_path):
    interrupt(method, tmp_path, after)
    resumed, whole = fit(method, tmp_path, watcher := Watcher()), fit(method)
    assert watcher.steps == STEPS - after
    assert watcher.notes[0].endswith(f"goes on from step {after}.")
    assert (resumed.weights, resumed.networks) == (whole.weights, whole.networks)
    assert resumed.record["losses"] == whole.record["losses"]
    assert [path.suffix for path in tmp_path.iterdir()] == [".safetensors"]


@pytest.mark.usefixtures("_no_export")
def test_finished_training_is_not_done_again(tmp_path):
    first = fit(STEMGAN, tmp_path)
    again = fit(STEMGAN, tmp_path, watcher := Watcher())
    assert (watcher.steps, again.weights, again.record) == (0, first.weights, first.record)


@pytest.mark.usefixtures("_no_export")
def test_the_time_before_an_interruption_counts_towards_the_allowance(tmp_path):
    interrupt(STEMGAN, tmp_path, 4, allowance=Allowance(None, 1e6, fill=True))
    resumed = fit(STEMGAN, tmp_path, allowance=Allowance(None, 1e-6, fill=True))
    assert resumed.record["steps"] == 4 + 2  # what winding down takes
    assert resumed.weights == fit(STEMGAN, allowance=Allowance(6)).weights


@pytest.mark.usefixtures("_no_export")
@pytest.mark.parametrize(
    ("method", "other"),
    [
        (STEMGAN, {"pictures": [*PICTURES[:-1], PICTURES[0]]}),
        (STEMGAN, {"seed": 1}),
        (STEMGAN, {"allowance": Allowance(3)}),
        ((StemGanLearner, STEMGAN[1].model_copy(update={"hurried": 0.5})), {}),
    ],
    ids=["footage", "seed", "steps", "settings"],
)
def test_a_checkpoint_of_another_run_is_not_used(method, other, tmp_path):
    interrupt(STEMGAN, tmp_path, 2)
    with pytest.raises(KeyboardInterrupt):
        fit(method, tmp_path, watcher := Watcher(1), **other)
    assert watcher.notes == []
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.usefixtures("_no_export")
def test_a_damaged_checkpoint_costs_only_time(tmp_path):
    interrupt(STEMGAN, tmp_path, 2)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-100])
    fit(STEMGAN, tmp_path, watcher := Watcher())
    assert (watcher.steps, "damaged" in watcher.notes[0]) == (STEPS, True)


@pytest.mark.usefixtures("_no_export")
def test_training_goes_on_where_no_checkpoint_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert fit(STEMGAN, tmp_path / "file", watcher := Watcher()).record["steps"] == STEPS
    assert ["without checkpoints" in note for note in watcher.notes] == [True]


@pytest.mark.parametrize("method", [STEMGAN, MULTICHANNEL, plugin()], ids=lambda m: m[1].kind)
def test_mixed_precision_learns_alike_and_gives_a_model_for_any_device(method, monkeypatch):
    plain = fit(method, allowance=Allowance(4))
    monkeypatch.setattr(training, "has_mixed_precision", lambda _: True)
    learner, settings = method
    asked = settings.training.model_copy(update={"bfloat16": True})
    mixed = fit((learner, settings.model_copy(update={"training": asked})), allowance=Allowance(4))
    assert [f.record["precision"] for f in (plain, mixed)] == ["float32", "bfloat16"]
    assert mixed.record["losses"] != plain.record["losses"]
    assert mixed.record["losses"][-1] == pytest.approx(plain.record["losses"][-1], 0.1, 1e-3)
    for graph in mixed.networks.values():
        OnnxNetwork(graph)
    if mixed.weights:
        stored = safetensors.torch.load(mixed.weights).values()
        assert {w.dtype for w in stored if w.is_floating_point()} == {torch.float32}


def test_no_part_of_a_step_stays_behind_on_the_cpu():
    """The meta device stands in for a GPU: mixing its tensors with the CPU's fails too."""
    games = {
        StemGanTraining(STEMGAN[1]): [(4, 2, 3, 20, 20), (1, 2, 3, 20, 20)],
        StreamTraining(STREAMS[3], MULTICHANNEL[1]): [(3, 2, 6, 20, 20)],
    }
    for game, shapes in games.items():
        optimisers = [torch.optim.SGD(part.parameters()) for part in game.to("meta").children()]
        lesson = [torch.empty(shape, device="meta") for shape in shapes]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(torch, "autocast", lambda *_, **__: torch.enable_grad())
            losses = game.step(*lesson, *optimisers)
        assert {loss.device.type for loss in losses.values()} == {"meta"}


@pytest.mark.parametrize(
    ("trouble", "device", "large", "chosen"),
    [
        (None, "auto", True, "cuda"),
        (None, "auto", False, "cpu"),
        (None, "cuda", False, "cuda"),
        (None, "cpu", True, "cpu"),
        ("no driver", "auto", True, "cpu"),
    ],
)
def test_auto_takes_a_working_gpu_for_large_networks(monkeypatch, trouble, device, large, chosen):
    monkeypatch.setattr(devices, "_cuda_trouble", lambda: trouble)
    assert torch_device(device, large=large) == chosen


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_names_the_cause_and_the_way_out():
    with pytest.raises(OddframeError, match=r"cannot use a GPU \(.+\); use --device cpu"):
        torch_device("cuda")


def test_an_unknown_device_is_refused():
    with pytest.raises(UsageError, match="give auto, cpu, cuda"):
        torch_device("gpu")
