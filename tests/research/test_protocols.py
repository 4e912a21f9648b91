import json

import numpy as np
import pytest
from judged import event, flags, scanned

from oddframe.errors import UsageError
from oddframe.learning import svm
from oddframe.metrics.truth import LabelledClip, Truth
from oddframe.research import protocols

NAMES = [name for names in protocols.STREAMS.values() for name in names]


@pytest.fixture(autouse=True)
def one_kernel(monkeypatch):
    """Choosing among kernels is slow, and has tests of its own."""
    monkeypatch.setattr(svm, "CANDIDATES", [svm.Candidate("gaussian", 0.25, 10)])


def clip_with(values, truth, every=1):
    values = {name: np.array(column, float) for name, column in values.items()}
    scores = np.zeros(len(truth) // every)
    return LabelledClip(scanned(scores, values=values, every=every), Truth(truth))


def nine(seed, *, every=1, rows=30):
    """The second half is abnormal, and only the fourth stream shows it."""
    psnr = np.random.default_rng(seed).normal(30, 1, (9, rows))
    psnr[8, rows // 2 :] -= 10
    psnr[:, 0] = psnr[3, -1] = np.nan
    truth = np.arange(rows * every) >= rows // 2 * every
    return clip_with(dict(zip(NAMES, psnr, strict=True)), truth, every)


def test_live_pools_clips_without_rescaling_them():
    clips = [
        LabelledClip(scanned([1, 2]), Truth(flags(".#")), (event(1, 1),)),
        LabelledClip(scanned([10, 20]), Truth(flags(".#"))),
    ]
    row = protocols.live(clips)
    assert (row["protocol"], row["auc"], row["found_events"]) == ("live", 75, 1)


def test_stemgan_drops_four_frames_rescales_each_clip_and_adds_the_discriminator():
    # P is 1, 0.1, 0 and then 1, 0. S = P + 0.3 D is 1, 0.1, 0.3 and then 1, 0. So the abnormal
    # 0.3 looks more normal than the normal 0.1: 5 of 6 pairs, and a gap of 0.7 - 0.15.
    first = {"psnr": [99] * 4 + [30, 21, 20], "discriminator": [0] * 6 + [1]}
    second = {"psnr": [np.nan] * 4 + [50, 40], "discriminator": [0] * 6}
    clips = [clip_with(first, flags("####..#")), clip_with(second, flags(".....#"))]
    row = protocols.stemgan_paper(clips)
    assert (row["auc"], row["score_gap"]) == pytest.approx((500 / 6, 0.55))
    assert (row["frames"], row["frames_left_out"], row["auc_without_discriminator"]) == (5, 8, 100)


def test_stemgan_copes_with_flat_and_tiny_clips_and_no_discriminator():
    clips = [clip_with({"psnr": [30] * 6}, flags(".....#")), clip_with({"psnr": [30]}, flags("#"))]
    assert protocols.stemgan_paper(clips, weight=0)["auc"] == 50
    with pytest.raises(UsageError, match="has no discriminator"):
        protocols.stemgan_paper(clips)


def test_descriptors_are_analysed_rows_with_every_value_and_never_held_copies():
    table = protocols.descriptors([nine(0, every=3), nine(1, every=3)])
    assert (table.features.shape, table.left_out, table.flags.sum()) == ((56, 9), 4, 28)
    assert len(np.unique(table.features, axis=0)) == 56


def test_mse_is_the_error_behind_the_psnr():
    clip = clip_with({"psnr.cgan4.grey": [10, 30]}, flags(".#"))
    assert protocols.descriptors([clip], [4], "mse").features.ravel() == pytest.approx([0.1, 0.001])


def test_the_paper_protocol_reports_five_seeds_on_the_rows_held_out():
    row = protocols.multichannel_paper([nine(0), nine(1)], share=0.5, streams=[4])
    assert json.loads(json.dumps(row, allow_nan=False)) == row
    assert (row["auc"], row["split_spread"], row["kernels"]) == (100, 0, ["gaussian"] * 5)
    assert (row["frames"], row["frames_left_out"], row["uses_labels"]) == (29, 2, True)


def test_streams_that_show_nothing_stay_near_chance_despite_held_scores():
    row = protocols.multichannel_paper([nine(0, every=5, rows=200)], streams=[1, 3])
    assert 35 < row["auc"] < 65
    assert row["split_spread"] > 0


def test_by_clip_finds_what_carries_over_to_other_clips():
    row = protocols.multichannel_by_clip([nine(seed) for seed in range(5)], streams=[4])
    assert json.loads(json.dumps(row, allow_nan=False)) == row
    assert (row["protocol"], row["frames"], len(row["kernels"])) == ("by-clip", 145, 5)
    assert row["auc"] > 99


def test_recognising_clips_wins_the_paper_protocol_but_not_by_clip():
    # Each clip has a level of its own, and neighbouring levels have opposite labels.
    clips = [clip_with({NAMES[8]: [n] * 20}, np.full(20, n % 2 == 1)) for n in range(6)]
    assert protocols.multichannel_paper(clips, streams=[4])["auc"] == 100
    assert protocols.multichannel_by_clip(clips, streams=[4])["auc"] <= 50


def test_too_few_clips_or_one_class_give_no_figure_and_say_why():
    row = protocols.multichannel_by_clip([nine(0)] * 4)
    assert (row["auc"], row["undefined"]["auc"]) == (None, "it needs 5 test clips and there are 4")
    normal = [clip_with({NAMES[8]: [1, 2, 3]}, flags("..."))] * 5
    for protocol in [protocols.multichannel_paper, protocols.multichannel_by_clip]:
        assert protocol(normal, streams=[4])["undefined"]["auc"] == "no frame is labelled abnormal"


@pytest.mark.parametrize("options", [{"share": 0.9}, {"streams": []}, {"streams": [5]}])
def test_parameters_outside_the_publication_are_refused(options):
    with pytest.raises(UsageError):
        protocols.multichannel_paper([nine(0)], **options)
