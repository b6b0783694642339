"""The law of the log return over the next rows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from jhmc.errors import InputError
from jhmc.estimators.forecast.inversion import Tail
from jhmc.estimators.forecast.origin import Origin
from jhmc.estimators.forecast.transform import Transform
from jhmc.estimators.likelihood.records import Fit, Observations
from jhmc.model.statistics import Array

LEAST_PROBABILITY = 1e-12
TILTS = np.geomspace(1e-4, 20, 150)  # from which one is chosen, in units of 1/sd


def forecast(fit: Fit, obs: Observations, steps: int) -> "Forecast":
    """The law of the log return over the `steps` rows that follow `obs`."""
    return Forecast(Origin.of(fit, obs), steps)


class Forecast:
    """The law of the log return from the last row to a later one, given all the rows so far.

    `Result.forecast` makes one. It allows for the doubt about the current variance, and takes the
    parameters as known. A loss is negative, and `numpy.expm1` turns a quantile into that of the
    simple return.

    Attributes:
        steps: How many rows ahead.
        years: The time that those rows take.
        mean: The mean of the log return.
        volatility: Its standard deviation as a year's rate, that is, over the root of `years`.
        mean_return: The rate at which the forecast's mean price grows: `mu` plus the jumps' part.
            It is the model's own, which may differ from the estimate of that name.

    Example:
        >>> import numpy as np
        >>> market = dict(theta=0.04, kappa=4, mu=0.08, sigma=0.4, rho=-0.7)
        >>> config = {"model": market, "horizons": [10], "paths": 2, "seed": 1}
        >>> (path,) = jhmc.sample_paths(config, every=1 / 252)
        >>> ahead = jhmc.estimate(np.exp(path.log_S), dt=1 / 252).forecast(10)
        >>> ahead.shortfall(0.01) < ahead.quantile(0.01) < 0
        True
    """

    def __init__(self, origin: Origin, steps: int) -> None:
        self.years = origin.years(steps)
        self.steps = int(steps)
        self.mean_return = origin.dynamics.mean_return
        self._transform = Transform(origin.dynamics, origin.variance, self.years)
        self._drift = origin.dynamics.mu * self.years
        with np.errstate(all="ignore"):
            mean, variance = self._transform.moments()
        self.mean = float(self._drift + mean)
        self.volatility = math.sqrt(variance / self.years)
        self._solved: dict[float, tuple[float, float]] = {}

    def quantile(self, p: ArrayLike) -> Any:
        """The log return that is undercut with probability `p`. The value at risk is minus this.

        Args:
            p: A probability such as 0.01, or an array of them.

        Returns:
            A number, or an array of the same shape.
        """
        return _each(lambda one: self._solve(one)[0], _probabilities(p))

    def shortfall(self, p: ArrayLike) -> Any:
        """The mean of the log return, given that it is below `quantile(p)`.

        Args:
            p: A probability such as 0.01, or an array of them.

        Returns:
            A number, or an array of the same shape.
        """
        return _each(lambda one: self._solve(one)[1], _probabilities(p))

    def cdf(self, log_return: ArrayLike) -> Any:
        """The probability that the log return is below a value.

        Args:
            log_return: A number, or an array of them.

        Returns:
            A number, or an array of the same shape.
        """
        return _each(self._probability, _numbers("a log return", log_return))

    def __repr__(self) -> str:
        tails = "".join(
            f", {p:.0%} quantile {self.quantile(p):.4g} (shortfall {self.shortfall(p):.4g})"
            for p in (0.01, 0.05)
        )
        return f"<Forecast over {self.steps:,} steps: volatility {self.volatility:.1%}{tails}>"

    def _tilts(self, lower: bool) -> tuple[Array, Array]:
        """Real arguments of the transform on one side of 0, and its values at them."""
        tilts = TILTS / (self.volatility * math.sqrt(self.years)) * (-1 if lower else 1)
        values = self._transform(tilts + 0j).real
        # The last one before the explosion may be too near it to integrate past.
        usable = self._transform.is_finite(1.01 * tilts) & np.isfinite(values)
        return tilts[usable], values[usable]

    def _probability(self, log_return: float) -> float:
        x, lower = log_return - self._drift, log_return < self.mean
        tilts, values = self._tilts(lower)
        log_bounds = values - tilts * x
        beyond = 0.0
        if math.exp(log_bounds.min()) > 0:
            # The factor 1/u of the integrand keeps the tilt away from 0.
            tilt = tilts[np.argmin(log_bounds - np.log(np.abs(tilts)))]
            beyond = max(Tail(self._transform, tilt).at(x)[0], 0.0)
        return beyond if lower else 1 - beyond

    def _solve(self, p: float) -> tuple[float, float]:
        """The quantile and the shortfall."""
        if p not in self._solved:
            lower, beyond = p <= 0.5, min(p, 1 - p)
            tilts, values = self._tilts(lower)
            # By Chernoff's bound the quantile is on the inner side of each. The closest is best.
            bounds = (values - math.log(beyond)) / tilts
            best = np.argmax(bounds) if lower else np.argmin(bounds)
            tail, outer = Tail(self._transform, tilts[best]), bounds[best]
            while tail.at(inner := outer - 2 / tail.tilt)[0] < beyond:
                outer = inner
            x = brentq(lambda x: tail.at(x)[0] - beyond, outer, inner, xtol=1e-10 / abs(tail.tilt))
            quantile, excess = self._drift + x, tail.at(x)[1]
            below = excess if lower else excess + quantile - self.mean  # E(quantile − R)⁺
            self._solved[p] = quantile, quantile - below / p
        return self._solved[p]


def _each(function: Callable[[float], float], values: Array) -> Any:
    with np.errstate(all="ignore"):  # tilts past the explosion overflow, and are dropped
        answers = np.reshape([function(float(x)) for x in values.flat], values.shape)
    return answers if values.ndim else float(answers)


def _numbers(what: str, values: ArrayLike) -> Array:
    numbers = np.asarray(values)
    if numbers.dtype.kind not in "iuf" or np.isnan(numbers).any():
        raise InputError(f"{what} must be a number, not {values!r:.60}")
    return numbers.astype(float)


def _probabilities(p: ArrayLike) -> Array:
    values = _numbers("a probability", p)
    wrong = values[(values < LEAST_PROBABILITY) | (values > 1 - LEAST_PROBABILITY)]
    if wrong.size:
        raise InputError(
            f"a probability must be between {LEAST_PROBABILITY:g} and 1 − {LEAST_PROBABILITY:g}, "
            f"such as 0.01 for 1%, not {wrong[0]:g}"
        )
    return values
