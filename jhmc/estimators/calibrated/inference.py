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
    """The lower and the upper ends of intervals with equal tails, also at short horizons.

    Those of θ and κ come from the simulated law of the signed root, and may
    be 0 or infinite. μ's are Wald's. A failed path gives NaN. Of `model` it reads only σ, ρ and
    y0, and it takes the Feller ratio to be at least 1. The first call for a |ρ| builds its tables.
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
    """The p-value of θκ = σ²/2 against θκ > σ²/2, also at short horizons.

    It comes from the simulated law of the signed root, and needs statistics
    in continuous time: a grid's reject a true boundary. A failed path gives NaN. Of `model` it
    reads only σ, ρ and y0. The first call for a |ρ| builds its table.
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
    given = s.Y_T, s.I1, s.I2, s.I3, s.I4, s.I5, s.start(model)
    Y_T, I1, I2, I3, I4, I5, Y_0 = np.broadcast_arrays(*(np.asarray(x, float) for x in given))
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
