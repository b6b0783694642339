"""The likelihood of ψ = (θ, κ, μ) and its maximum (Section 3)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jhmc.model.parameters import Known, Model
from jhmc.model.statistics import Array, Statistics


class Drift(NamedTuple):
    """One array for each coordinate of ψ, with one entry for each path."""

    theta: Array
    kappa: Array
    mu: Array


def mle(s: Statistics, model: Model | Known) -> Drift:
    """The MLE (3.11). Of `model` it reads only what the paper takes as known: σ, ρ and y0."""
    mu = s.I5 / s.I2
    leverage = model.rho * model.sigma * (s.I4 - s.T * mu)
    kappa = (s.T * s.I3 / s.I2 - (s.Y_T - s.start(model)) + leverage) / s.D
    theta = (s.I3 + s.T * kappa) / (s.I2 * kappa)
    return Drift(theta, kappa, mu)


def information(s: Statistics, model: Model | Known) -> Array:
    """G_T of (3.4), the information on (θκ, κ, μ), with shape (paths, 3, 3)."""
    r, T = model.rho * model.sigma, np.full_like(s.I1, s.T)
    G = [
        [s.I2, -T, -r * s.I2],
        [-T, s.I1, r * T],
        [-r * s.I2, r * T, model.sigma**2 * s.I2],
    ]
    return np.moveaxis(np.array(G), (0, 1), (-2, -1)) / ((1 - model.rho**2) * model.sigma**2)


def score(s: Statistics, model: Model | Known) -> Array:
    """f_T of Section 3, with shape (paths, 3). G_T⁻¹f_T estimates (θκ, κ, μ)."""
    r = model.rho * model.sigma
    f = [s.I3 - r * s.I5, r * s.I4 - (s.Y_T - s.start(model)), model.sigma**2 * s.I5 - r * s.I3]
    return np.stack(f, axis=-1) / ((1 - model.rho**2) * model.sigma**2)


def log_likelihood_ratio(
    s: Statistics, model: Model | Known, psi: ArrayLike, versus: ArrayLike
) -> Array:
    """log dP_psi/dP_versus (3.6) on each path. Both arguments are (θ, κ, μ)."""
    a, b = _H(psi), _H(versus)
    quadratic = np.einsum("...i,...ij,...j->...", a - b, information(s, model), a + b)
    return np.sum((a - b) * score(s, model), axis=-1) - quadratic / 2


def _H(psi: ArrayLike) -> Array:
    theta, kappa, mu = np.asarray(psi, dtype=float)
    return np.stack([theta * kappa, kappa, mu], axis=-1)  # (3.1)
