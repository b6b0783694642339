"""Splitting the returns into jumps and diffusion, once a hidden variance is fitted."""

import math
from dataclasses import replace

import numpy as np

from jhmc.estimators.likelihood import findings
from jhmc.estimators.likelihood.calendar import largest_steps
from jhmc.estimators.likelihood.hidden.likelihood import Smoothed
from jhmc.estimators.likelihood.hidden.periods import FilterInput
from jhmc.estimators.likelihood.maximum import solve
from jhmc.estimators.likelihood.maximum.intervals import Answers
from jhmc.estimators.likelihood.maximum.search import Maximum
from jhmc.estimators.likelihood.parameters import NUDGE, Parameters
from jhmc.estimators.likelihood.records import JUMP_PARAMETERS, Fit
from jhmc.estimators.likelihood.steps import Steps
from jhmc.theory.intervals import Z95


def _give_mean_variance(answers: Answers, value: float, se: float) -> None:
    reach = np.exp(Z95 * se / value)
    answers.give("mean_variance", value, se, value / reach, value * reach)


def _unseen_jumps(top: Maximum, time: float) -> float:
    """The variance, given the data, of the sum of the squared jumps.

    It is that of its estimate, less what would be left if every jump were seen.
    """
    p = top.objective.space.nudged(top.x)
    mean2, sd2, count = p.jump_mean[:, 0] ** 2, p.jump_sd[:, 0] ** 2, p.intensity[:, 0] * time
    total = count * (mean2 + sd2)
    slope = (total[1:] - total[0]) / NUDGE
    seen = count * (mean2**2 + 6 * mean2 * sd2 + 3 * sd2**2)
    return float(slope @ top.covariance @ slope - seen[0])


def with_jumps(
    fit: Fit, top: Maximum, given: FilterInput, smoothed: Smoothed, steps: Steps, answers: Answers
) -> Fit:
    """Add the jumps, where they are part of the filter."""
    no_jumps = solve.give_jumps_of_steps(answers, top, given.periods.h)
    p, h = top.objective.space.at(top.x), given.periods.h
    seen = ~np.isnan(given.periods.returns)
    y = smoothed.variance
    variance = (h * (y[1:] + y[:-1]) / 2)[seen]
    r = given.periods.returns[seen] - p.mu * h + variance / 2
    chance = smoothed.jump_probability[seen]

    squares = (1 - chance) * r * r + chance * variance
    time = len(r) * h
    doubt = max((chance * (1 - chance)) @ (r * r - variance) ** 2, _unseen_jumps(top, time))
    error = math.sqrt(2 / 3 * squares @ squares + doubt)
    _give_mean_variance(answers, squares.sum() / time, error / time)

    jumped = (chance > 0.5) & no_jumps.rejected
    at = np.flatnonzero(jumped)
    residuals = steps.spread((r / np.sqrt(variance))[~jumped], given.first[~jumped])
    return replace(
        fit,
        jump_steps=steps.numbers[largest_steps(steps.returns, given.first, at)],
        jump_sizes=solve.jump_size(p, r[at], variance[at]),
        residuals={"price": residuals},
        no_jumps=no_jumps,
    )


def with_jumps_within(
    fit: Fit, top: Maximum, given: FilterInput, steps: Steps, answers: Answers
) -> tuple[Fit, Parameters]:
    """Add the jumps, where intraday returns showed them."""
    within, p = given.within, top.objective.space.at(top.x)
    assert within is not None
    _give_mean_variance(answers, *within.mean_variance)
    jumps = within.jumps
    jumped = (jumps.probability > 0.5) & bool(jumps.no_jumps and jumps.no_jumps.rejected)
    residuals = steps.spread(
        (within.bars / np.sqrt(jumps.variance))[~jumped], within.first[~jumped]
    )
    fit = replace(fit, residuals={"price": residuals})
    if jumps.top is None or jumps.no_jumps is None:
        answers.withhold(findings.NOT_CONVERGED, *JUMP_PARAMETERS)
        return fit, p
    solve.give_jumps(answers, jumps.top, jumps.no_jumps)
    law, at = jumps.top.objective.space.at(jumps.top.x), np.flatnonzero(jumped)
    fit = replace(
        fit,
        jump_steps=steps.numbers[largest_steps(steps.returns, within.first, at)],
        jump_sizes=solve.jump_size(law, within.bars[at], jumps.variance[at]),
        no_jumps=jumps.no_jumps,
    )
    return fit, p._replace(intensity=law.intensity, jump_mean=law.jump_mean, jump_sd=law.jump_sd)
