"""From rows with a variance to the `Transitions` that the model reads."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from jhmc.estimators.likelihood.calendar import days as calendar
from jhmc.estimators.likelihood.calendar.steps import (
    NOISE_SHOWN,
    Steps,
    time_of_day,
    variance_ratio,
)
from jhmc.estimators.likelihood.records import Index, Observations
from jhmc.model.statistics import Array

FEWEST_TRANSITIONS = 250  # to which intraday rows are merged
MOST_STEPS = 50_000  # of undated intraday rows without noise: more cost time, and tell little


@dataclass(frozen=True)
class Transitions:
    """Steps with the variance known at both ends. They need not follow one another."""

    y: Array
    y_next: Array
    returns: Array
    lengths: Array  # the different lengths of a step, in years
    which: Index  # of them each step has
    return_noise: float = 0.0  # a variance

    @property
    def h(self) -> Any:
        return self.lengths[self.which] if len(self.lengths) > 1 else float(self.lengths[0])

    @property
    def mean_h(self) -> float:
        return float(np.mean(self.h))


class Merged(NamedTuple):
    data: Transitions
    first: Index  # of each transition, among the ordinary steps
    start: Index  # its rows
    end: Index


def merge(obs: Observations, variance: Array, steps: Steps) -> Merged:
    """Intraday steps into unbroken runs of up to a day, which microstructure hardly touches."""
    days = calendar.days(obs, steps, FEWEST_TRANSITIONS)
    ratio, ratio_se = variance_ratio(steps.returns, 2)
    noisy = days.length > 1 and ratio - 1 > NOISE_SHOWN * ratio_se
    if steps.clock is None and not noisy:
        days = calendar.even_periods(steps, min(days.length, -(-steps.n // MOST_STEPS)))
    first = np.flatnonzero(days.opens | (np.diff(steps.numbers, prepend=-2) > 1))
    count = np.diff(first, append=steps.n)
    length = 1.0 * count
    if steps.clock is not None:
        length = np.add.reduceat(time_of_day(steps.returns, steps.clock), first)
        # Few different lengths save time. Rounding to 0.5% is far within the pattern's error.
        length = days.length * np.exp(np.round(200 * np.log(length / days.length)) / 200)
    lengths, which = np.unique(length * obs.dt, return_inverse=True)
    start = steps.numbers[first]
    end = start + count
    noise = steps.returns.var() * (1 - 1 / ratio) * 2 if noisy else 0.0
    returns = obs.log_price[end] - obs.log_price[start]
    data = Transitions(variance[start], variance[end], returns, lengths, which, noise)
    return Merged(data, first, start, end)
