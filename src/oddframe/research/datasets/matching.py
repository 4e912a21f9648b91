"""Which clip of a data set a name means, and the truths for a scan."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from oddframe.errors import TableError
from oddframe.footage.listing import VIDEO_SUFFIXES
from oddframe.metrics.truth import Truth, Truths
from oddframe.research.datasets.kinds import read_dataset, recognise
from oddframe.research.datasets.scene import LabelledPart, Part, Scene
from oddframe.results.labels import read_labels
from oddframe.results.scan import Scan


class PartFinder:
    """Finds test parts by the end of a path. Folders settle which is meant where names repeat,
    as between Ped1 and Ped2, or between Avenue's training and test clips."""

    def __init__(self, scenes: Sequence[Scene]) -> None:
        self._by_ending: dict[str, list[tuple[list[str], Part]]] = defaultdict(list)
        for part in (part for scene in scenes for part in (*scene.training, *scene.tests)):
            path = _steps(os.path.abspath(part.clip.path))
            self._by_ending[path[0]].append((path, part))
            if part.frames and (name := _steps(part.clip.name)) != path[:1]:
                self._by_ending[name[0]].append((name, part))

    def tests_meant_by(self, name: str) -> list[LabelledPart]:
        """Empty for a training clip or a stranger; several for a file cut into segments."""
        steps = _steps(name)
        ranked = [
            (_likeness(steps, known), part) for known, part in self._by_ending.get(steps[0], [])
        ]
        best = max((likeness for likeness, _ in ranked), default=None)
        tests = [part for n, part in ranked if n == best and isinstance(part, LabelledPart)]
        if tests and tests[0].clip.path != tests[-1].clip.path:
            raise TableError(
                f"{name} could be {tests[0].clip.path} or {tests[-1].clip.path}; "
                "name the folder of one scene."
            )
        return tests


def truths_for(scan: Scan, labels: Path) -> Truths:
    """From a labels CSV, or from a data set's folder, by the names of the scanned clips."""
    if not labels.is_dir():
        flags = read_labels(labels).flags(scan.clips)
        return Truths({name: Truth(marks) for name, marks in flags.items()}, labels.name)

    scenes = read_dataset(recognise(labels), labels)
    meant = _tests_of_clips(scan, PartFinder(scenes))
    if not meant:
        raise TableError(
            f"None of the scanned clips is a test clip of {labels}; "
            f"scan those, such as {scenes[0].tests[0].clip.path}."
        )
    scanned = {parts[0].clip.path for parts in meant.values()}

    def covered(scene: Scene) -> int:
        return sum(part.clip.path in scanned for part in scene.tests)

    # Scenes with one label set are one published set, as ShanghaiTech's cameras are.
    label_sets = dict.fromkeys(scene.labels for scene in scenes if covered(scene))
    scenes = [scene for scene in scenes if scene.labels in label_sets]
    notes = list(dict.fromkeys(note for scene in scenes for note in scene.notes))
    found, total = sum(map(covered, scenes)), sum(len(scene.tests) for scene in scenes)
    if found < total:
        notes.append(f"The scan has only {found} of the {total} test clips in {labels}.")
    if any(part.ignore for parts in meant.values() for part in parts):
        notes.append("Text burnt into this footage can give its labels away unless it is ignored.")
    if any(len(parts) > 1 for parts in meant.values()):
        notes.append("The file was scanned across its cuts, and its training frames count too.")
    truths = {name: _joined([part.truth for part in parts]) for name, parts in meant.items()}
    return Truths(truths, " and ".join(label_sets), tuple(notes))


def _tests_of_clips(scan: Scan, finder: PartFinder) -> dict[str, list[LabelledPart]]:
    """Where several scanned clips share a test clip's name, the one in the likeliest folder."""
    claims = defaultdict(list)
    for clip in scan.clips:
        if parts := finder.tests_meant_by(str(clip.path)):
            path = os.path.abspath(parts[0].clip.path)
            claims[path].append((_likeness(_steps(str(clip.path)), _steps(path)), clip.name, parts))
    meant = {}
    for path, rivals in claims.items():
        (likeness, name, parts), *others = sorted(rivals, key=lambda r: r[0], reverse=True)
        if others and others[0][0] == likeness:
            raise TableError(f"Both {name} and {others[0][1]} could be {path}; scan only one.")
        meant[name] = parts
    return meant


def _joined(truths: Sequence[Truth]) -> Truth:
    """Segments of one file as one truth. What lies between them is normal training footage."""
    if len(truths) == 1:
        return truths[0]
    flags = np.zeros(max(truth.frames.stop for truth in truths), bool)
    for truth in truths:
        flags[truth.frames.start : truth.frames.stop] = truth.flags
    return Truth(flags)


def _steps(name: str) -> list[str]:
    """A path's parts from its end, without what differs between spellings of one clip."""
    stem, suffix = os.path.splitext(name := name.casefold())
    steps = (stem if suffix in VIDEO_SUFFIXES else name).replace("\\", "/").strip("/").split("/")
    # A spreadsheet turns Avenue's 04 into 4.
    return [step.lstrip("0") if step.isdecimal() else step for step in reversed(steps)]


def _likeness(some: list[str], others: list[str]) -> tuple[int, int]:
    """How many steps two paths share at their ends, and how many anywhere."""
    same = [a == b for a, b in zip(some, others, strict=False)]
    return [*same, False].index(False), len(set(some) & set(others))
