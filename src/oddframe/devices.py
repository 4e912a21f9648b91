"""Where networks are trained and run."""

from typing import Literal, get_args

from oddframe.errors import UsageError

# "auto" takes a GPU only for a large network, and only if one works.
Device = Literal["auto", "cpu", "cuda", "openvino", "coreml"]

# With fewer weights than this, one core is quick, and gives the same result on every run.
LARGE_NETWORK = 2_000_000


def check_name(device: str) -> None:
    if device not in get_args(Device):
        raise UsageError(f"There is no device {device}; give auto, cpu, cuda, openvino or coreml.")
