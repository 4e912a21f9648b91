"""Models that several workers want, of which only the first learns each."""

import os

from filelock import FileLock

import oddframe

_loaded = {}


def learned_once(tmp_path_factory, name, learn):
    """`learn` is given a folder for its footage. The model comes without the shared folder."""
    root = tmp_path_factory.getbasetemp()
    folder = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / f"once-{name}"
    if name not in _loaded:
        folder.mkdir(exist_ok=True)
        with FileLock(folder / "lock"):
            if not (folder / "model").exists():
                learn(folder).save(folder / "model")
        _loaded[name] = oddframe.Model(oddframe.load(folder / "model").trained)
    return _loaded[name]
