"""Sorting intraday steps into days, or into shorter periods if the days are too few."""

from typing import NamedTuple

import numpy as np

from jhmc.estimators.likelihood.calendar.steps import Steps
from jhmc.estimators.likelihood.records import TRADING_DAYS, Index, Mask, Observations
from jhmc.model.statistics import Array

LONG_WEEKEND = 5  # days between two sessions, beyond which some are missing


class Calendar(NamedTuple):
    period: Index  # of each ordinary step, counted from 0
    position: Index  # of each within its period
    length: int  # of a full period, in steps
    nights: Array | None = None  # the return from the end of the period before, if they are days
    missing: Index | None = None  # how many periods the rows lack before each

    @property
    def opens(self) -> Mask:
        return np.diff(self.period, prepend=-1) > 0


def steps_a_day(obs: Observations, steps: Steps) -> int:
    if steps.clock is None:
        return max(1, round(1 / (TRADING_DAYS * obs.dt)))
    # A full day has the times that most days have, whatever the short days and the lunch breaks.
    counts = np.bincount(steps.clock)
    return int(np.count_nonzero(counts > counts.max() / 2))


def even_periods(steps: Steps, length: int) -> Calendar:
    """Of `length` ordinary steps each."""
    period, position = np.divmod(np.arange(steps.n), length)
    return Calendar(period, position, length)


def days(obs: Observations, steps: Steps, fewest: int) -> Calendar:
    """Days, or `fewest` shorter periods if the rows do not span so many days."""
    length = steps_a_day(obs, steps)
    if steps.n < fewest * length:
        return even_periods(steps, max(1, steps.n // fewest))
    if steps.clock is None:
        return even_periods(steps, length)
    opens, missing = np.append(True, np.diff(steps.clock) <= 0), None
    if obs.dates is not None:
        dates = obs.dates[steps.numbers].astype("M8[D]").view(np.int64)
        opens = np.diff(dates, prepend=dates[0] - 1) != 0
        apart = np.diff(dates[opens], prepend=dates[0])
        periods = np.round(apart / (365.25 * length * obs.dt)).astype(np.intp)
        missing = np.where(apart > LONG_WEEKEND, np.maximum(periods - 1, 0), 0)
    first = np.flatnonzero(opens)[1:]
    close, open_ = steps.numbers[first - 1] + 1, steps.numbers[first]
    nights = obs.log_price[open_] - obs.log_price[close]
    period = np.cumsum(opens) - 1
    if np.count_nonzero(nights) <= len(nights) / 4:  # a bar missing at midnight is no night
        return Calendar(period, steps.clock, length, None, missing)
    if obs.skipped is not None:
        skips = np.append(0, np.cumsum(obs.skipped))
        nights[skips[open_] > skips[close]] = np.nan
    return Calendar(period, steps.clock, length, np.append(np.nan, nights), missing)


def largest_steps(returns: Array, first: Index, chosen: Index) -> Index:
    """In each `chosen` run of steps, the one that moved most. Runs start at `first`."""
    edges = np.append(first, len(returns))
    largest = [edges[k] + np.abs(returns[edges[k] : edges[k + 1]]).argmax() for k in chosen]
    return np.array(largest, dtype=np.intp)
