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


def _checked(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"a level lies between 0 and 1, such as 0.95, not {level}")
    return level


def two_sided(level: float) -> float:
    """The z with P(|Z| ≤ z) = level. Its square is the quantile of χ² with 1 degree of freedom."""
    return NormalDist().inv_cdf((1 + _checked(level)) / 2)


Z95 = two_sided(0.95)


def standard_errors(s: Statistics, model: Model | Known) -> Drift:
    """From G_T⁻¹, the covariance of (θ̂κ̂, κ̂, μ̂), and the delta method for θ̂."""
    theta, kappa, _ = mle(s, model)
    var_kappa = _var_kappa(s, model)
    var_theta = (model.sigma**2 / s.I2 + (s.T / s.I2 - theta) ** 2 * var_kappa) / kappa**2
    return Drift(np.sqrt(var_theta), np.sqrt(var_kappa), 1 / np.sqrt(s.I2))


def wald_intervals(s: Statistics, model: Model | Known, level: float = 0.95) -> tuple[Drift, Drift]:
    """The lower and the upper ends."""
    estimate = np.array(mle(s, model))
    reach = two_sided(level) * np.array(standard_errors(s, model))
    return Drift(*(estimate - reach)), Drift(*(estimate + reach))


def in_ellipse(
    s: Statistics, model: Model | Known, theta: float, kappa: float, level: float = 0.95
) -> NDArray[np.bool_]:
    """Whether (θ, κ) is in the Wald region from G_T, which holds in both regimes.

    It is an ellipse in (θκ, κ), where the log likelihood is exactly quadratic.
    """
    estimate = mle(s, model)
    d_kappa = estimate.kappa - kappa
    d_product = estimate.theta * estimate.kappa - theta * kappa
    rest = (d_product - s.T / s.I2 * d_kappa) ** 2 * s.I2 / model.sigma**2
    return d_kappa**2 / _var_kappa(s, model) + rest <= -2 * math.log1p(-_checked(level))


def in_critical_ellipse(s: Statistics, model: Model, level: float = 0.95) -> NDArray[np.bool_]:
    """Whether `model`'s (θ, κ) is in the ellipse described after Theorem 5.3."""
    if not model.critical:
        raise InputError("this ellipse holds only where θκ = σ²/2; use `in_ellipse`")
    errors = scaled_errors(s, model, "random")
    return errors.theta**2 + errors.kappa**2 <= 2 * two_sided(level) ** 2  # the limit is 2·Z₁²


def boundary_statistic(s: Statistics, model: Model | Known) -> Array:
    """T²(θ̂κ̂ − σ²/2)/(2·I1), which tests θκ = σ²/2 against θκ > σ²/2.

    By (5.13) it tends to χ² with 1 degree of freedom at the boundary, and above it grows like T.
    It needs continuous time: on a grid it rejects a true boundary.
    """
    theta, kappa, _ = mle(s, model)
    return s.T**2 * (theta * kappa - model.sigma**2 / 2) / (2 * s.I1)


def _var_kappa(s: Statistics, model: Model | Known) -> Array:
    return (1 - model.rho**2) * model.sigma**2 / s.D
