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

MOST_RHO = 0.95  # in a return's predictive law beside an observed variance; more needs more nodes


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
    weight, mean, spread = _diffusion_ahead(p, data.y, data.h)
    terms = np.broadcast_arrays(
        weight * np.exp(jumps.log_weight[0, :, None]),
        mean + jumps.mean[0, :, None],
        spread + jumps.variance[0, :, None] + data.return_noise,
    )
    scores = predictive.mixture_scores(data.returns, *(x.reshape(-1, len(data.y)) for x in terms))
    by_step = np.full((3, len(rows)), np.nan)
    by_step[:, np.searchsorted(rows, merged.end)] = chance, *scores
    y = variance[rows]
    return States(rows, y, y, y, y, *by_step)


def _diffusion_ahead(p: Parameters, y: Array, h: Array | float) -> tuple[Array, Array, Array]:
    """The return without jumps, given only y at its start, as normals by node and step.

    A single normal would lack the skew that ρ gives it. So the next variance is a squared normal
    with the right two moments (Andersen, 2008), and the nodes are values of that normal.
    """
    rho = min(max(p.rho, -MOST_RHO), MOST_RHO)
    spacing = 1.2 * math.sqrt(1 - rho**2) / max(abs(rho), 0.8)
    z = spacing * np.arange(-(reach := math.ceil(6 / spacing)), reach + 1)[:, None]
    weight = np.exp(-z * z / 2) / np.exp(-z * z / 2).sum()

    decay, gone = np.exp(-p.kappa * h), -np.expm1(-p.kappa * h)
    mean_next = p.theta * gone + y * decay
    variance_next = p.sigma**2 * gone * (p.theta * gone / 2 + y * decay) / p.kappa
    central = np.sqrt(np.maximum(1 - variance_next / (2 * mean_next**2), 0))
    surprise = mean_next * ((np.sqrt(central) + np.sqrt(1 - central) * z) ** 2 - 1)

    mean_integral = SquareRoot.mean_ahead(p, y, h) * h
    pull = np.tanh(p.kappa * h / 2)  # κ times the slope of ∫Y dt on the next variance
    integral = np.maximum(mean_integral + pull / p.kappa * surprise, 1e-3 * mean_integral)
    shock = (1 + pull) * surprise / p.sigma
    # What the nodes leave unexplained of ∫√Y dW joins the price's own noise.
    explained = np.minimum((weight * shock**2).sum(axis=0) / mean_integral, 1)
    mean = p.mu * h - integral / 2 + p.scale * rho * shock
    return weight, mean, p.scale**2 * (1 - rho**2 * explained) * integral
