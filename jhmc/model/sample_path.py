"""Whole paths: as they are simulated, and as an estimator sees them."""

from typing import NamedTuple

from jhmc.model.statistics import Array


class SamplePath(NamedTuple):
    """What `jhmc paths` writes, and `jhmc estimate` recognises."""

    t: Array
    Y: Array
    log_S: Array
    L: Array
    jump: Array  # the sum of the log jumps since the row before


PATH_COLUMNS = ["path", *SamplePath._fields]


class Observed(NamedTuple):
    """One path at the times 0, dt, 2·dt, ..., T."""

    log_price: Array
    variance: Array | None  # None with `observe: price_only`
    dt: float
