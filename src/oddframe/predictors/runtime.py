"""Running networks through ONNX Runtime, on the CPU or another device."""

import os
import sys
from contextlib import redirect_stdout
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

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
_UNOPTIMISED = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL


class _Provider(NamedTuple):
    name: str
    options: dict[str, str]
    title: str
    package: str  # that has it


# The alarm level may have been set on a CPU, so none may round to fewer bits than that does.
_PROVIDERS = {
    # The extras bring CUDA's libraries. PyTorch's own may lack one, or be of another version.
    "cuda": _Provider(
        "CUDAExecutionProvider", {"use_tf32": "0"}, "CUDA", '"onnxruntime-gpu[cuda,cudnn]"'
    ),
    "openvino": _Provider(
        "OpenVINOExecutionProvider",
        {"device_type": "CPU", "precision": "ACCURACY", "num_of_threads": "1"},
        "OpenVINO",
        "onnxruntime-openvino",
    ),
    "coreml": _Provider("CoreMLExecutionProvider", {"ModelFormat": "MLProgram"}, "Core ML", ""),
}
# Every camera has the same pretrained network, so one session serves all who use it.
_OPEN_ON_CPU: "WeakValueDictionary[bytes, OnnxNetwork]" = WeakValueDictionary()


def open_network(graph: bytes, device: Device = "cpu") -> Network:
    """Safe to call from several threads. On a GPU, calls that come together share a batch."""
    check_device(device)
    chosen: Device = "cuda" if wants_gpu(graph, device) else device
    if chosen in _PROVIDERS:
        network = OnnxNetwork(graph, chosen)
        if network.on_device:
            return Batched(network) if chosen == "cuda" and network.takes_batches else network
        if device == "cuda":
            raise OddframeError(
                "ONNX Runtime found no GPU that it can use; check the driver and that "
                f"{_PROVIDERS[device].package} is installed, or use --device cpu."
            )
        if device != "auto":
            raise OddframeError(
                f"ONNX Runtime could not start {_PROVIDERS[device].title}; use --device cpu."
            )
    return _OPEN_ON_CPU.get(graph) or _OPEN_ON_CPU.setdefault(graph, OnnxNetwork(graph))


def wants_gpu(graph: bytes, device: Device) -> bool:
    large = len(graph) >= 4 * LARGE_NETWORK
    return device == "cuda" or (device == "auto" and large and _is_built_in("cuda"))


def check_device(device: Device) -> None:
    """Fails at once if networks cannot be run on it."""
    check_name(device)
    if device in _PROVIDERS and not _is_built_in(device):
        _, _, title, package = _PROVIDERS[device]
        remedy = (
            f"install {package} in place of onnxruntime, or" if package else "it needs macOS, so"
        )
        raise OddframeError(
            f"This ONNX Runtime is built without {title}; {remedy} use --device cpu."
        )


def _is_built_in(device: Device) -> bool:
    return _PROVIDERS[device].name in onnxruntime.get_available_providers()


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

    def __init__(self, graph: bytes, device: Device = "cpu") -> None:
        if _refers_to_a_file(graph):
            raise ModelError(
                "A network of this model refers to another file, which oddframe never writes; "
                "do not use it."
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.load_model_format", "ONNX")
        if device != "cuda":
            options.add_free_dimension_override_by_name(BATCH, 1)  # Known shapes plan better.
        if provider := _PROVIDERS.get(device):
            # It reports a device that fails on stdout, where results go, and falls back to the CPU.
            with redirect_stdout(sys.stderr):
                if device == "cuda":
                    _load_cuda()
                if device == "openvino":  # It optimises the graph in its own way.
                    options.graph_optimization_level = _UNOPTIMISED
                providers = [(provider.name, provider.options)]
                self._session = onnxruntime.InferenceSession(graph, options, providers)
        else:
            self._session = onnxruntime.InferenceSession(graph, options, [_CPU])
        inputs = self._session.get_inputs()
        self.inputs, self.metadata = inputs, self._session.get_modelmeta().custom_metadata_map
        self._inputs = [given.name for given in inputs]
        self.on_device = not provider or provider.name in self._session.get_providers()
        self.takes_batches = all(given.shape[:1] == [BATCH] for given in inputs)

    def __call__(self, *inputs: Array) -> list[Array]:
        return self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))
