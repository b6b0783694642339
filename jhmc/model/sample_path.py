"""Whole paths: as they are simulated, as they truly are, and as an estimator sees them."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from jhmc.model.statistics import Array


class SamplePath(NamedTuple):
    """One path as `sample_paths` gives it. Each array has an entry for each row.

    Attributes:
        t: The time, from 0.
        Y: The variance.
        log_S: The log price, with the method's noise if it has any.
        L: The Lévy process that drives the price's jumps.
        jump: The sum of the log price's jumps since the row before.
        Y_jump: Likewise for the variance's jumps, or None where the model has none.
    """

    t: Array
    Y: Array
    log_S: Array
    L: Array
    jump: Array
    Y_jump: Array | None = None


# How every CSV file of `jhmc paths` begins, and so how `jhmc estimate` knows one.
PATH_COLUMNS = ["path", "t", "Y", "log_S", "L", "jump"]


class Observed(NamedTuple):
    """What an estimator sees of one path. By default its rows are at the times 0, dt, ..., T.

    Attributes:
        log_price: The log price in each row, with any noise.
        variance: The variance in each row, or None where it is hidden, as with `price_only`.
        dt: The time between rows, in years. For irregular rows it is their nominal spacing.
        times: The time of each row, where an observer makes them irregular. Otherwise None.
    """

    log_price: Array
    variance: Array | None
    dt: float
    times: Array | None = None


class TruePath:
    """The truth about one path up to the horizon, at the method's rows 0, dt, ..., T.

    An observer gets it as its first argument. An estimator, or a function among its `truths`,
    gets it by naming a parameter `path`. Its arrays are the receiver's own, and may be changed.

    Attributes:
        dt: The time between rows, in years.
        T: The horizon.
        integrated_variance: The integral of the variance over [0, T], summed over the scheme's own
            steps, which may be finer than the rows.
        jump_count: The number of jumps in [0, T]. Under a law with a `cutoff`, it counts those
            above the cutoff.
    """

    def __init__(
        self,
        dt: float,
        T: float,
        integrated_variance: float,
        jump_count: int,
        read: Callable[[str], Array],
    ) -> None:
        self.dt, self.T = dt, T
        self.integrated_variance, self.jump_count = integrated_variance, jump_count
        self._read = read  # gives a copy of a series, so that one that nobody reads costs nothing

    @cached_property
    def log_price(self) -> Array:
        """The log price in each row, with no noise."""
        return self._read("log_S")

    @cached_property
    def variance(self) -> Array:
        """The variance in each row."""
        return self._read("Y")

    @cached_property
    def jumps(self) -> Array:
        """The sum of the log price's jumps in each step, aligned with `np.diff(log_price)`."""
        return self._read("jumps")

    @cached_property
    def variance_jumps(self) -> Array:
        """The sum of the variance's jumps in each step, aligned with `jumps`."""
        return self._read("variance_jumps")

    def __repr__(self) -> str:
        return (
            f"TruePath(T={self.T:g}, dt={self.dt:g}, "
            f"integrated_variance={self.integrated_variance:g}, jump_count={self.jump_count})"
        )
