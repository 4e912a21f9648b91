import cv2
import numpy as np
import pytest

from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.dense_flow import DenseFlow, normalised
from oddframe.predictors.multichannel import STREAMS, MultiChannelSettings
from oddframe.research import protocols

GEOMETRY = Geometry(64, 48, 10)


def sliding(count, across=2, down=0):
    noise = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    picture = cv2.resize(noise, (64, 48), interpolation=cv2.INTER_CUBIC)
    return [np.roll(picture, (n * down, n * across), (0, 1)) for n in range(count)]


def guessing_the_middle(streams=(1, 2, 3, 4), seen=None):
    """A predictor whose networks always answer mid grey, or no motion."""
    settings = MultiChannelSettings(streams=streams)

    def network(stream):
        def run(source):
            if seen is not None:
                seen[stream.name] = source[0] * 0.5 + 0.5
            return [np.zeros((1, len(stream.targets), 48, 64), np.float32)]

        return run

    networks = {stream.name: network(stream) for stream in settings.chosen}
    return settings.start(GEOMETRY, {"flow_range": np.array([-4.0, 4.0])}, networks)


def pushed(predictor, pictures):
    return [predictor.push(Frame(picture, n, n / 10)) for n, picture in enumerate(pictures)]


def flat(*levels):
    return [np.full((48, 64, 3), level, np.uint8) for level in levels]


def test_each_direction_of_flow_fills_its_own_half_and_the_rest_is_clipped():
    flow = np.array([-9, -2, -1, 0, 2, 8, 20.0])
    assert normalised(flow, -2, 8).tolist() == [0, 0, 0.25, 0.5, 0.625, 1, 1]


@pytest.mark.parametrize("method", ["dense", "lucas-kanade"])
def test_flow_is_in_pixels_from_the_first_picture_to_the_second(method):
    before, after = (picture[..., 0].copy() for picture in sliding(2, across=2, down=-1))
    flow = DenseFlow(method).between(before, after)
    assert np.median(flow, axis=(0, 1)) == pytest.approx([2, -1], abs=0.2)
    assert not DenseFlow(method).between(before, before).any()


def test_the_nine_values_are_those_that_the_protocols_read():
    assert {n: tuple(stream.value_names) for n, stream in STREAMS.items()} == protocols.STREAMS


def test_the_psnrs_and_the_error_agree_with_a_case_worked_out_on_paper():
    *warming, evidence = pushed(guessing_the_middle(), flat(0, 102, 255))
    assert warming == [None, None]
    assert evidence.lag == 1
    # Frame t + 1 is 0.1 from mid grey, t + 2 is 0.5 from it, and nothing moves.
    assert evidence.values == pytest.approx(
        dict.fromkeys(evidence.values, 100)
        | dict.fromkeys([*STREAMS[3].value_names, "psnr.cgan2.grey"], 20)
        | {"psnr.cgan4.grey": 6.0206},
        abs=1e-3,
    )
    assert evidence.error == pytest.approx(np.full((48, 64), (4 * 0.01 + 0.25) / 9), rel=1e-4)


def test_each_stream_is_given_the_inputs_of_the_table():
    seen, (first, second) = {}, sliding(2)
    pushed(guessing_the_middle(seen=seen), [first, second, second])
    greys = np.array([cv2.cvtColor(p, cv2.COLOR_RGB2GRAY) / 255 for p in (first, second)])
    assert np.allclose([seen["cgan1"], seen["cgan4"]], greys, atol=1e-6)
    assert np.allclose(seen["cgan3"], first.transpose(2, 0, 1) / 255, atol=1e-6)
    assert np.allclose(seen["cgan2"][0], greys[0], atol=1e-6)
    assert np.median(seen["cgan2"][1:], axis=(1, 2)) == pytest.approx([0.75, 0.5], abs=0.03)


@pytest.mark.parametrize("streams", [(1,), (2,), (3,), (4,), (4, 1)])
def test_any_subset_gives_its_own_values_and_a_picture(streams):
    evidence = pushed(guessing_the_middle(streams), sliding(3))[-1]
    assert set(evidence.values) == {name for n in streams for name in protocols.STREAMS[n]}
    assert set(evidence.maps) == {f"cgan{n}" for n in streams}
    assert (evidence.expected.shape, evidence.expected.dtype) == ((48, 64, 3), np.uint8)
    assert (evidence.error.shape, evidence.error.dtype) == ((48, 64), np.float32)


def test_nothing_is_predicted_across_a_break():
    predictor, pictures = guessing_the_middle(), sliding(6)
    pushed(predictor, pictures[:3])
    after = [predictor.push(Frame(pictures[n], n, n / 10, after_break=n == 3)) for n in (3, 4, 5)]
    assert after[:2] == [None, None]
    assert after[2].values == pushed(guessing_the_middle(), pictures[3:])[-1].values
