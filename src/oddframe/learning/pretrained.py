"""The pretrained weights that learning needs: from the user's folder, or fetched once."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from safetensors import SafetensorError
from safetensors.numpy import load_file

from oddframe.arrays import Array
from oddframe.errors import OddframeError
from oddframe.learning.resnet import patch_network
from oddframe.progress import Progress

REPOSITORY, FILE = "timm/resnet18.a1_in1k", "model.safetensors"
ADDRESS = f"https://huggingface.co/{REPOSITORY}/resolve/main/{FILE}"
VARIABLE = "ODDFRAME_WEIGHTS"
_WITHOUT = "or learn with --preset offline, which needs no weights and finds less"

T = TypeVar("T")


def pretrained_network(progress: Progress) -> bytes:
    """As ONNX."""
    return from_weights(patch_network, progress)


def from_weights(build: Callable[[Mapping[str, Array]], T], progress: Progress) -> T:
    """What `build` makes of the weights, which have timm's names."""
    if given := os.environ.get(VARIABLE):
        path = Path(given).expanduser()
        path = path / FILE if path.is_dir() else path
        progress.note(f"Using the ResNet-18 weights in {path}.")
    else:
        path = _from_the_hub(progress)
    try:
        return build(load_file(path))
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        cause = "does not hold the weights of ResNet-18" if path.exists() else "does not exist"
        raise OddframeError(f"{path} {cause}; save {ADDRESS} there, {_WITHOUT}.") from None


def _from_the_hub(progress: Progress) -> Path:
    """The hub is not contacted once the file is in its client's cache."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # Read once, when the library loads.
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(REPOSITORY, FILE)
    if isinstance(cached, str):
        progress.note(f"Using the ResNet-18 weights that were downloaded earlier ({REPOSITORY}).")
        return Path(cached)
    progress.note(f"Downloading ResNet-18 ({REPOSITORY}, 47 MB) from Hugging Face, this once.")
    try:
        return Path(huggingface_hub.hf_hub_download(REPOSITORY, FILE, token=False))
    except Exception as error:  # The client's HTTP library has its own, and has been replaced.
        raise OddframeError(
            f"The weights of ResNet-18 could not be downloaded; save {ADDRESS} in a folder on "
            f"this machine and set {VARIABLE} to that folder, {_WITHOUT}."
        ) from error
