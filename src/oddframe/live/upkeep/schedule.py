"""How long a model stays before the next refit."""

from oddframe.footage.clock import DAY_S

SOONEST_S = 3600.0
PROVISIONAL_S = 2 * DAY_S


def wait_s(period_s: float, age_s: float, provisional: bool) -> float:
    """`age_s` is for how long the camera has shown this view."""
    # A young camera's age doubles between refits, and the first that can know every hour of the
    # day is not put off by one that just cannot.
    young_s = DAY_S - age_s if DAY_S / 3 < age_s < DAY_S else age_s
    return min(period_s, max(young_s, SOONEST_S), PROVISIONAL_S if provisional else period_s)
