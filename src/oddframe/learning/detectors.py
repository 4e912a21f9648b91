"""Installing an object detector: fetching it from the hub, and converting DETR's weights."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file

from oddframe.errors import ModelError
from oddframe.learning.detr import detr_network
from oddframe.model.detectors import CONFIGS, NETWORKS, folder_for, network_in, read_config
from oddframe.progress import Progress

WEIGHTS = "model.safetensors"


def from_the_hub(name: str, progress: Progress) -> Path:
    """Gives the folder in which it now is."""
    folder = folder_for(name)
    progress.note(f"Downloading the detector {name} from Hugging Face, this once.")
    config = _fetched(name, CONFIGS[0])
    if config and _is_detr(config.parent) and _fetched(name, WEIGHTS):
        return _installed(folder, _converted(config.parent, name), config.parent)
    for file in NETWORKS:
        if network := _fetched(name, file):
            _fetched(name, CONFIGS[1])
            return _installed(folder, network.read_bytes(), network.parents[file.count("/")])
    raise ModelError(
        f"No detector could be downloaded from {name} on Hugging Face; it needs {NETWORKS[0]}, or "
        f"DETR's {CONFIGS[0]} and {WEIGHTS}. Check the name and the connection, or save those "
        "files in a folder and give that."
    )


def from_weights(given: Path) -> Path:
    """Gives the folder of their conversion, which is made once."""
    if not (given / WEIGHTS).is_file() or not _is_detr(given):
        raise ModelError(
            f"{given} holds no detector; it needs {NETWORKS[0]}, or DETR's {CONFIGS[0]} and "
            f"{WEIGHTS}."
        )
    found = (given / WEIGHTS).stat()
    state = os.fsencode(f"{given.absolute()} {found.st_size} {found.st_mtime_ns}")
    folder = folder_for(hashlib.sha256(state).hexdigest()[:16])
    return folder if network_in(folder) else _installed(folder, _converted(given, given), given)


def _is_detr(folder: Path) -> bool:
    config = read_config(folder)
    plain = not config.get("dilation") and config.get("position_embedding_type", "sine") == "sine"
    return config.get("model_type") == "detr" and plain


def _converted(folder: Path, name: object) -> bytes:
    try:
        return detr_network(load_file(folder / WEIGHTS), read_config(folder))
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        raise ModelError(
            f"{name} does not hold the weights of a DETR with a ResNet; fetch {WEIGHTS} again, or "
            "export the detector to ONNX."
        ) from None


def _fetched(name: str, file: str) -> Path | None:
    import huggingface_hub

    try:
        return Path(huggingface_hub.hf_hub_download(name, file, token=False))
    except Exception:  # The client's HTTP library has its own, and has been replaced.
        return None


def _installed(folder: Path, network: bytes, configs: Path) -> Path:
    """The network appears last and all at once, so a folder that has one is whole."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in filter(lambda name: (configs / name).is_file(), CONFIGS):
            shutil.copyfile(configs / name, folder / name)
        with tempfile.TemporaryDirectory(dir=folder) as stage:
            (written := Path(stage, NETWORKS[0])).write_bytes(network)
            written.replace(folder / NETWORKS[0])
    except OSError as error:
        raise ModelError(
            f"Cannot keep the detector in {folder} ({error.strerror}); set HF_HOME to a folder "
            "that you may write to."
        ) from error
    return folder
