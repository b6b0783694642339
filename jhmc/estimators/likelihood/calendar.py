"""Sorting intraday steps into days, or into shorter periods if the days are too few."""

from typing import NamedTuple

import numpy as np

from jhmc.estimators.likelihood.records import TRADING_DAYS, Index, Mask, Observations
from jhmc.estimators.likelihood.steps import Steps
from jhmc.model.statistics import Array


class Calendar(NamedTuple):
    period: Index  # of each ordinary step, counted from 0
    position: Index  # of each within its period
    length: int  # of a full period, in steps
    nights: Array | None = None  # the return from the end of the period before, if they are days

    @property
    def opens(self) -> Mask:
        return np.diff(self.period, prepend=-1) > 0


def steps_a_day(obs: Observations, steps: Steps) -> int:
    if steps.clock is None:
        return max(1, round(1 / (TRADING_DAYS * obs.dt)))
    # A full day has the times that most days have, whatever the short days and the lunch breaks.
    seen = np.bincount(steps.clock)
    return int(np.count_nonzero(seen > seen.max() / 2))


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
    opens = np.append(True, np.diff(steps.clock) <= 0)
    first = np.flatnonzero(opens)[1:]
    nights = obs.log_price[steps.numbers[first]] - obs.log_price[steps.numbers[first - 1] + 1]
    closes = np.count_nonzero(nights) > len(nights) / 4  # a bar missing at midnight is no night
    return Calendar(
        np.cumsum(opens) - 1, steps.clock, length, np.append(np.nan, nights) if closes else None
    )


def largest_steps(returns: Array, first: Index, chosen: Index) -> Index:
    """In each `chosen` run of steps, the one that moved most. Runs start at `first`."""
    edges = np.append(first, len(returns))
    largest = [edges[k] + np.abs(returns[edges[k] : edges[k + 1]]).argmax() for k in chosen]
    return np.array(largest, dtype=np.intp)
