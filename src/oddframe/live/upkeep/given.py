"""The folder that a camera's `model` names, which is the operator's own."""

import hashlib
import time
from pathlib import Path

from oddframe import api
from oddframe.live.upkeep.registry import ModelRegistry
from oddframe.model.folder import read_model
from oddframe.model.trained import Trained


def take_in(folder: Path | None, registry: ModelRegistry) -> None:
    """As a copy, so that their model is only ever read. One that has changed is new."""
    if folder is None or _is_vacant(folder):
        return
    model = read_model(folder)
    if (digest := _digest(folder)) == registry.state.given:
        return
    api.Model(model).save(registry.stage() / "model")
    version = registry.add(
        created=time.time(),
        origin="given",
        footage_s=model.summary["learned_seconds"] + model.summary["held_back_seconds"],
        note=f"From {folder}.",
    )
    registry.change(in_use=version.number, given=digest, began=None, due=None, refused="")
    registry.prune()


def fill(folder: Path | None, registry: ModelRegistry, model: Trained) -> None:
    """Only one that holds nothing, so that `scan --model` can use what was learned."""
    if folder and _is_vacant(folder):
        api.Model(model).save(folder)
        registry.change(given=_digest(folder))


def _is_vacant(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def _digest(folder: Path) -> str:
    """The index holds the digests of the other files."""
    return hashlib.sha256((folder / "model.json").read_bytes()).hexdigest()
