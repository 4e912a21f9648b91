"""Learn what is normal for a fixed camera, and show what was not."""

import importlib
from typing import TYPE_CHECKING, Any

from oddframe.errors import OddframeError

if TYPE_CHECKING:
    from oddframe.api import Cameras, Model, changes, find, learn, load, load_cameras, search

__all__ = [
    "Cameras",
    "Model",
    "OddframeError",
    "changes",
    "find",
    "learn",
    "load",
    "load_cameras",
    "search",
]


def __getattr__(name: str) -> Any:
    """On first use, so that `oddframe --help` does not wait for OpenCV."""
    if name in __all__:
        return getattr(importlib.import_module("oddframe.api"), name)
    raise AttributeError(f"module 'oddframe' has no attribute {name!r}")
