"""One step of (1.3), of length h: the variance's move from y to y′, and the return given both.

Every likelihood in this folder is made of these pieces.
docs/methods/likelihood.md has the formulas.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammainc, gammaln

from jhmc.estimators.likelihood.parameters import Parameters
from jhmc.model.statistics import Array

LOG_2PI = float(np.log(2 * np.pi))
SERIES_BELOW = 14.0  # of √(ν² + z²); from there on Debye's expansion is good to 1e-5
_ORDERS = np.arange(1.0, 27.0)  # the terms of the series that z < 14 needs


class Move(NamedTuple):
    """The variance's move, and what it implies for I = ∫Y dt over the step."""

    log_density: Array  # of y′ given y, less (F − 1)·log y′, which is singular at 0
    integral: Array  # E[I | y, y′]
    integral_variance: Array
    shock: Array  # E[∫√Y dW | y, y′]


class JumpTerms(NamedTuple):
    """The sum of a step's log jumps as a mixture of normals, along the last axis but one."""

    log_weight: Array
    mean: Array
    variance: Array


def feller_ratio(p: Parameters) -> Any:
    return 2 * p.theta * p.kappa / p.sigma**2


def bessel(nu: Array, z: Array) -> tuple[Array, Array, Array]:
    """log(I_ν(z)·exp(−z)/(z/2)^ν), and the mean and variance of the Bessel law with (ν, z).

    Rows are nearby parameters, and `nu` is a column. scipy's `ive` takes 30 times as long, and
    gives nothing at z = 0 or for a large ν.
    """
    square = z * z
    R = np.sqrt(square + nu * nu)
    small = np.flatnonzero(R[0] < SERIES_BELOW)
    R[:, small] = SERIES_BELOW
    u = 1 / R
    q = square * u * u
    # Debye's expansion (DLMF 10.41.3) of the logarithm, in q = z²/R².
    series = (16 + q * (1464 - q * (6630 - q * 5525))) * (u / 5760)
    series = ((series - q * (1 / 4 - q * (5 / 16))) * u + (q * (5 / 24) - 1 / 12)) * u
    total = R + nu
    log_value = nu * nu / (R + z) - nu * np.log(total / 2) + (np.log(u) - LOG_2PI) / 2 + series
    mean = square / (2 * total) + q * (u * (1 / 4 - q * (5 / 16)) - 1 / 4)
    variance = R * q / 4
    if len(small):
        ratios = square[:, None, small] / (4 * _ORDERS * (_ORDERS + nu))[..., None]
        terms = np.cumprod(ratios, axis=1)
        total = 1 + terms.sum(axis=1)
        log_value[:, small] = np.log(total) - gammaln(nu + 1) - z[:, small]
        mean[:, small] = first = _ORDERS @ terms / total
        variance[:, small] = _ORDERS**2 @ terms / total - first**2
    return log_value, mean, variance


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


def return_law(p: Parameters, m: Move, h: Any, slope: Any, rest: Any) -> tuple[Array, Array]:
    """The mean and variance of the log return without its jumps, given the variance's move.

    In the model `slope` is ρ, and `rest` is 1 − ρ².
    """
    mean = p.mu * h - m.integral / 2 + slope * m.shock
    return mean, rest * m.integral + (slope * p.kappa / p.sigma - 0.5) ** 2 * m.integral_variance


def expected_variance(p: Parameters, y: Any, h: Any) -> Any:
    """The mean of Y over the next h years, from y."""
    return p.theta - (y - p.theta) * np.expm1(-p.kappa * h) / (p.kappa * h)


def term_count(h: float) -> int:
    """Enough terms for some 20 jumps a year."""
    return 2 if h < 1 / 200 else 3 if h < 1 / 50 else 5


def jump_terms(p: Parameters, h: Any, count: int) -> JumpTerms:
    """Terms for 0, 1, ... jumps. The last stands for all higher counts, with their two moments."""
    if p.intensity is None:
        return JumpTerms(*np.zeros((3, len(p.theta), 1, 1)))
    rate, mean, sd = (x[:, None] for x in (p.intensity * h, p.jump_mean, p.jump_sd))
    last = count - 1
    n = np.arange(count)[:, None] + 0 * rate
    log_weight = n * np.log(rate) - rate - gammaln(n + 1)
    tail, one_fewer, two_fewer = (
        gammainc(k, rate) if k > 0 else 1.0 for k in (last, last - 1, last - 2)
    )
    log_weight[:, last:] = np.log(tail)
    n[:, last:] = average = rate * one_fewer / tail
    variance = n * sd**2
    variance[:, last:] += (rate**2 * two_fewer / tail + average - average**2) * mean**2
    return JumpTerms(log_weight, n * mean, variance)
