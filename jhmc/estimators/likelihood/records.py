"""What the estimators for discrete data take and give."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jhmc.model.statistics import Array

TRADING_DAYS = 252  # in a year, the unit of time


@dataclass(frozen=True)
class Observations:
    """n rows, oldest first, and the n − 1 steps between them."""

    log_price: Array
    variance: Array | None  # a year's, such as 0.04
    dt: float  # an ordinary step, in years
    # For each step: False where it spans a night or missing rows. None means all are ordinary.
    ordinary: NDArray[np.bool_] | None = None
    # For each step of dated intraday data: its time of day as 0, 1, 2, ... steps from the first.
    clock: NDArray[np.intp] | None = None


class Estimate(NamedTuple):
    """A value, its standard error and its 95% interval."""

    value: float
    se: float
    low: float
    high: float


@dataclass(frozen=True)
class Fit:
    # theta, kappa, mu, sigma, rho and feller_ratio, then whatever else the estimator offers.
    estimates: dict[str, Estimate]
    withheld: dict[str, str]  # why the data cannot identify a name that `estimates` lacks
    jump_steps: NDArray[np.intp]  # step i runs from row i to row i + 1
    jump_sizes: Array  # of the log price
    variance_jump_steps: NDArray[np.intp]
    residuals: dict[str, Array]  # standardised, one for each step, NaN where it is not used
    diagnostics: dict[str, float] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)  # misfits, in plain words
