"""The signed root r of the likelihood ratio for each hypothesis, and the MLE under it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jhmc.model.statistics import Array


class Quadratic(NamedTuple):
    """The log likelihood (3.6) of (F, κ), at its maximum over μ, for each path.

    With c = F − κ·m it is −((c − ĉ)/sd_c)²/2 − ((κ − κ̂)/sd_kappa)²/2, up to a constant.
    """

    y0: Array
    m: Array  # T/I2, the harmonic mean of Y
    c: Array  # ĉ = I3/I2, the estimated drift of Y where Y = m
    sd_c: Array
    kappa: Array  # κ̂
    sd_kappa: Array

    def select(self, paths: NDArray[np.intp]) -> "Quadratic":
        return Quadratic(*(column[paths] for column in self))


class Tested(NamedTuple):
    """A hypothesis's r, which is positive where the data ask for more, and its constrained MLE."""

    r: Array
    F: Array
    kappa: Array


def for_kappa(q: Quadratic, kappa: Array | float) -> Tested:
    """That κ has this value. The nuisance is F."""
    r = (q.kappa - kappa) / q.sd_kappa
    return Tested(r, q.c + kappa * q.m, np.broadcast_to(kappa, r.shape))


def for_theta(q: Quadratic, theta: Array | float) -> Tested:
    """That θ has this value: the half line c = (θ − m)·κ, κ ≥ 0. The nuisance is κ."""
    r, kappa = _to_line(q, theta - q.m, 0.0)
    # Where the whole line's nearest point has κ < 0, the half line's is its end, c = κ = 0.
    # With the sign of ĉ there, r never rises with θ.
    r = np.where(kappa < 0, np.copysign(distance_from_no_drift(q), q.c), r)
    kappa = np.maximum(kappa, 1 / theta)  # F ≥ 1
    return Tested(r, theta * kappa, kappa)


def for_boundary(q: Quadratic) -> Tested:
    """That F = 1: the line c = 1 − m·κ. The nuisance is κ."""
    r, kappa = _to_line(q, -q.m, 1.0)
    return Tested(r, np.ones_like(r), kappa)


def distance_from_no_drift(q: Quadratic) -> Array:
    """From the MLE to F = κ = 0, in standard errors. No θ has a larger |r|."""
    return np.sqrt((q.c / q.sd_c) ** 2 + (q.kappa / q.sd_kappa) ** 2)


def _to_line(q: Quadratic, slope: Array, intercept: float) -> tuple[Array, Array]:
    """The signed distance from the MLE to c = intercept + slope·κ, and κ at the nearest point."""
    var_c, var_kappa, c = q.sd_c**2, q.sd_kappa**2, q.c - intercept
    variance = var_c + slope**2 * var_kappa
    r = (c - slope * q.kappa) / np.sqrt(variance)
    return r, (q.kappa * var_c + slope * c * var_kappa) / variance
