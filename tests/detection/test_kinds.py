"""Each kind of event, on the rendered walkway with the default preset."""

import pytest

from oddframe.demo.scene import Incident, render


def overlap(box, true):
    width = min(box.x + box.width, true[0] + true[2]) - max(box.x, true[0])
    height = min(box.y + box.height, true[1] + true[3]) - max(box.y, true[1])
    return width > 0 and height > 0


def test_ordinary_passers_by_are_no_event(walkway_model, film):
    scan = walkway_model.scan(film(render(25, seed=5)))
    assert (scan.events, scan.notices) == ([], [])


@pytest.mark.parametrize(
    ("incident", "reason", "within_s"),
    [
        (Incident("runner", 6, 4), "faster than usual here", 1),
        (Incident("wrong way", 6, 8), "moving the wrong way", 3),
        (Incident("on the lawn", 6, 8), "movement where there is usually none", 2),
        (Incident("cart", 6, 15), "an unfamiliar object", 4),
        (Incident("bag", 10, 16), "something left behind or moved", 12),
        (Incident("loiterer", 10, 16), "someone staying too long", 12),
        (Incident("scatter", 12, 3), "a crowd scattering", 1),
    ],
    ids=lambda value: getattr(value, "kind", ""),
)
def test_each_kind_is_one_event_with_its_own_reason(
    walkway_model, film, incident, reason, within_s
):
    start, end = incident.span
    # The cart scores about 1, where a processor's rounding decides whether it is an event.
    sensitivity = 1.3 if incident.kind == "cart" else 1
    footage = film(render(end + 2, seed=1, incidents=[incident]))
    events = walkway_model.scan(footage, sensitivity=sensitivity).events
    assert [event.reason for event in events] == [reason]
    # A crowd has to gather before it can scatter.
    assert start - (3 if incident.kind == "scatter" else 1) <= events[0].start <= start + within_s
    judged = [(box, true) for box in events[0].boxes if (true := incident.box(box.frame / 10))]
    assert sum(overlap(*pair) for pair in judged) > 0.8 * len(judged) > 0
