"""How long a model stays before the next refit."""

from oddframe.footage.clock import DAY_S

# On the first day, every few hours bring a light or a habit that is new.
FIRST_DAY_WAITS_S = 3600.0, 3 * 3600.0
PROVISIONAL_S = 2 * DAY_S


def wait_s(period_s: float, age_s: float, provisional: bool) -> float:
    """`age_s` is for how long the camera has shown this view. It doubles between refits."""
    least_s, most_s = FIRST_DAY_WAITS_S
    if age_s >= DAY_S:
        young_s = age_s
    elif age_s + most_s + least_s > DAY_S:
        young_s = DAY_S - age_s  # for the first model that knows every hour
    else:
        young_s = min(max(age_s, least_s), most_s)
    return min(period_s, young_s, PROVISIONAL_S if provisional else period_s)
