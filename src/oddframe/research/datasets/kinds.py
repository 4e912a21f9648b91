"""Reading a data set by its kind, and telling the kind from its layout."""

from pathlib import Path
from typing import Protocol

from oddframe.errors import FootageError, UsageError
from oddframe.research.datasets import avenue, folders, shanghaitech, subway, ucsd, umn
from oddframe.research.datasets.scene import Scene


class _Kind(Protocol):
    LAYOUT: str

    def locate(self, folder: Path) -> list[Path]:
        """The files that mark this layout, found without reading any."""

    def read(self, folder: Path) -> list[Scene]: ...


KINDS: dict[str, _Kind] = {
    "ucsd": ucsd,
    "avenue": avenue,
    "shanghaitech": shanghaitech,
    "umn": umn,
    "subway": subway,
    "folders": folders,
}


def read_dataset(kind: str, folder: Path) -> list[Scene]:
    """The scenes in the folder, or up to three folders below it."""
    if kind not in KINDS:
        raise UsageError(f"{kind!r} is not a kind of data set; choose among {', '.join(KINDS)}.")
    if not folder.is_dir():
        raise FootageError(f"{folder} is not a folder; name the one with {KINDS[kind].LAYOUT}.")
    scenes = KINDS[kind].read(folder)
    if not scenes or not all(scene.tests for scene in scenes):
        raise FootageError(
            f"{folder} does not hold the {kind} layout; name the folder with {KINDS[kind].LAYOUT}."
        )
    names = [scene.name for scene in scenes]
    if twice := [name for name in names if names.count(name) > 1]:
        raise FootageError(f"{folder} holds {twice[0]} twice; name the folder of one copy.")
    return scenes


def recognise(folder: Path) -> str:
    kinds = [name for name, kind in KINDS.items() if kind.locate(folder)]
    if len(kinds) > 1:
        raise UsageError(
            f"{folder} holds several data sets ({', '.join(kinds)}); name the folder of one."
        )
    if not kinds:
        raise UsageError(
            f"{folder} is not laid out as a known data set; name a labels CSV, or the top folder "
            "of UCSD, Avenue, ShanghaiTech, UMN or Subway."
        )
    return kinds[0]
