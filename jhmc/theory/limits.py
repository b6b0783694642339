"""Theorems 5.1 and 5.3: how to scale the MLE's errors, and what they then tend to."""

import math
from typing import Literal, get_args

import numpy as np

from jhmc.errors import InputError, unknown
from jhmc.model.parameters import DRIFT, Model
from jhmc.model.statistics import Array, Statistics
from jhmc.theory.laws import Law, NormalProduct, StandardNormal
from jhmc.theory.mle import Drift, mle

Scaling = Literal["deterministic", "random"]
SCALINGS = get_args(Scaling)


def rates(model: Model, T: float) -> Array:
    """The factors by which (5.1), or (5.8) at the boundary, multiplies the errors of θ, κ, μ."""
    return np.array([T**0.5, T**0.5, T if model.critical else T**0.5])


def limit_covariance(model: Model) -> Array:
    """Give the limit, as T grows, of the covariance of the MLE's errors times √T.

    Above a Feller ratio of 1 this is the matrix V of (5.2). At a ratio of 1 the error of μ is
    multiplied by T instead, and the matrix is the covariance of the limit in (5.8).

    Args:
        model: The true model.

    Returns:
        A 3 × 3 array, in the order θ, κ, μ.

    Raises:
        InputError: The Feller ratio is below 1, where the MLE does not exist.

    Example:
        >>> model = jhmc.Model(theta=2, kappa=0.5, mu=0, sigma=1, rho=0.5)
        >>> V = jhmc.limit_covariance(model)
        >>> print(f"The sd of the estimate of κ at T = 300 is about {(V[1, 1] / 300) ** 0.5:.2f}")
        The sd of the estimate of κ at T = 300 is about 0.05
    """
    if model.feller_ratio < 1:
        raise InputError("the limit theorems need 2θκ ≥ σ²")
    kappa, sigma, rho = model.kappa, model.sigma, model.rho
    excess = (model.feller_ratio - 1) * sigma**2  # 2θκ − σ²
    theta_kappa = -2 * (1 - rho**2) * sigma**2 * kappa**2
    theta_mu = rho * sigma * kappa * excess
    V = [
        [sigma**2 * (excess + (1 - rho**2) * sigma**2), theta_kappa, theta_mu],
        [theta_kappa, 4 * kappa**4 * (1 - rho**2), 0],
        [theta_mu, 0, kappa**2 * excess],
    ]
    covariance = np.array(V) / (2 * kappa**3)
    if model.critical:
        covariance[2, 2] = (1 + rho**2) * sigma**2 / kappa**2
    return covariance


def normalisers(model: Model, T: float) -> Array:
    """The factors of (6.1)–(6.3), or of (6.4)–(6.6) where θκ = σ²/2."""
    sd = np.sqrt(np.diag(limit_covariance(model)))
    if model.critical:
        sd[2] = 1  # (6.6) is left unstandardised
    return rates(model, T) / sd


def scaled_errors(s: Statistics, model: Model, scaling: Scaling = "deterministic") -> Drift:
    """Give the MLE's errors, scaled so that they tend to the laws that `limit_law` gives.

    Args:
        s: The sufficient statistics of one path, or of many.
        model: The true model. Its Feller ratio decides between Theorems 5.1 and 5.3.
        scaling: "deterministic" scales by T and the true parameters, as in (6.1) to (6.6) and the
            paper's figures. "random" scales by the path's own integrals, as in (5.3) and (5.9).

    Returns:
        The scaled errors, as a `Drift`.

    Raises:
        InputError: The scaling is unknown, or it is deterministic and the Feller ratio is below 1.
    """
    a, b, c = (x - getattr(model, name) for x, name in zip(mle(s, model), DRIFT, strict=True))
    if scaling == "deterministic":
        factor = normalisers(model, s.T)
        return Drift(factor[0] * a, factor[1] * b, factor[2] * c)
    if scaling != "random":
        raise InputError(unknown("scaling", scaling, SCALINGS))
    sigma, T, root = model.sigma, s.T, math.sqrt(1 - model.rho**2)
    if model.critical:  # (5.9)
        return Drift(
            sigma * T**2 / (2 * root * s.I1**1.5) * a,
            np.sqrt(s.I1) / (sigma * root) * b,
            sigma * T**2 / (2 * s.I1) * c,
        )
    # (5.3), with R_T·Q_T from Remark 5.2. Its first coordinate mixes all three errors.
    first = sigma**2 * T * s.I2 / (2 * s.D) * a + s.D * s.I2 / T * b - model.rho * sigma * s.I2 * c
    return Drift(
        first / (sigma * root * np.sqrt(s.I2)), np.sqrt(s.D) / (sigma * root) * b, np.sqrt(s.I2) * c
    )


def limit_law(model: Model, parameter: str, scaling: Scaling = "deterministic") -> Law:
    """Give the law that one of the `scaled_errors` tends to as T grows.

    It is the standard normal, except for μ at a Feller ratio of 1. That limit is the law (6.6) of
    a product of two correlated normals, which is skewed and has an infinite density at 0.

    Args:
        model: The true model.
        parameter: "theta", "kappa" or "mu".
        scaling: "deterministic" or "random", as for `scaled_errors`.

    Returns:
        A law with the methods `pdf`, `cdf` and `ppf`, which work as those of scipy.stats do.

    Raises:
        InputError: The parameter is not one of those three.

    Example:
        >>> model = jhmc.Model(theta=2, kappa=0.5, mu=0, feller_ratio=1, rho=0.5)
        >>> jhmc.limit_law(model, "mu").ppf([0.025, 0.975]).round(2).tolist()
        [-2.65, 10.06]
    """
    if parameter not in DRIFT:
        raise InputError(unknown("parameter", parameter, DRIFT))
    if parameter == "mu" and model.critical:
        return NormalProduct(model.rho, 1.0 if scaling == "random" else model.sigma / model.kappa)
    return StandardNormal()
