"""The variance through time, and each return's place in its predictive law."""

import math

import numpy as np

from jhmc.estimators.likelihood.calendar.periods import FilterInput
from jhmc.estimators.likelihood.calendar.transitions import Merged
from jhmc.estimators.likelihood.inference import predictive
from jhmc.estimators.likelihood.maximiser.space import Parameters
from jhmc.estimators.likelihood.models.hidden import HiddenModel, Smoothed
from jhmc.estimators.likelihood.parts.jumps import Mixture
from jhmc.estimators.likelihood.parts.variance import SquareRoot
from jhmc.estimators.likelihood.records import States
from jhmc.model.statistics import Array


def hidden_states(
    model: HiddenModel, p: Parameters, data: FilterInput, smoothed: Smoothed, chance: Array
) -> States:
    """`chance` is that of a jump in each period."""
    returns, discrete = data.periods.returns, smoothed.discrete
    x, known = discrete.x[0], ~np.isnan(returns)
    mean, variance = model.returns.law(p.columns(), discrete.move, discrete.jumps)
    terms = (np.exp(discrete.log_weight), mean, variance)
    law = _fewer_terms(*(each.reshape(each.shape[1], -1, len(x)) for each in terms))
    unit = 0.3 * math.sqrt(p.theta * data.periods.h)
    ahead = predictive.Predictive(returns, unit, smoothed.filtered[:-1], law)
    log_density = smoothed.log_densities if model.returns_only else ahead.log_densities()
    residual = ahead.normal_scores()
    by_step = np.full((3, len(known) + 1), np.nan)
    by_step[:, 1:] = np.where(known, [chance, log_density, residual], np.nan)
    by_row = (smoothed.filtered @ x**2, *predictive.band(x, smoothed.filtered), smoothed.variance)
    return States(data.rows, *(each[data.ends] for each in (*by_row, *by_step)))


def _fewer_terms(weight: Array, mean: Array, variance: Array) -> list[Array]:
    """From terms by jumps, diagonal and node. A jump drowns the differences between diagonals."""
    total = weight[1:].sum(axis=1)
    centre = (weight * mean)[1:].sum(axis=1) / total
    spread = (weight * (variance + mean * mean))[1:].sum(axis=1) / total - centre * centre
    return [
        np.vstack(pair) for pair in ((weight[0], total), (mean[0], centre), (variance[0], spread))
    ]


def observed_states(
    p: Parameters, jumps: Mixture, chance: Array, variance: Array, merged: Merged
) -> States:
    data = merged.data
    rows = np.arange(len(variance))
    if (merged.end - merged.start > 1).any():
        rows = np.unique(np.concatenate([[0, rows[-1]], merged.start, merged.end]))
    # Given only the variance at its start, a step's diffusion is taken as normal.
    integral = SquareRoot.mean_ahead(p, data.y, data.h) * data.h
    scores = predictive.mixture_scores(
        data.returns,
        np.exp(jumps.log_weight[0]),
        p.mu * data.h - integral / 2 + jumps.mean[0],
        p.scale**2 * integral + jumps.variance[0] + data.return_noise,
    )
    by_step = np.full((3, len(rows)), np.nan)
    by_step[:, np.searchsorted(rows, merged.end)] = chance, *scores
    y = variance[rows]
    return States(rows, y, y, y, y, *by_step)
