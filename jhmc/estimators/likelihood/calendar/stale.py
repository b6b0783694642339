"""Stretches in which the price mostly stands still, as when a share is suspended or hardly traded.

No diffusion does that, and the likelihood of one would grow without bound as its variance shrank.
"""

import numpy as np

from jhmc.estimators.likelihood.records import Mask, Observations

STALE_EXCESS = 20  # more unchanged steps than changed ones make a stretch stale
# With over the first share of steps unchanged, the search may take the price's every move for a
# jump. It is stopped at the second, a step's share of jumps, and begins again without those steps.
OFTEN_UNCHANGED, MOST_JUMPS_IF_STALE = 0.03, 0.1


def stale_steps(obs: Observations) -> Mask:
    """Those in a stretch, and the step that ends each, since it catches up."""
    score = np.where(np.diff(obs.log_price) == 0, 1, -1)
    stale = np.zeros(len(score), dtype=bool)
    while True:
        totals = np.append(0, np.cumsum(score))
        excess = totals - np.minimum.accumulate(totals)
        end = int(excess.argmax())
        if excess[end] < STALE_EXCESS:
            return stale
        start = end - int(totals[end::-1].argmin())
        stale[start : end + 1], score[start:end] = True, -1


def repeated_steps(obs: Observations) -> Mask:
    """Those on which the price is unchanged, and the step after each, since it catches up."""
    unchanged = np.diff(obs.log_price) == 0
    return np.asarray(unchanged | np.append(False, unchanged[:-1]))


def row_name(obs: Observations, row: int) -> str:
    if obs.dates is None:
        return f"row {row + 1}"
    return str(np.datetime_as_string(obs.dates[row], "D"))
