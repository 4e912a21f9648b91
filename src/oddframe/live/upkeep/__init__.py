"""Keeping each live camera's model up to date: first learning, refits, and the operator's marks."""

from oddframe.live.upkeep.manager import Learning, ModelManager
from oddframe.live.upkeep.registry import Version
from oddframe.live.upkeep.rounds import Upkeep

__all__ = ["Learning", "ModelManager", "Upkeep", "Version"]
