"""Statistics of a sample with their Monte Carlo standard errors. None assumes a normal law."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jhmc.model.statistics import Array
from jhmc.theory.intervals import Z95

_PIECE = 16_000


class Measured(NamedTuple):
    value: float
    mcse: float
    # Each path's pull on the value (its influence function), up to a positive factor and a shift.
    # Two values from the same paths are as correlated as their pulls. None: it has no error.
    pull: Callable[[], NDArray[Any]] | None = None

    def scaled(self, factor: float) -> "Measured":
        pull = self.pull
        if pull and factor < 0:
            return Measured(factor * self.value, -factor * self.mcse, lambda: -1.0 * pull())
        return Measured(factor * self.value, abs(factor) * self.mcse, pull)

    def pulled(self) -> "Measured":
        """With its pulls computed, so that what they are computed from can be let go."""
        pulls = self.pull() if self.pull else None
        return self if pulls is None else self._replace(pull=lambda: pulls)

    def shifted(self, by: float) -> "Measured":
        return self._replace(value=self.value + by)


NOTHING = Measured(math.nan, math.nan)


def mean(x: NDArray[Any]) -> Measured:
    value = float(x.mean())
    mcse = math.sqrt(_squares(x, value) / (x.size - 1) / x.size) if x.size > 1 else math.nan
    return Measured(value, mcse, lambda: x)


def _squares(x: NDArray[Any], centre: float) -> float:
    # In pieces, since a copy of millions of values takes longer than the arithmetic.
    return sum(np.square(x[i : i + _PIECE] - centre).sum() for i in range(0, x.size, _PIECE))


def share(x: NDArray[Any]) -> Measured:
    """Its MCSE is binomial. Near 0 and 1, where that vanishes, it is as if 2 of n + 4 differed."""
    value = int(np.count_nonzero(x)) / x.size
    p = max(min(value, 1 - value), 2 / (x.size + 4))
    return Measured(value, math.sqrt(p * (1 - p) / x.size), lambda: x)


def quantile(x: Array, p: float, ordered: Array | None = None) -> Measured:
    """Its MCSE comes from the distribution-free 95% interval. x may hold infinities."""
    reach = Z95 * math.sqrt(p * (1 - p) / x.size)
    at = max(p - reach, 0), p, min(p + reach, 1)
    ranks = [level * (x.size - 1) for level in at]
    if ordered is None:
        ordered = _ordered_between(x, math.floor(ranks[0]), math.ceil(ranks[-1]))
    low, value, high = (_between(ordered, rank) for rank in ranks)
    mcse = (high - low) / (at[2] - at[0]) * reach / Z95
    return Measured(value, mcse if x.size > 1 else math.nan, lambda: x > value)


def _ordered_between(x: Array, first: int, last: int) -> Array:
    """A copy that is in order from one rank to another, in half the time of a sort."""
    x = np.partition(x, first)
    x[first:].partition(last - first)
    x[first : last + 1].sort()
    return x


def _between(ordered: Array, rank: float) -> float:
    below, above = float(ordered[math.floor(rank)]), float(ordered[math.ceil(rank)])
    weight = float(rank % 1)  # unlike numpy's, Python's floats subtract infinities in silence
    return below if below == above else (1 - weight) * below + weight * above


def root(square: Measured) -> Measured:
    if square.value < 0:  # as a controlled mean of squares can be
        return NOTHING
    value = math.sqrt(square.value)
    return Measured(value, square.mcse / (2 * value) if value else square.mcse, square.pull)


def covariance(x: Array, y: Array) -> Measured:
    products = x - x.mean()
    products *= y - y.mean()
    products *= x.size / (x.size - 1)
    return mean(products)


def difference(a: Measured, b: Measured) -> Measured:
    """a − b, for two values over the same paths in the same order."""
    unpaired = Measured(a.value - b.value, math.hypot(a.mcse, b.mcse))
    if not (a.pull and b.pull and a.mcse > 0 and b.mcse > 0):
        return unpaired
    x, y = a.pull(), b.pull()
    if x.size != y.size:  # pulls by path number, from null samples of different sizes
        x, y = (np.pad(pull, (0, max(x.size, y.size) - pull.size)) for pull in (x, y))
    x_mean, y_mean = float(x.mean()), float(y.mean())
    x_norm, y_norm = math.sqrt(_squares(x, x_mean)), math.sqrt(_squares(y, y_mean))
    if not (x_norm > 0 and y_norm > 0):
        return unpaired
    # Subtracting path by path keeps the digits where the two nearly agree.
    gaps = (
        (x[some] - x_mean) * (a.mcse / x_norm) - (y[some] - y_mean) * (b.mcse / y_norm)
        for some in (slice(i, i + _PIECE) for i in range(0, x.size, _PIECE))
    )
    return Measured(a.value - b.value, math.sqrt(sum(gap @ gap for gap in gaps)))
