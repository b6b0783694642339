"""The variance's law: the square-root process of (1.3), over a step of length h."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammainccinv, gammaincinv, gammaln, zeta

from jhmc.estimators.likelihood.maximiser.search import Optimum
from jhmc.estimators.likelihood.maximiser.space import Coordinate, Parameters
from jhmc.estimators.likelihood.parts.bessel import bessel
from jhmc.estimators.likelihood.parts.part import Part
from jhmc.model.statistics import Array
from jhmc.theory.intervals import Z95

THETA = Coordinate("theta", "exp", low=-7, high=7)
KAPPA = Coordinate("kappa", "exp")
SIGMA = Coordinate("sigma", "exp", low=-5, high=5)
UNUSUAL_START = 0.1  # the weight of a half-Cauchy law in √Y, for a series that opens in a crisis


class Move(NamedTuple):
    """The variance's move from y to y′, and what it implies for I = ∫Y dt over the step."""

    log_density: Array  # of y′ given y, less (F − 1)·log y′, which is singular at 0
    integral: Array  # E[I | y, y′]
    integral_variance: Array
    shock: Array  # E[∫√Y dW | y, y′]

    def rows(self, places: Any) -> "Move":
        """For the returns' law, which has no use for the density."""
        return Move(self.log_density, *(each[places] for each in self[1:]))


def feller_ratio(p: Parameters) -> Any:
    return 2 * p.theta * p.kappa / p.sigma**2


class SquareRoot(Part):
    """dY = κ(θ − Y)dt + σ√Y dW, about first guesses, for a series of so many steps of h."""

    declared = (THETA, KAPPA, SIGMA)

    def __init__(self, theta: float, kappa: float, sigma: float, h: float, steps: int) -> None:
        # κ runs from no pull in the whole series to no memory over one step.
        slowest, fastest = 0.05 / (steps * h), 6 / h
        kappa = min(max(kappa, 20 * slowest), fastest / 4)
        low, high = math.log(slowest / kappa), math.log(fastest / kappa)
        self.coordinates = [
            THETA._replace(unit=theta),
            KAPPA._replace(unit=kappa, low=low, high=high),
            SIGMA._replace(unit=sigma),
        ]

    @staticmethod
    def move(p: Parameters, x: Array, x_next: Array, h: Any) -> Move:
        """From y = x² to y′ = x_next². The parameters are columns."""
        F, kappa_h, sigma2_h = feller_ratio(p), p.kappa * h, p.sigma**2 * h
        c, root_phi = 2 * kappa_h / (-sigma2_h * np.expm1(-kappa_h)), np.exp(-kappa_h / 2)
        log_bessel, eta, eta_variance = bessel(F - 1, (2 * c * root_phi) * (x * x_next))
        log_density = log_bessel - c * (x_next - root_phi * x) ** 2 + F * np.log(c)

        # Glasserman and Kim (2011), Proposition 3.1. The floors on a = κh/2 avoid cancellation.
        a = np.maximum(kappa_h / 2, 0.005)
        coth, csch2 = a / np.tanh(a), (a / np.sinh(a)) ** 2
        end_mean, bridge_mean = (coth - csch2) / (2 * a**2), sigma2_h * (coth - 1) / (2 * a**2)
        a = np.maximum(a, 0.05)
        coth, csch2 = a / np.tanh(a), (a / np.sinh(a)) ** 2
        end_variance = sigma2_h * (coth + csch2 - 2 * coth * csch2) / (8 * a**4)
        bridge_variance = sigma2_h**2 * (coth + csch2 - 2) / (8 * a**4)

        y, y_next = x * x, x_next * x_next
        ends, bridges = y + y_next, eta + F / 2
        integral = (h * end_mean) * ends + (h * bridge_mean) * bridges
        variance = (h**2 * end_variance) * ends + (h**2 * bridge_variance) * bridges
        variance += (h * bridge_mean) ** 2 * eta_variance
        shock = (y_next - y + p.kappa * (integral - p.theta * h)) / p.sigma
        return Move(log_density, integral, variance, shock)

    @staticmethod
    def mean_ahead(p: Parameters, y: Any, h: Any, inflow: Any = 0.0) -> Any:
        """The mean of Y over the next h years, from y, if jumps add `inflow` to it a year."""
        level = p.theta + inflow / p.kappa
        return level - (y - level) * np.expm1(-p.kappa * h) / (p.kappa * h)

    @staticmethod
    def step_sd(p: Parameters, h: float) -> Any:
        """Of √Y′ given Y. Away from 0 it does not depend on Y, which is why the grid is in √Y."""
        return p.sigma / 2 * np.sqrt(-np.expm1(-p.kappa * h) / p.kappa)

    @staticmethod
    def usual_range(p: Parameters, inflow: float, tail: float) -> tuple[float, float]:
        """Of √Y: the quantiles of the stationary law that leave `tail` beyond each."""
        F, level = feller_ratio(p), p.theta + inflow / p.kappa
        low, high = (math.sqrt(level / F * each(F, tail)) for each in (gammaincinv, gammainccinv))
        return low, high

    @staticmethod
    def log_weights(p: Parameters, places: Array) -> Array:
        """Of nodes so many spacings from 0. Each density of x = √Y has the factor x^(2F − 1).

        Nodes 0 and 1 have Navot's correction of the trapezoid rule for that factor, which keeps
        the rule of fourth order however low F is. It vanishes at F = 1.5.
        """
        F = feller_ratio(p)
        weights: Array = (2 * F - 1) * np.log(np.maximum(places, 1e-100))
        F = np.minimum(F, 1.5)
        second = -zeta(-1 - 2 * F)
        first = np.maximum(-zeta(1 - 2 * F) - second, 1e-30)
        weights = np.where(places == 1, np.log1p(second), weights)
        return np.where(places == 0, np.log(first), np.where(places < 0, -1e4, weights))

    @staticmethod
    def start(p: Parameters, inflow: Any, x: Array, log_weights: Array) -> Array:
        """The probabilities of the evenly spaced nodes x, at the first row."""
        F, level, spacing = feller_ratio(p), p.theta + inflow / p.kappa, x[:, 1:2] - x[:, :1]
        rate = F / level
        gamma = 2 * np.exp(log_weights + F * np.log(rate * spacing**2) - gammaln(F) - rate * x * x)
        cauchy = np.where(x == 0, 1, 2) * spacing * np.sqrt(level) / (np.pi * (level + x * x))
        return np.asarray((1 - UNUSUAL_START) * gamma + UNUSUAL_START * cauchy)

    @staticmethod
    def nearly_constant(p: Parameters, h: float) -> dict[str, float]:
        """A variance that strays by 1%, and forgets it within a step."""
        return {"kappa": 1 / h, "sigma": math.sqrt(2e-4 * p.theta / h)}

    def roots(self, name: str, optimum: Optimum, weights: Array) -> tuple[float, float]:
        """κ is biased upwards, by about 4/T or 2·var(κ)/κ.

        That shifts its own root and the Feller ratio's, and makes θ seem better known than it is.
        The orders are those of the bias; the factors were set on series of 5 and 20 years.
        """
        _, log_kappa = optimum.with_slope(lambda p: np.log(p.kappa))
        with_kappa = optimum.covariance @ log_kappa
        if name == "theta":
            root = Z95 * (1 + min(float(log_kappa @ with_kappa), 0.4))
            return -root, root
        factor = {"kappa": 1.1, "feller_ratio": 2.0}.get(name, 0.0)
        se = math.sqrt(weights @ optimum.covariance @ weights)
        shift = float(np.clip(factor * (weights @ with_kappa) / se, -0.6, 0.6))
        return -Z95 - shift, Z95 - shift
