"""Where object detectors are kept, and opening one. `learning/detectors.py` installs them."""

import json
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from oddframe.errors import ModelError
from oddframe.predictors.object_detector import ObjectDetector

DEFAULT, NONE = "facebook/detr-resnet-50", "none"
VARIABLE = "ODDFRAME_DETECTOR"
NETWORKS = "model.onnx", "onnx/model.onnx"  # in a folder, or in a repository of the hub
CONFIGS = "config.json", "preprocessor_config.json"
LARGEST_BYTES = 2**31 - 1  # of any ONNX file that holds its own weights
_LARGEST_CONFIG_BYTES = 10**7


def hub_name(given: str) -> str | None:
    """None if it means a file or a folder."""
    if given.casefold() == "detr":
        return DEFAULT
    named = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", given, re.ASCII)
    on_disk = given.casefold().endswith(".onnx") or os.path.exists(given)
    return given if named and not on_disk else None


def folder_for(name: str) -> Path:
    """It is beside the hub's own cache, which the same variables move."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # Read once, when the library loads.
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "oddframe", name.replace("/", "--"))


def network_in(folder: Path) -> Path | None:
    return next((folder / name for name in NETWORKS if os.path.isfile(folder / name)), None)


def read_detector(name: str, network: Path, folder: Path) -> ObjectDetector:
    """`folder` may hold its configs."""
    try:
        found = network.stat()
        if not network.is_file() or found.st_size > LARGEST_BYTES:
            raise ModelError(f"The detector {name} is not an ONNX file of at most 2 GB.")
        config = json.dumps(read_config(folder))
        return _opened(name, network.absolute(), config, found.st_size, found.st_mtime_ns)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "no such file"
        raise ModelError(
            f"Cannot read the detector {name} ({cause}); give an ONNX file, a folder, "
            f"a name on Hugging Face such as {DEFAULT}, or {NONE}."
        ) from error


def read_config(folder: Path) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for path in (folder / name for name in CONFIGS if (folder / name).is_file()):
        try:
            with path.open("rb") as file:
                config |= json.loads(file.read(_LARGEST_CONFIG_BYTES))
        except (ValueError, TypeError, RecursionError):
            raise ModelError(
                f"{path} is not a detector's settings as JSON; mend it, or move it away."
            ) from None
    return config


@lru_cache(maxsize=2)
def _opened(name: str, network: Path, config: str, *state: int) -> ObjectDetector:
    return ObjectDetector(name, network.read_bytes(), json.loads(config))
