from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from oddframe.detection.findings import Track
from oddframe.detection.readings import REGION, Readings
from oddframe.footage.coverage import Coverage
from oddframe.metrics.truth import LabelledClip, Truth
from oddframe.research.localisation import after_the_svm, from_tracks
from oddframe.research.protocols import STREAMS
from oddframe.results.scan import ScannedClip
from oddframe.scanning.sights import Sight

FRAMES = np.arange(40)
FLAGS = FRAMES >= 20


def clip(widths):
    """The SVM cannot err. The left half is abnormal, and boxes reach this far from the left."""
    regions = [(row, 0, 0, width, 1, 0.1) for row, width in enumerate(widths) if width]
    values = {STREAMS[4][0]: np.where(FLAGS, 20, 30) + FRAMES / 100}
    readings = Readings(
        FRAMES, FRAMES / 10, np.zeros(40), values=values, regions=np.array(regions, REGION)
    )
    masks = np.zeros((40, 4, 20), bool)
    masks[FLAGS, :, :10] = True
    scanned = ScannedClip("a", Path("a"), Coverage(frames=40, width=20, height=4), readings)
    return LabelledClip(scanned, Truth(FLAGS, lambda: masks))


@pytest.mark.parametrize(
    ("normal", "abnormal", "pixel_auc"), [(1, 0.2, 100), (1, 0.15, 0), (0, 0.15, 0), (0, 0, 0)]
)
def test_a_frame_that_the_svm_picks_is_a_hit_if_its_boxes_cover_two_fifths(
    normal, abnormal, pixel_auc
):
    row = after_the_svm([clip(np.where(FLAGS, abnormal, normal))], [4])
    assert (row["auc"], row["pixel_auc"], row["covered_percent"]) == (100, pixel_auc, pixel_auc)


def test_a_tracks_box_holds_until_its_next_and_ends_with_the_track():
    scanned = clip([]).clip
    boxes = np.array([[0, 0.25, 0, 1, 1], [0.2, 0.5, 0, 1, 1]], np.float32)
    track = Track(1, "a", 10, 13, 1.0, 1.3, boxes)
    candidates = from_tracks(SimpleNamespace(clips=[scanned], tracks=[track]))
    lefts = [candidates(Sight(scanned, row, None, None))[:, 0].tolist() for row in range(9, 15)]
    assert lefts == [[], [0.25], [0.25], [0.5], [0.5], []]
