import numpy as np
import pytest
from judged import SIDE, event, flags, masked, scanned, tracked

from oddframe.detection.findings import Box
from oddframe.errors import TableError
from oddframe.metrics.boxes import TrackLinker, iou
from oddframe.metrics.pixels import level_in_map
from oddframe.metrics.places import place_figures
from oddframe.metrics.truth import LabelledClip, Truth

HERE, THERE, ELSEWHERE = (0, 0, 5, 4), (10, 10, 5, 4), (15, 0, 5, 4)


def figures_of(truth, regions=(), *, every=1, maps=None, events=()):
    scores = np.zeros(len(truth.flags) // every)
    clip = scanned(scores, regions=regions, every=every, maps=maps)
    return place_figures([LabelledClip(clip, truth, events)])


def test_iou_of_two_squares_that_share_a_corner():
    # They share 1 pixel of 4 + 4 - 1.
    others = np.array([[1, 1, 2, 2], [2, 0, 2, 2]])
    assert iou(np.array([[0, 0, 2, 2]]), others).tolist() == [[1 / 7, 0]]


@pytest.mark.parametrize(("pixels", "level"), [(15, 10), (16, 10), (1, 1)])
def test_a_frame_is_a_hit_once_forty_percent_of_its_mask_is_flagged(pixels, level):
    # The mask holds the values 1 to n. 15 pixels need 6 (15 down to 10), and 16 need 7.
    values = np.arange(1, 21).reshape(1, 20)
    assert level_in_map(values, values <= pixels) == level


def test_pixel_auc_from_maps_that_are_coarser_than_the_masks():
    # Each cell covers 10 x 10 pixels. Normal frames count by their maximum: 2 and 4. Abnormal
    # ones count by the top left cell alone: 5, and 3 despite the 9 beside it. So 3 of 4 pairs
    # are in order, and between 3 and 4 half of each class is wrong.
    maps = np.array([[[0, 2], [0, 0]], [[0, 0], [4, 0]], [[5, 0], [0, 0]], [[3, 9], [9, 9]]])
    figures = figures_of(masked([], [], [HERE], [HERE]), maps={"strangeness": maps})
    assert (figures.pixel_auc, figures.pixel_eer) == (75, 50)
    assert figures.pixels_from == "strangeness maps"


@pytest.mark.parametrize(
    "truth",
    [masked([], [], [HERE], [HERE]), tracked(4, [(0, 2, *HERE), (0, 3, *HERE)])],
    ids=["masks", "tracks"],
)
def test_pixel_auc_from_regions_painted_as_boxes(truth):
    # Normal frames: nothing, and 2. The third frame's box covers 8 of 20 pixels: a hit at 3.
    # The fourth's covers 4, so it is never a hit, and ties with the empty frame: 2.5 of 4 pairs.
    figures = figures_of(truth, [(1, *THERE, 2), (2, 0, 0, 2, 4, 3), (3, 0, 0, 1, 4, 9)])
    assert figures.pixel_auc == 62.5
    assert "boxes" in figures.pixels_from


def test_rbdc_and_tbdc_of_a_case_worked_by_hand():
    # Four frames; track 0 has three regions and track 1 has one. Lowering the threshold:
    #   9 finds a region of track 0, and 8.5 repeats it  false 0    regions 1/4  tracks 1/2
    #   8 is false                                       false 1/4
    #   7 finds another region of track 0                           regions 2/4
    #   6 is false                                       false 2/4
    #   5 finds track 1                                             regions 3/4  tracks 2/2
    # RBDC = 1/4 * 1/4 + 1/4 * 2/4 + 2/4 * 3/4 = 9/16. TBDC = 2/4 * 1/2 + 2/4 * 1 = 3/4.
    truth = tracked(4, [(0, 0, *HERE), (0, 1, *HERE), (0, 2, *HERE), (1, 2, *THERE)])
    regions = [(0, *HERE, 9), (0, *HERE, 8.5), (3, *HERE, 8), (1, *HERE, 7)]
    figures = figures_of(truth, [*regions, (1, *THERE, 6), (2, *THERE, 5)])
    assert (figures.rbdc, figures.tbdc) == (100 * 9 / 16, 75)
    assert (figures.true_regions, figures.true_tracks) == (4, 2)
    assert figures.tracks_from == "track files"


def test_the_curve_is_cut_at_one_false_region_a_frame():
    # One frame. The hit ties with two false regions: a line from (0, 0) to (2, 1), area 1/4 to 1.
    regions = [(0, *HERE, 1), (0, *THERE, 1), (0, *ELSEWHERE, 1)]
    assert figures_of(masked([HERE]), regions).rbdc == 25


def test_a_hit_below_one_false_region_a_frame_counts_for_nothing():
    assert figures_of(masked([HERE]), [(0, *HERE, 1), (0, *THERE, 2)]).rbdc == 0


def test_one_region_finds_every_object_that_it_overlaps_by_a_tenth():
    # Each object is 20 of the region's 200 pixels.
    assert figures_of(masked([HERE, ELSEWHERE]), [(0, 0, 0, 20, 10, 1)]).rbdc == 100
    assert figures_of(masked([HERE, ELSEWHERE]), [(0, 0, 0, 20, 11, 1)]).rbdc == 0


@pytest.mark.parametrize(("length", "found"), [(10, 100), (11, 0)])
def test_a_track_is_found_by_a_tenth_of_its_regions(length, found):
    assert figures_of(masked(*[[HERE]] * length), [(0, *HERE, 1)]).tbdc == found


def test_a_region_holds_until_the_next_analysed_frame():
    # One reading for four frames: right in the last and false in three, all at one threshold.
    # The curve runs from (0, 0) to (3/4, 1), then flat: 3/8 + 1/4.
    assert figures_of(masked([], [], [], [HERE]), [(0, *HERE, 1)], every=4).rbdc == 62.5


def test_mask_regions_are_linked_into_tracks_by_overlap():
    truth = masked([HERE, THERE], [(2, 0, 5, 4), THERE], [(4, 0, 5, 4)], [], [(4, 0, 5, 4)])
    linker = TrackLinker(2 * SIDE, 2 * SIDE)
    for frame, mask in enumerate(truth.masks()):
        linker.push(frame, mask)
    tracks = linker.tracks()
    assert tracks["track"].tolist() == [0, 1, 0, 1, 0, 2]
    assert tracks[1].tolist() == (1, 0, 20, 20, 10, 8)


def test_only_boxes_in_abnormal_frames_are_judged():
    boxes = (Box(0, *THERE, 2), Box(1, *HERE, 2), Box(1, *THERE, 2), Box(2, *HERE, 2))
    figures = figures_of(masked([], [HERE], [HERE]), events=(event(0, 2, boxes=boxes),))
    assert figures.judged_boxes == 3
    assert figures.boxes_on_objects_percent == pytest.approx(100 * 2 / 3)


def test_clips_without_masks_take_no_part():
    with_masks = LabelledClip(scanned([0], regions=[(0, *HERE, 1)]), masked([HERE]))
    without = LabelledClip(scanned([0], regions=[(0, *HERE, 9)]), Truth(flags("#")))
    figures = place_figures([with_masks, without])
    assert (figures.located_clips, figures.rbdc) == (1, 100)
    assert figures.pixel_auc is None
    assert "every frame" in figures.undefined["pixel_auc"]


def test_a_scan_without_regions_has_no_figures_rather_than_chance():
    figures = figures_of(masked([], [HERE]))
    assert (figures.pixel_auc, figures.rbdc, figures.tbdc) == (None, None, None)
    assert figures.undefined["rbdc"] == "the scan has no scored regions"


@pytest.mark.parametrize("count", [1, 3])
def test_too_few_or_too_many_masks_are_an_error_naming_both_counts(count):
    truth = Truth(flags(".#"), masks=masked(*[[HERE]] * count).masks)
    with pytest.raises(TableError, match=f"2 labelled frames but {count} masks"):
        figures_of(truth)
