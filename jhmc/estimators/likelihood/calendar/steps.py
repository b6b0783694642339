"""Single steps: which are ordinary, and how large their moves usually are."""

import numpy as np

from jhmc.estimators.likelihood.records import Index, Mask, Observations
from jhmc.model.statistics import Array

NOISE_SHOWN = 3.0  # standard errors of the returns' autocorrelation that show microstructure
PATTERN_SAMPLE = 100  # steps behind each point of the time-of-day pattern, for an error of 8%


class Steps:
    """The ordinary steps of a series. Nights, gaps and skipped steps are not among them."""

    def __init__(self, obs: Observations) -> None:
        self.total = len(obs.log_price) - 1
        ordinary = obs.ordinary
        if obs.skipped is not None:
            ordinary = ~obs.skipped if ordinary is None else ordinary & ~obs.skipped
        self.gaps = 0 if ordinary is None else self.total - int(np.count_nonzero(ordinary))
        self.n = self.total - self.gaps
        self._chosen = slice(None) if ordinary is None or not self.gaps else ordinary
        self.numbers = np.arange(self.total)[self._chosen]  # among all the steps
        self.returns = self.of(np.diff(obs.log_price))
        self.clock = None if obs.clock is None else obs.clock[self._chosen]

    def of(self, values: Array) -> Array:
        """The ordinary ones among values for all the steps."""
        return values[self._chosen]

    def spread(self, values: Array, among: Index | Mask | slice = slice(None)) -> Array:
        """Values for those ordinary steps, laid over all the steps with NaN elsewhere."""
        result = np.full(self.total, np.nan)
        result[self.numbers[among]] = values
        return result


def _around(values: Array, reach: int) -> Array:
    """The sum of each value and the `reach` on each side of it."""
    total = np.zeros(len(values) + 2 * reach + 1)
    np.cumsum(values, out=total[reach + 1 : -reach])
    total[-reach:] = total[-reach - 1]
    return total[2 * reach + 1 :] - total[: len(values)]


def neighbours_variance(returns: Array, weights: Array, reach: int) -> Array:
    """The weighted mean square of the `reach` returns on each side, without the return itself."""
    squares = weights * returns * returns
    # One average return steadies a window in which the price stands still.
    total = _around(squares, reach) - squares + squares.sum() / weights.sum()
    return total / (_around(weights, reach) - weights + 1)


def rough_variance(returns: Array, reach: int) -> Array:
    """Each return's variance, from its neighbours but for the largest. Only a first guess."""
    variance = neighbours_variance(returns, np.ones(len(returns)), 5 * reach)
    for _ in range(2):
        variance = neighbours_variance(returns, 1.0 * (returns * returns <= 12 * variance), reach)
    return np.maximum(variance, 1e-4 * typical_size(returns) ** 2)


def past_mean(values: Array, decay: float) -> Array:
    """An exponentially weighted mean of the values before each one, leaving out NaN.

    Until there are any, it is the first value.
    """
    known = ~np.isnan(values)
    weights, count = decay ** np.arange(round(8 / (1 - decay))), np.count_nonzero(known)
    means = np.convolve(values[known], weights) / np.convolve(np.ones(count), weights)
    return np.asarray(means[np.maximum(np.cumsum(known) - known - 1, 0)])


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


def variance_ratio(r: Array, spacing: int = 5) -> tuple[float, float]:
    """Realised variance over its value at a wider spacing, and its standard error if that is 1."""
    r = r - r.mean()
    squares, total = r * r, r @ r
    lags = range(1, spacing)
    excess = sum(2 * (1 - lag / spacing) * (r[lag:] @ r[:-lag]) for lag in lags)
    noise = sum(4 * (1 - lag / spacing) ** 2 * (squares[lag:] @ squares[:-lag]) for lag in lags)
    return total / (total + excess), np.sqrt(noise) / total
