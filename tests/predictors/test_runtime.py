"""Batches and the choice of device. The CPU's provider stands in for the GPU's."""

import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import onnx.parser
import onnxruntime
import pytest
import torch
from videos import write_video
from walkways import MULTICHANNEL, SIZE, STEMGAN, preset

import oddframe
from oddframe.demo.scene import render
from oddframe.errors import ModelError, OddframeError
from oddframe.footage.decoding.hardware import hardware_decoder
from oddframe.learning.nearest import nearest_network
from oddframe.learning.training import export
from oddframe.predictors import runtime
from oddframe.predictors.batching import Batched
from oddframe.predictors.runtime import OnnxNetwork, open_network

CUDA = "CUDAExecutionProvider"
without_cuda = pytest.mark.skipif(
    CUDA in onnxruntime.get_available_providers(), reason="needs an ONNX Runtime without CUDA"
)


@pytest.fixture(scope="module")
def graph():
    return export(torch.nn.Linear(2, 2), torch.zeros(1, 2))


@pytest.fixture
def _gpu(monkeypatch):
    for device, provider in runtime._PROVIDERS.items():
        on_cpu = provider._replace(name="CPUExecutionProvider", options={})
        monkeypatch.setitem(runtime._PROVIDERS, device, on_cpu)
    monkeypatch.setattr(runtime, "_load_cuda", lambda: None)


def together(network, calls):
    """The first call holds the network until the rest wait. Gives futures and batches' sizes."""
    sizes, began = [], threading.Event()

    def slow(*inputs):
        sizes.append(len(inputs[0]))
        began.set()
        while len(sizes) == 1 and len(batched._waiting) < len(calls) - 1:
            threading.Event().wait(0.001)
        return network(*inputs)

    batched = Batched(slow)
    with ThreadPoolExecutor(len(calls)) as pool:
        first = pool.submit(batched, *calls[0])
        assert began.wait(60)
        return [first, *(pool.submit(batched, *call) for call in calls[1:])], sizes


def test_calls_that_wait_share_one_batch_and_each_gets_its_own_answer():
    calls = [(np.full((1, 2), n), np.full((1, 1), 10)) for n in range(5)]
    answers, sizes = together(lambda a, b: [a + b, -a], calls)
    assert sizes == [1, 4]
    for n, answer in enumerate(answers):
        assert [output.tolist() for output in answer.result()] == [[[n + 10] * 2], [[-n] * 2]]


def test_a_batch_that_fails_fails_for_all_its_callers_and_no_others():
    def network(rows):
        if len(rows) > 1:
            raise MemoryError
        return [rows]

    answers, _ = together(network, [(np.zeros(1),)] * 3)
    assert [type(answer.exception()) for answer in answers] == [type(None), *[MemoryError] * 2]


@pytest.mark.usefixtures("_gpu")
@pytest.mark.parametrize("predictor", [STEMGAN, MULTICHANNEL], ids=lambda p: p["kind"])
def test_every_network_of_a_model_answers_in_a_batch_as_it_does_alone(predictor, tmp_path):
    footage = write_video(tmp_path / "normal.mp4", render(16, size=SIZE))
    model = oddframe.learn(footage, preset=preset(tmp_path / "tiny.yaml", predictor))
    rng = np.random.default_rng(0)
    for graph in model.trained.predictors.fitted[0].networks.values():
        alone = OnnxNetwork(graph)
        shapes = [given.shape for given in alone._session.get_inputs()]
        calls = [[rng.random(shape, np.float32) for shape in shapes] for _ in range(4)]
        answers, sizes = together(OnnxNetwork(graph, "cuda"), calls)
        assert sizes == [1, 3]
        for call, answer in zip(calls, answers, strict=True):
            for batched, single in zip(answer.result(), alone(*call), strict=True):
                np.testing.assert_allclose(batched, single, atol=1e-5)

    on_gpu = oddframe.Model(model.trained.on("cuda")).scan(footage).scores["normal"]
    np.testing.assert_allclose(on_gpu, model.scan(footage).scores["normal"], atol=1e-3)


@pytest.mark.usefixtures("_gpu")
def test_auto_takes_the_gpu_only_for_a_large_network(graph, monkeypatch):
    kinds = [type(open_network(graph, device)) for device in ("cpu", "auto", "cuda")]
    assert kinds == [OnnxNetwork, OnnxNetwork, Batched]
    monkeypatch.setattr(runtime, "LARGE_NETWORK", 1)
    assert [type(open_network(graph, d)) for d in ("cpu", "auto")] == [OnnxNetwork, Batched]


@pytest.mark.usefixtures("_gpu")
def test_a_network_for_one_sample_is_never_given_more():
    single = export(torch.nn.Linear(2, 2), torch.zeros(1, 2), batches=False)
    assert type(open_network(single, "cuda")) is OnnxNetwork


@without_cuda
def test_cuda_without_its_runtime_says_what_to_install(light_model):
    with pytest.raises(OddframeError, match=r'install "onnxruntime-gpu\[cuda,cudnn\]"'):
        light_model.trained.on("cuda")


@without_cuda
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_gpu_that_does_not_start_is_an_error_for_cuda_and_none_for_auto(
    graph, monkeypatch, capsys
):
    monkeypatch.setattr(runtime, "_is_built_in", lambda _: True)
    monkeypatch.setattr(runtime, "LARGE_NETWORK", 1)
    with pytest.raises(OddframeError, match="no GPU that it can use"):
        open_network(graph, "cuda")
    with pytest.raises(OddframeError, match="could not start OpenVINO"):
        open_network(graph, "openvino")
    assert open_network(graph, "auto")(np.zeros((1, 2), np.float32))[0].shape == (1, 2)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("device", "remedy"), [("openvino", "install onnxruntime-openvino"), ("coreml", "needs macOS")]
)
def test_another_provider_that_is_missing_says_what_it_needs(light_model, device, remedy):
    if runtime._is_built_in(device):
        pytest.skip("needs an ONNX Runtime without it")
    with pytest.raises(OddframeError, match=remedy):
        light_model.trained.on(device)


@pytest.mark.usefixtures("_gpu")
def test_a_device_without_a_video_decoder_says_so_and_gives_the_same_scores(light_model, tmp_path):
    if hardware_decoder("coreml"):
        pytest.skip("needs a machine without VideoToolbox")
    footage, progress = write_video(tmp_path / "a.mp4", render(1, size=(960, 540))), Mock()
    scan = oddframe.Model(light_model.trained.on("coreml")).scan(footage, progress=progress)
    assert any("decoded on the CPU" in call.args[0] for call in progress.note.call_args_list)
    np.testing.assert_array_equal(scan.scores["a"], light_model.scan(footage).scores["a"])


def with_a_branch():
    return onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        locations (float[1] location) => (float[1] box_locations) {
            always = Constant <value = bool {1}> ()
            step = If (always) <
                then_branch = one () => (float[1] a) { a = Constant <value = float[1] {1}> () },
                else_branch = two () => (float[1] b) { b = Constant <value = float[1] {2}> () }
            >
            box_locations = Add (location, step)
        }
    """)


def test_a_network_may_have_location_in_its_names():
    network = OnnxNetwork(with_a_branch().SerializeToString())
    assert network(np.float32([2]))[0] == [3]


def test_a_tensor_in_another_file_is_refused_even_in_a_branch():
    model = with_a_branch()
    tensor = model.graph.node[1].attribute[0].g.node[0].attribute[0].t
    tensor.data_location = tensor.EXTERNAL
    tensor.external_data.add(key="location", value="elsewhere.bin")
    with pytest.raises(ModelError, match="refers to another file"):
        OnnxNetwork(model.SerializeToString())


def test_equal_networks_share_one_session_for_as_long_as_it_is_used():
    graph = nearest_network(np.eye(4))
    first = open_network(graph)
    assert open_network(bytes(bytearray(graph))) is first
    assert open_network(nearest_network(-np.eye(4))) is not first
    gone = weakref.ref(first)
    del first
    assert gone() is None
