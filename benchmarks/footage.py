"""The real cameras that the default preset is judged on."""

from pathlib import Path
from typing import NamedTuple

from oddframe.research.datasets.matching import truths_for


class Scene(NamedTuple):
    """Paths are absolute, or under the data folder."""

    normal: list[str]
    test: str
    labels: str


def plain(folder) -> Scene:
    return Scene([f"{folder}/normal"], f"{folder}/test", f"{folder}/labels.csv")


# Cameras with minutes of normal footage and an incident, which headline figures are the mean of.
TEN = [
    "le2i-coffee",
    "le2i-home",
    "le2i-home-moved",
    "le2i-home-stairs",
    "gmdcsa-bedroom",
    "cdnet-cyclist",
    "avss-suitcase",
    "ucf-platform",
    "ucf-robbery",
    "ucf-arson",
]
SCENES = {name: plain(f"cameras/{name}") for name in [*TEN, "ordinary-tree"]} | {
    "ped2": Scene(["ucsd/UCSDped2/Train"], "ucsd/UCSDped2/Test", "ucsd/UCSDped2"),
    "ped1": Scene(["ucsd/UCSDped1/Train"], "ucsd/UCSDped1/Test", "ucsd/UCSDped1"),
    "avenue": Scene(["avenue/training_videos"], "avenue/testing_videos", "avenue"),
    "lawn": plain("umn/lawn"),
    "indoor": plain("umn/indoor"),
    "room": Scene(
        ["room/recordings/room/2020-11-17", "room/recordings/room/2020-11-18"],
        "room/staged/staged.mp4",
        "room/staged/labels.csv",
    ),
}
# Settings are chosen on the other cameras, and only confirmed on these and their variants.
CONFIRMING = {
    "le2i-home",
    "le2i-home-moved",
    "avss-suitcase",
    "ucf-platform",
    "ucf-robbery",
    "ordinary-tree",
    "ped1",
    "lawn",
}
HEADLINE = (
    "AUC {auc:.2f}, EER {eer:.1f}; {found_events} of {labelled_events} events, "
    "{false_events} false, {normal_in_events_percent:.1f}% of normal frames in events"
)


def normal_paths(data: Path, scene: str) -> list[Path]:
    return [data / path for path in SCENES[scene].normal]


def truths(data: Path, scene: str, scan):
    return truths_for(scan, data / SCENES[scene].labels)
