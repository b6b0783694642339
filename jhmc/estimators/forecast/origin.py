"""Where a forecast starts: the price's own model, the law of its variance, and the rows to come."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.forecast.schedule import Schedule, schedule
from jhmc.estimators.likelihood.records import Fit, Observations, VarianceLaw

MAX_YEARS = 1000


class Dynamics(NamedTuple):
    """(1.3) with normal jumps in the log price, and perhaps exponential ones in the variance."""

    theta: float
    kappa: float
    mu: float
    sigma: float
    rho: float
    intensity: float = 0.0
    jump_mean: float = 0.0
    jump_sd: float = 0.0
    variance_jump_mean: float = 0.0

    @property
    def mean_return(self) -> float:
        return self.mu + self.intensity * math.expm1(self.jump_mean + self.jump_sd**2 / 2)

    def with_variance_times(self, factor: float) -> "Dynamics":
        """The model whose variance is `factor` times this one's, at every moment."""
        return self._replace(
            theta=factor * self.theta,
            sigma=math.sqrt(factor) * self.sigma,
            variance_jump_mean=factor * self.variance_jump_mean,
        )


@dataclass(frozen=True)
class Origin:
    dynamics: Dynamics
    variance: VarianceLaw
    schedule: Schedule

    @classmethod
    def of(cls, fit: Fit, obs: Observations) -> "Origin":
        if not fit.parameters or fit.last_variance is None:
            raise InputError(
                "the search for the maximum failed, so there is no model to forecast from; "
                "see the fit's findings, or hold its parameters"
            )
        dynamics = Dynamics(**{k: x for k, x in fit.parameters.items() if k in Dynamics._fields})
        rows = schedule(obs, fit.diagnostics.get("noise_share", 0.0))
        # A fit counts the trading sessions alone, and a forecast counts the nights too. A hidden
        # variance was fitted from day to day, so its speed already includes them.
        stretch = rows.day_over_session
        dynamics = dynamics._replace(
            mu=stretch * dynamics.mu, intensity=stretch * dynamics.intensity
        )
        if obs.variance is not None:
            dynamics = dynamics._replace(
                kappa=stretch * dynamics.kappa, sigma=math.sqrt(stretch) * dynamics.sigma
            )
        factor = stretch * fit.parameters.get("scale", 1.0) ** 2
        nodes, weights = fit.last_variance
        possible = weights > 0
        variance = VarianceLaw(factor * nodes[possible], weights[possible] / np.sum(weights))
        return cls(dynamics.with_variance_times(factor), variance, rows)

    def years(self, steps: int) -> float:
        """How long the next `steps` rows take."""
        check_count("steps", steps)
        most = math.floor(MAX_YEARS / self.schedule.lengths.mean())
        if steps > most:
            raise InputError(
                f"a forecast reaches at most {MAX_YEARS:,} years, which is {most:,} steps here"
            )
        return self.schedule.years(steps)


def check_count(name: str, count: object, least: int = 1) -> None:
    if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {count!r}")
