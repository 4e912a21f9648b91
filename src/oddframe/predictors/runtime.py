"""Running networks through ONNX Runtime, on the CPU or a GPU."""

import os
import sys
from contextlib import redirect_stdout
from functools import cache
from typing import Any

from oddframe.arrays import Array
from oddframe.devices import LARGE_NETWORK, Device, check_name
from oddframe.errors import ModelError, OddframeError
from oddframe.predictors.base import Network
from oddframe.predictors.batching import Batched

# Read once, when the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

BATCH = "batch"  # the name of the first axis, in a network that takes any number of samples

_CPU = "CPUExecutionProvider"
_GPU = "CUDAExecutionProvider"
# The extras bring CUDA's libraries. PyTorch's own may lack one, or be of another version.
_GPU_PACKAGE = '"onnxruntime-gpu[cuda,cudnn]"'
# The alarm level may have been set on a CPU, so a GPU must not round to TensorFloat-32.
_GPU_OPTIONS = {"use_tf32": "0"}


def open_network(graph: bytes, device: Device = "cpu") -> Network:
    """Safe to call from several threads. On a GPU, calls that come together share a batch."""
    check_device(device)
    if wants_gpu(graph, device):
        network = OnnxNetwork(graph, gpu=True)
        if network.on_gpu:
            return Batched(network) if network.takes_batches else network
        if device == "cuda":
            raise OddframeError(
                "ONNX Runtime found no GPU that it can use; check the driver and that "
                f"{_GPU_PACKAGE} is installed, or use --device cpu."
            )
    return OnnxNetwork(graph)


def wants_gpu(graph: bytes, device: Device) -> bool:
    large = len(graph) >= 4 * LARGE_NETWORK
    return device == "cuda" or (device == "auto" and large and _has_gpu_support())


def check_device(device: Device) -> None:
    """Fails at once if networks cannot be run on it."""
    check_name(device)
    if device == "cuda" and not _has_gpu_support():
        raise OddframeError(
            f"This ONNX Runtime is built without CUDA; install {_GPU_PACKAGE} in place of "
            "onnxruntime, or use --device cpu."
        )


def _has_gpu_support() -> bool:
    return _GPU in onnxruntime.get_available_providers()


@cache
def _load_cuda() -> None:
    """From NVIDIA's packages, without importing PyTorch."""
    onnxruntime.preload_dlls()


def _refers_to_a_file(graph: bytes) -> bool:
    """Whether any tensor is kept elsewhere, be it in a weight, a constant or a subgraph."""
    if b"location" not in graph:  # the key that names such a file; this spares importing onnx
        return False
    import onnx
    from google.protobuf.message import Message

    parts: list[Any] = [onnx.load_model_from_string(graph)]
    while parts:
        part = parts.pop()
        if isinstance(part, onnx.TensorProto):
            if part.external_data or part.data_location == part.EXTERNAL:
                return True
            continue
        for field, value in part.ListFields():
            if field.message_type:
                parts += [value] if isinstance(value, Message) else value
    return False


class OnnxNetwork:
    """Each call uses one core, as decoding wants the rest."""

    def __init__(self, graph: bytes, *, gpu: bool = False) -> None:
        if _refers_to_a_file(graph):
            raise ModelError(
                "A network of this model refers to another file, which oddframe never writes; "
                "do not use it."
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.load_model_format", "ONNX")
        if gpu:
            # It reports a GPU that fails on stdout, where results go, and falls back to the CPU.
            with redirect_stdout(sys.stderr):
                _load_cuda()
                providers = [(_GPU, _GPU_OPTIONS)]
                self._session = onnxruntime.InferenceSession(graph, options, providers)
        else:
            options.add_free_dimension_override_by_name(BATCH, 1)  # Known shapes plan better.
            self._session = onnxruntime.InferenceSession(graph, options, [_CPU])
        inputs = self._session.get_inputs()
        self.inputs, self.metadata = inputs, self._session.get_modelmeta().custom_metadata_map
        self._inputs = [given.name for given in inputs]
        self.on_gpu = _GPU in self._session.get_providers()
        self.takes_batches = all(given.shape[:1] == [BATCH] for given in inputs)

    def __call__(self, *inputs: Array) -> list[Array]:
        return self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))
