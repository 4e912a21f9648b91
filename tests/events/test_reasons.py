import pytest

from oddframe.events.following import DOWN, TAKEN
from oddframe.events.reasons import Facts, worded
from oddframe.model.preset import built_in_presets, read_preset

FAST = "faster than usual here"


@pytest.mark.parametrize(
    ("cause", "facts", "reason"),
    [
        (FAST, Facts("bicycle", True, 0, 3.2, True), "a bicycle, 3 times faster than people here"),
        (FAST, Facts("person", True, 0, 2.0, True), "a person, twice as fast as usual here"),
        (FAST, Facts("animal", True, 0, 1.5), "an animal, faster than usual here"),
        (FAST, Facts("other", True, 0, 3.0), FAST),
        (DOWN.reason, Facts("person", True, 40.2), "a person has been lying here for 40 s"),
        (DOWN.reason, Facts("person", False, 400), "a person was lying here for 6 min"),
        (DOWN.reason, Facts("animal", True, 40), DOWN.reason),
        (TAKEN.reason, Facts("bag", False), "a bag was taken away"),
        (TAKEN.reason, Facts("person", False), TAKEN.reason),
        ("something left behind or moved", Facts("bag", True), "a bag was left"),
        ("a crowd scattering", Facts("person", True), "a crowd scattering"),
    ],
)
def test_a_reason_says_what_happened(cause, facts, reason):
    assert worded(cause, facts) == reason


def test_every_reason_of_the_presets_takes_a_name():
    channels = [channel for name in built_in_presets() for channel in read_preset(name).channels]
    reasons = {worded(channel.reason, Facts("vehicle", True)) for channel in channels}
    assert {reason for reason in reasons if not reason.startswith("a vehicle")} == set()
