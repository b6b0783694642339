"""The filtered and smoothed states of a hidden variance, by row."""

import numpy as np

from jhmc.estimators.likelihood import predictive
from jhmc.estimators.likelihood.hidden.likelihood import Periods, Smoothed
from jhmc.estimators.likelihood.hidden.periods import FilterInput
from jhmc.estimators.likelihood.maximum.search import Maximum
from jhmc.estimators.likelihood.records import States
from jhmc.estimators.likelihood.transition import jump_terms, return_law, term_count
from jhmc.model.statistics import Array


def hidden_states(top: Maximum, given: FilterInput, smoothed: Smoothed) -> States:
    periods, x, ends = given.periods, smoothed.chain.x[0], given.ends
    chance = smoothed.jump_probability
    if (within := given.within) is not None:
        chance = -np.expm1(np.bincount(within.period, np.log1p(-within.jumps.probability)))
    seen = ~np.isnan(periods.returns)
    scores = return_scores(top, periods, smoothed)
    by_step = np.full((3, len(seen) + 1), np.nan)
    by_step[:, 1:][:, seen] = chance[seen], *scores
    filtered = smoothed.filtered[ends]
    low, high = predictive.band(x, filtered)
    return States(
        given.rows, filtered @ x**2, low, high, smoothed.variance[ends], *by_step[:, ends]
    )


def return_scores(top: Maximum, periods: Periods, smoothed: Smoothed) -> tuple[Array, Array]:
    """The log density and the normal score of each return that was seen, given the past."""
    p, chain, h = top.objective.space.at(top.x[:, None, None]), smoothed.chain, periods.h
    slope = p.rho * np.cos(p.night_angle) * periods.seen
    mean, variance = return_law(p, chain.move, h * periods.seen, slope, 1 - slope**2)
    jumps = jump_terms(p, h, term_count(h))
    seen, shape = ~np.isnan(periods.returns), (-1, chain.x.shape[1])
    return predictive.filtered_scores(
        periods.returns[seen],
        smoothed.filtered[:-1][seen],
        np.exp(chain.log_transition + jumps.log_weight).reshape(shape),
        (mean + jumps.mean).reshape(shape),
        (variance + jumps.variance + periods.return_noise).reshape(shape),
    )
