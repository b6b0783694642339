"""The likelihood of ψ = (θ, κ, μ) and its maximum (Section 3)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jhmc.model.parameters import Known, Model
from jhmc.model.statistics import Array, Statistics


class Drift(NamedTuple):
    """The three drift parameters, or a quantity for each of them, such as a standard error.

    It is a named tuple, so `theta, kappa, mu = jhmc.mle(s, model)` unpacks it. Each field is a
    number for one path, or an array with an entry for each path.

    Attributes:
        theta: For θ, the long-run mean of the variance.
        kappa: For κ, the speed of mean reversion.
        mu: For μ, the price's drift between jumps.
    """

    theta: Array
    kappa: Array
    mu: Array


def mle(s: Statistics, model: Model | Known) -> Drift:
    """Estimate θ, κ and μ by maximum likelihood, from a path seen in continuous time.

    This is the paper's estimator (3.11). Nothing keeps it in the parameter space: on a short path
    the estimate of κ can be 0 or below, and that of θ, which divides by it, is then huge.

    Args:
        s: The sufficient statistics of one path, or of many.
        model: A `Model` or a `Known`. Only what the paper takes as known is read: σ, ρ and y0.

    Returns:
        The estimates, as a `Drift`.

    Example:
        >>> known = jhmc.Known(sigma=1, rho=0.5, y0=1)
        >>> s = jhmc.Statistics(T=30, Y_T=3.491, I1=50.99, I2=30.2, I3=16.35, I4=-1.792, I5=4.19)
        >>> theta, kappa, mu = jhmc.mle(s, known)
        >>> print(f"{theta:.3f} {kappa:.3f} {mu:.3f}")
        2.058 0.508 0.139
    """
    mu = s.I5 / s.I2
    leverage = model.rho * model.sigma * (s.I4 - s.T * mu)
    kappa = (s.T * s.I3 / s.I2 - (s.Y_T - s.start(model)) + leverage) / s.D
    theta = (s.I3 + s.T * kappa) / (s.I2 * kappa)
    return Drift(theta, kappa, mu)


def information(s: Statistics, model: Model | Known) -> Array:
    """Give the observed information on (θκ, κ, μ), which is the matrix G_T of (3.4).

    The log likelihood is exactly quadratic in these three coordinates, so the matrix does not
    depend on them. Its inverse serves as the covariance of their estimates.

    Args:
        s: The sufficient statistics of one path, or of many.
        model: A `Model` or a `Known`. Only σ and ρ are read.

    Returns:
        An array with the shape (paths, 3, 3), or (3, 3) for one path.
    """
    r, T = model.rho * model.sigma, np.full_like(s.I1, s.T)
    G = [
        [s.I2, -T, -r * s.I2],
        [-T, s.I1, r * T],
        [-r * s.I2, r * T, model.sigma**2 * s.I2],
    ]
    return np.moveaxis(np.array(G), (0, 1), (-2, -1)) / ((1 - model.rho**2) * model.sigma**2)


def score(s: Statistics, model: Model | Known) -> Array:
    """Give the gradient of the log likelihood in (θκ, κ, μ) at 0, which is f_T of Section 3.

    The gradient at any other point x is f_T − G_T·x, with G_T from `information`. So the solution
    of G_T·x = f_T is the MLE of (θκ, κ, μ).

    Args:
        s: The sufficient statistics of one path, or of many.
        model: A `Model` or a `Known`. Only σ, ρ and y0 are read.

    Returns:
        An array with the shape (paths, 3), or (3,) for one path.
    """
    r = model.rho * model.sigma
    f = [s.I3 - r * s.I5, r * s.I4 - (s.Y_T - s.start(model)), model.sigma**2 * s.I5 - r * s.I3]
    return np.stack(f, axis=-1) / ((1 - model.rho**2) * model.sigma**2)


def log_likelihood_ratio(
    s: Statistics, model: Model | Known, psi: ArrayLike, versus: ArrayLike
) -> Array:
    """Give the log likelihood at one value of (θ, κ, μ) less that at another, by (3.6).

    Args:
        s: The sufficient statistics of one path, or of many.
        model: A `Model` or a `Known`. Only σ, ρ and y0 are read.
        psi: The first (θ, κ, μ). Each of the three may be an array, with an entry for each path.
        versus: The second, in the same form.

    Returns:
        The log of the likelihood ratio, for each path.

    Example:
        >>> known = jhmc.Known(sigma=1, rho=0.5, y0=1)
        >>> s = jhmc.Statistics(T=30, Y_T=3.491, I1=50.99, I2=30.2, I3=16.35, I4=-1.792, I5=4.19)
        >>> ratio = jhmc.log_likelihood_ratio(s, known, jhmc.mle(s, known), versus=(2, 0.5, 0))
        >>> print(f"{ratio:.3f}")
        0.311
    """
    a, b = _natural(psi), _natural(versus)
    quadratic = np.einsum("...i,...ij,...j->...", a - b, information(s, model), a + b)
    return np.sum((a - b) * score(s, model), axis=-1) - quadratic / 2


def _natural(psi: ArrayLike) -> Array:
    """H(ψ) of (3.1): the coordinates in which the log likelihood is quadratic."""
    theta, kappa, mu = np.asarray(psi, dtype=float)
    return np.stack([theta * kappa, kappa, mu], axis=-1)
