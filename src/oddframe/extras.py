"""Optional parts of oddframe, and what to tell someone who has not installed one."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from oddframe.errors import OddframeError

Extra = Literal["live", "cluster", "research", "objects"]

# What each is for, and the modules that it brings.
_EXTRAS: dict[Extra, tuple[str, tuple[str, ...]]] = {
    "live": (
        "Watching cameras",
        ("apprise", "fastapi", "paho", "prometheus_client", "python_multipart", "uvicorn"),
    ),
    "cluster": ("Working on a cluster or in S3", ("ray", "fsspec", "s3fs")),
    "research": (
        "Training a network, teaching, benchmarking or plotting",
        ("matplotlib", "scipy", "sklearn", "torch"),
    ),
    "objects": ("Using pretrained networks", ("timm", "torchvision")),
}


def require(extra: Extra, *modules: str) -> None:
    """Call it before importing an extra's modules: those named, or else all of them."""
    purpose, every = _EXTRAS[extra]
    for module in modules or every:
        if not _installed(module):
            raise OddframeError(f"{purpose} needs {module}; {_advice(extra)}")


def _installed(module: str) -> bool:
    return bool(sys.modules.get(module) or find_spec(module))


def _advice(extra: Extra) -> str:
    """The name alone would ask a package index, where oddframe is not, so name its source."""
    from importlib.metadata import distribution  # slow, and every command imports this module

    origin = json.loads(distribution("oddframe").read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        url = origin["url"].replace("file:///", "file://localhost/")  # or pip 23 refuses it
        source = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    elif "url" in origin and not origin.get("dir_info", {}).get("editable"):
        source = origin["url"]
    else:
        return f'in your clone of oddframe, run: pip install -e ".[{extra}]"'
    installer, wanted = "pip install", {extra}
    if Path(sys.prefix, "uv-receipt.toml").exists():  # It has no pip, and keeps only what is named.
        installer = "uv tool install --torch-backend cpu"
        wanted |= {name for name, (_, every) in _EXTRAS.items() if all(map(_installed, every))}
    return f'install it with: {installer} "oddframe[{",".join(sorted(wanted))}] @ {source}"'
