"""What both estimators need to know about single steps."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from jhmc.estimators.likelihood.records import Observations
from jhmc.model.statistics import Array

Mask = NDArray[np.bool_]
Index = NDArray[np.intp]

PATTERN_SAMPLE = 100  # steps behind each point of the time-of-day pattern, for an error of 8%


class Steps:
    """The ordinary steps of a series. Nights and gaps are not among them."""

    def __init__(self, obs: Observations) -> None:
        self.total = len(obs.log_price) - 1
        ordinary = obs.ordinary
        self.gaps = 0 if ordinary is None else self.total - int(np.count_nonzero(ordinary))
        self.n = self.total - self.gaps
        self._chosen = slice(None) if ordinary is None or not self.gaps else ordinary
        self.returns = self.of(np.diff(obs.log_price))
        self.clock = None if obs.clock is None else obs.clock[self._chosen]

    def of(self, values: Array) -> Array:
        """The ordinary ones among values for all the steps."""
        return values[self._chosen]

    def numbers(self, among: Index | None = None) -> Index:
        """Where ordinary steps stand among all the steps."""
        places = np.arange(self.n) if among is None else among
        return places if isinstance(self._chosen, slice) else np.flatnonzero(self._chosen)[places]

    def spread(self, values: Array, unused: Mask | None = None) -> Array:
        """Values for the ordinary steps laid over all the steps, with NaN elsewhere."""
        result = np.full(self.total, np.nan)
        result[self._chosen] = values
        if unused is not None:
            result[self.numbers(np.flatnonzero(unused))] = np.nan
        return result


def threshold(n: int, false_alarms: float, least: float) -> float:
    """The size that `false_alarms` of n standard normals are expected to pass, or `least`."""
    return max(least, -NormalDist().inv_cdf(min(false_alarms / n, 1) / 2))


def typical_size(values: Array) -> float:
    """The sd of centred normal values, from their median size, which jumps hardly move.

    Zeros are left out: a price that seldom ticks would otherwise make every tick a jump.
    """
    sizes = np.abs(values[:: max(1, len(values) // 2000)])
    if not sizes.any():
        sizes = np.abs(values)
    sizes = sizes[sizes > 0]
    middle = len(sizes) // 2
    return float(np.partition(sizes, middle)[middle]) / 0.6745 if len(sizes) else 0.0


def time_of_day(values: Array, clock: Index) -> Array:
    """For each step, the variance usual at its time of day, as a multiple of the average."""
    counts = np.bincount(clock)
    # With few days, neighbouring times share a point.
    width = -(-PATTERN_SAMPLE // int(counts.max()))
    slot = clock // width if width > 1 else clock
    counts = np.bincount(slot)
    sizes = np.abs(values)
    overall = sizes.mean()
    if not overall > 0:
        return np.ones(len(values))
    usual = np.full(len(counts), 4 * overall)
    # The cap keeps jumps out. Two average steps join each time, to steady the rare ones.
    for _ in range(2):
        capped = np.minimum(sizes, (6 * usual)[slot])
        usual = (np.bincount(slot, capped) + 2 * overall) / (counts + 2)
    return (usual**2 / np.average(usual**2, weights=counts))[slot]


def mean_return(returns: Array, h: float) -> tuple[float, float]:
    """The rate m in E[S_t] = S_0·exp(mt), and its standard error. It counts every jump."""
    simple = np.expm1(returns)
    mean = simple.mean()
    simple -= mean
    return np.log1p(mean) / h, np.sqrt(simple @ simple) / (len(simple) * (1 + mean) * h)
