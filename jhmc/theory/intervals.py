"""Inference on a single path: Wald intervals, two ellipses for (θ, κ), and a test of θκ = σ²/2."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from jhmc.errors import InputError
from jhmc.model.parameters import Known, Model
from jhmc.model.statistics import Array, Statistics
from jhmc.theory.limits import scaled_errors
from jhmc.theory.mle import Drift, mle


def _checked_level(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"a level lies between 0 and 1, such as 0.95, not {level}")
    return level


def two_sided(level: float) -> float:
    """The z with P(|Z| ≤ z) = level. Its square is the quantile of χ² with 1 degree of freedom."""
    return NormalDist().inv_cdf((1 + _checked_level(level)) / 2)


Z95 = two_sided(0.95)


def standard_errors(s: Statistics, model: Model | Known) -> Drift:
    """Give the asymptotic standard errors of the MLE, from each path's own information.

    They come from the inverse of `information`, and for θ from the delta method.

    Args:
        s: The sufficient statistics of one path, or of many.
        model: A `Model` or a `Known`. Only σ, ρ and y0 are read.

    Returns:
        The standard errors, as a `Drift`.
    """
    theta, kappa, _ = mle(s, model)
    var_kappa = _var_kappa(s, model)
    var_theta = (model.sigma**2 / s.I2 + (s.T / s.I2 - theta) ** 2 * var_kappa) / kappa**2
    return Drift(np.sqrt(var_theta), np.sqrt(var_kappa), 1 / np.sqrt(s.I2))


def wald_intervals(s: Statistics, model: Model | Known, level: float = 0.95) -> tuple[Drift, Drift]:
    """Give Wald's intervals for θ, κ and μ: the MLE, plus or minus z standard errors.

    They are asymptotic. At a short horizon they cover too little: for the paper's θ at T = 10 and
    a Feller ratio of 1, 77% in place of 95%. `calibrated_intervals` holds its level there.

    Args:
        s: The sufficient statistics of one path, or of many.
        model: A `Model` or a `Known`. Only σ, ρ and y0 are read.
        level: The confidence level, between 0 and 1.

    Returns:
        Two `Drift` tuples: the lower ends, and the upper ends.

    Raises:
        InputError: The level is not between 0 and 1.

    Example:
        >>> known = jhmc.Known(sigma=1, rho=0.5, y0=1)
        >>> s = jhmc.Statistics(T=30, Y_T=3.491, I1=50.99, I2=30.2, I3=16.35, I4=-1.792, I5=4.19)
        >>> low, high = jhmc.wald_intervals(s, known)
        >>> print(f"{low.kappa:.3f} to {high.kappa:.3f}")
        0.140 to 0.877
    """
    estimate = np.array(mle(s, model))
    reach = two_sided(level) * np.array(standard_errors(s, model))
    return Drift(*(estimate - reach)), Drift(*(estimate + reach))


def in_ellipse(
    s: Statistics, model: Model | Known, theta: float, kappa: float, level: float = 0.95
) -> NDArray[np.bool_]:
    """Say whether a value of (θ, κ) lies in Wald's joint confidence region.

    The region is an ellipse in (θκ, κ), where the log likelihood is exactly quadratic. It is
    asymptotic, and holds both at a Feller ratio of 1 and above it.

    Args:
        s: The sufficient statistics of one path, or of many.
        model: A `Model` or a `Known`. Only σ, ρ and y0 are read.
        theta: The value of θ to test.
        kappa: The value of κ to test.
        level: The confidence level, between 0 and 1.

    Returns:
        For each path, whether its region holds that value.
    """
    estimate = mle(s, model)
    d_kappa = estimate.kappa - kappa
    d_product = estimate.theta * estimate.kappa - theta * kappa
    rest = (d_product - s.T / s.I2 * d_kappa) ** 2 * s.I2 / model.sigma**2
    return d_kappa**2 / _var_kappa(s, model) + rest <= -2 * math.log1p(-_checked_level(level))


def in_critical_ellipse(s: Statistics, model: Model, level: float = 0.95) -> NDArray[np.bool_]:
    """Say whether the model's (θ, κ) lies in the region that the paper gives after Theorem 5.3.

    That region is asymptotic, and holds only at a Feller ratio of 1.

    Args:
        s: The sufficient statistics of one path, or of many.
        model: The true model.
        level: The confidence level, between 0 and 1.

    Returns:
        For each path, whether its region holds the truth.

    Raises:
        InputError: The model's Feller ratio is not 1.
    """
    if not model.critical:
        raise InputError("this ellipse holds only where θκ = σ²/2; use `in_ellipse`")
    errors = scaled_errors(s, model, "random")
    return errors.theta**2 + errors.kappa**2 <= 2 * two_sided(level) ** 2  # the limit is 2·Z₁²


def boundary_statistic(s: Statistics, model: Model | Known) -> Array:
    """Give the asymptotic test statistic of the boundary θκ = σ²/2, against θκ > σ²/2.

    It is T²(θκ − σ²/2)/(2·I1) at the MLE. By (5.13) it tends to χ² with one degree of freedom at
    the boundary, so the 5% test rejects above 3.84. Above the boundary it grows like T. At a short
    horizon its size is not 5%, and `boundary_p_value` is the better test.

    Args:
        s: The sufficient statistics of one path or many, in continuous time. Those of a time grid
            reject a true boundary.
        model: A `Model` or a `Known`. Only σ, ρ and y0 are read.

    Returns:
        The statistic, for each path.
    """
    theta, kappa, _ = mle(s, model)
    return s.T**2 * (theta * kappa - model.sigma**2 / 2) / (2 * s.I1)


def _var_kappa(s: Statistics, model: Model | Known) -> Array:
    return (1 - model.rho**2) * model.sigma**2 / s.D
