"""The calls that a Python program uses, and that the command line makes too."""

from oddframe.api.finding import find
from oddframe.api.inputs import Chosen, cameras_in, clips_in
from oddframe.api.learning import learn
from oddframe.api.models import Cameras, Model, load, load_cameras
from oddframe.api.searching import changes, search

__all__ = [
    "Cameras",
    "Chosen",
    "Model",
    "cameras_in",
    "changes",
    "clips_in",
    "find",
    "learn",
    "load",
    "load_cameras",
    "search",
]
