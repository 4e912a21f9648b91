import itertools
import threading

import pytest

from oddframe.footage.prefetch import prefetched


def test_items_come_in_order_from_another_thread():
    items = list(prefetched(((n, threading.get_ident()) for n in range(100)), depth=3))
    assert [n for n, _ in items] == list(range(100))
    assert threading.get_ident() not in {thread for _, thread in items}


def test_an_error_arrives_after_the_items_before_it():
    items = prefetched((1 / n for n in (1, 0)), depth=3)
    assert next(items) == 1
    with pytest.raises(ZeroDivisionError):
        next(items)


@pytest.mark.parametrize("depth", [1, 4])
def test_stopping_early_closes_a_source_that_was_never_far_ahead(depth):
    made = []

    def endless():
        try:
            for n in itertools.count():
                made.append(n)
                yield n
        finally:
            made.append("closed")

    items = prefetched(endless(), depth)
    assert next(items) == 0
    items.close()
    assert made[-1] == "closed"
    assert len(made[1:-1]) <= depth
