"""Calibrated estimates, intervals and p-values from the statistics of one path or many."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from jhmc.errors import InputError
from jhmc.estimators.calibrated import lattice, roots
from jhmc.estimators.calibrated.candidates import KappaCandidates, ThetaCandidates
from jhmc.estimators.calibrated.inversion import invert
from jhmc.estimators.calibrated.roots import Quadratic
from jhmc.estimators.calibrated.tables import boundary_table, interval_tables
from jhmc.model.parameters import Known, Model
from jhmc.model.statistics import Array, Statistics
from jhmc.theory.intervals import standard_errors, two_sided
from jhmc.theory.mle import Drift, mle


def calibrated_intervals(
    s: Statistics, model: Model | Known, level: float = 0.95
) -> tuple[Drift, Drift]:
    """Give intervals for θ, κ and μ that hold their level at short horizons too.

    Those of θ and κ invert the signed root of the likelihood ratio against its simulated law, and
    have equal tails from about κT = 2 up. An end is 0 or infinite where the path cannot rule out
    that the variance does not revert. The interval for μ is Wald's.

    The Feller ratio must be at least 1. The first call for a value of ρ builds its tables, which
    takes about two seconds, so pass many paths at once.

    Args:
        s: The sufficient statistics of one path or many, in continuous time.
        model: A `Model` or a `Known`. Only σ, ρ and y0 are read.
        level: The confidence level, between 0 and 1.

    Returns:
        Two `Drift` tuples: the lower ends, and the upper ends. A failed path gives NaN.

    Raises:
        InputError: σ, ρ, T or the level is out of range.

    Example:
        >>> known = jhmc.Known(sigma=1, rho=0.5, y0=1)
        >>> s = jhmc.Statistics(T=30, Y_T=3.491, I1=50.99, I2=30.2, I3=16.35, I4=-1.792, I5=4.19)
        >>> low, high = jhmc.calibrated_intervals(s, known)
        >>> print(f"{low.kappa:.2f} to {high.kappa:.2f}")
        0.00 to 0.80
    """
    low, _, high = ends_and_estimates(s, model, level)
    return low, high


def ends_and_estimates(
    s: Statistics, model: Model | Known, level: float = 0.95
) -> tuple[Drift, Drift, Drift]:
    """The lower ends, the median-unbiased estimates, and the upper ends."""
    score = two_sided(level)
    valid, q, (mu, se_mu) = _read(s, model)
    tables = interval_tables(model.rho)
    rows = np.full((3, 3, *valid.shape), np.nan)
    rows[:, 0, valid] = invert(ThetaCandidates, q, tables.theta, score) * (model.sigma**2 * s.T / 2)
    rows[:, 1, valid] = invert(KappaCandidates, q, tables.kappa, score) / s.T
    rows[:, 2, valid] = mu - score * se_mu, mu, mu + score * se_mu
    low, estimate, high = (Drift(*row) for row in rows)
    return low, estimate, high


def boundary_p_value(s: Statistics, model: Model | Known) -> Array:
    """Test the boundary θκ = σ²/2 against θκ > σ²/2, with the right size at short horizons too.

    The p-value comes from the simulated law of the signed root of the likelihood ratio. It is
    sensitive to σ, which must be the true one. The first call for a value of ρ builds its table,
    which takes about a second.

    Args:
        s: The sufficient statistics of one path or many, in continuous time. Those of a time grid
            reject a true boundary.
        model: A `Model` or a `Known`. Only σ, ρ and y0 are read.

    Returns:
        The p-value, for each path. A failed path gives NaN.

    Raises:
        InputError: σ, ρ or T is out of range.

    Example:
        >>> known = jhmc.Known(sigma=1, rho=0.5, y0=1)
        >>> s = jhmc.Statistics(T=30, Y_T=3.491, I1=50.99, I2=30.2, I3=16.35, I4=-1.792, I5=4.19)
        >>> print(f"{jhmc.boundary_p_value(s, known):.2f}")
        0.07
    """
    valid, q, _ = _read(s, model)
    tested = roots.for_boundary(q)
    p = np.full(valid.shape, np.nan)
    p[valid] = ndtr(-boundary_table(model.rho).score(tested.r, lattice.locate(q, tested)))
    return p[()]


def _read(s: Statistics, model: Model | Known) -> tuple[NDArray[np.bool_], Quadratic, Array]:
    """Which paths have a likelihood; theirs, in this package's units; and their μ̂ with its se."""
    sigma, rho, T = model.sigma, model.rho, s.T
    if not (0 < sigma < math.inf and -1 < rho < 1 and 0 < T < math.inf):
        raise InputError(
            "calibration needs sigma > 0, rho strictly between -1 and 1, and T > 0, and has "
            f"sigma = {sigma}, rho = {rho} and T = {T}"
        )
    fields = s.Y_T, s.I1, s.I2, s.I3, s.I4, s.I5, s.start(model)
    Y_T, I1, I2, I3, I4, I5, Y_0 = np.broadcast_arrays(*(np.asarray(x, float) for x in fields))
    s, unit = Statistics(T, Y_T, I1, I2, I3, I4, I5, Y_0), sigma**2 * T / 2
    with np.errstate(all="ignore"):  # a failed path is found below
        estimate, se = mle(s, model), standard_errors(s, model)
        m = T / I2 / unit
        columns = Quadratic(
            Y_0 / unit, m, I3 / I2 * (T / unit), np.sqrt(2 * m), estimate.kappa * T, se.kappa * T
        )
        both = np.array([*columns, estimate.mu, se.mu])
    valid = np.isfinite(both).all(axis=0) & (Y_0 > 0) & (Y_T > 0) & (m > 0) & (se.kappa > 0)
    kept = both[:, valid]
    return valid, Quadratic(*kept[:-2]), kept[-2:]
