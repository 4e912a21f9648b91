"""The six real scenes that the default preset is judged on."""

from pathlib import Path

from oddframe.api import clips_in
from oddframe.research.datasets.matching import truths_for

# Under the data folder: what to learn from, what to scan, and the labels.
SCENES = {
    "ped2": (["ucsd/UCSDped2/Train"], "ucsd/UCSDped2/Test", "ucsd/UCSDped2"),
    "ped1": (["ucsd/UCSDped1/Train"], "ucsd/UCSDped1/Test", "ucsd/UCSDped1"),
    "avenue": (["avenue/training_videos"], "avenue/testing_videos", "avenue"),
    "lawn": (["umn/lawn/normal"], "umn/lawn/test", "umn/lawn/labels.csv"),
    "indoor": (["umn/indoor/normal"], "umn/indoor/test", "umn/indoor/labels.csv"),
    "room": (
        ["room/recordings/room/2020-11-17", "room/recordings/room/2020-11-18"],
        "room/staged/staged.mp4",
        "room/staged/labels.csv",
    ),
}
HEADLINE = (
    "AUC {auc:.2f}, EER {eer:.1f}; {found_events} of {labelled_events} events, "
    "{false_events} false, {normal_in_events_percent:.1f}% of normal frames in events"
)


def normal_paths(data: Path, scene: str) -> list[Path]:
    return [data / path for path in SCENES[scene][0]]


def test_clips(data: Path, scene: str):
    return clips_in(data / SCENES[scene][1])


def truths(data: Path, scene: str, scan):
    return truths_for(scan, data / SCENES[scene][2])
