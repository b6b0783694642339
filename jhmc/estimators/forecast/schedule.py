"""How much of the model's time each future row takes.

Rows a day or more apart all take `dt`. Within a day, a row takes time in proportion to the variance
that is usual at its time of day. A night or a lunch break is one row, measured in the same way.
"""

from typing import NamedTuple

import numpy as np

from jhmc.estimators.likelihood.calendar.steps import time_of_day
from jhmc.estimators.likelihood.records import Observations
from jhmc.model.statistics import Array


class Schedule(NamedTuple):
    lengths: Array  # in years, of the next row and those after it; then they repeat
    day_over_session: float = 1.0  # the variance of a whole day over that of its trading hours

    def years(self, steps: int) -> float:
        days, rest = divmod(steps, len(self.lengths))
        return float(days * self.lengths.sum() + self.lengths[:rest].sum())


def schedule(obs: Observations, noise_share: float) -> Schedule:
    """`noise_share` is the part of the rows' squared returns that is microstructure noise."""
    if obs.clock is None or obs.ordinary is None:
        return Schedule(np.array([obs.dt]))
    returns = np.diff(obs.log_price)
    used = np.ones(len(returns), bool) if obs.skipped is None else ~obs.skipped
    bars = np.flatnonzero(obs.ordinary & used)
    count = np.bincount(obs.clock[bars])
    pattern = np.bincount(obs.clock[bars], time_of_day(returns[bars], obs.clock[bars]))
    times = np.flatnonzero(count > count.max() / 2)  # those that most days have
    bar_lengths = pattern[times] / count[times]

    # A break belongs to the time of day at which trading resumes.
    breaks = np.flatnonzero(~obs.ordinary[:-1] & used[:-1] & obs.ordinary[1:])
    resumes = obs.clock[breaks + 1]
    break_count = np.bincount(resumes, minlength=len(count))[times]
    break_squares = np.bincount(resumes, returns[breaks] ** 2, len(count))[times]
    regular = break_count > (count[times] - 1) / 2  # the first day has no night before it
    bar_variance = (1 - noise_share) * np.mean(returns[bars] ** 2)
    break_lengths = break_squares / np.maximum(break_count, 1) / bar_variance

    lengths = np.column_stack([break_lengths, bar_lengths]).ravel()
    is_row = np.column_stack([regular, np.ones(len(times), bool)]).ravel()
    passed = np.repeat(times <= obs.clock[bars[-1]], 2)
    lengths = np.roll(lengths[is_row], -np.count_nonzero(passed & is_row))
    # A night over which the price never moves takes next to no time.
    lengths = np.maximum(lengths, 1e-6)
    day_over_session = float(lengths.sum() / bar_lengths.sum())
    return Schedule(lengths * (len(times) * obs.dt / lengths.sum()), day_over_session)
