"""Running networks on the CPU, through ONNX Runtime."""

import os

from oddframe.arrays import Array
from oddframe.errors import ModelError

# Read once, when the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class OnnxNetwork:
    """Safe to call from several threads. Each call uses one core, as decoding wants the rest."""

    def __init__(self, graph: bytes) -> None:
        # The key under which ONNX names a file that holds a tensor.
        if b"location" in graph:
            raise ModelError(
                "A network of this model refers to another file, which oddframe never writes; "
                "do not use it."
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.load_model_format", "ONNX")
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]

    def __call__(self, *inputs: Array) -> list[Array]:
        return self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))
