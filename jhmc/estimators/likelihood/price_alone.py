"""The fit with the variance hidden: from prices alone, or with a realised variance."""

import math
from dataclasses import replace

import numpy as np

from jhmc.estimators.likelihood import findings, predictive, solve
from jhmc.estimators.likelihood.calendar import largest_steps
from jhmc.estimators.likelihood.first_guess import hidden_space
from jhmc.estimators.likelihood.hidden import FINE, ROUGH, HiddenLikelihood, Periods, Smoothed
from jhmc.estimators.likelihood.intervals import Answers
from jhmc.estimators.likelihood.parameters import NUDGE, Parameters
from jhmc.estimators.likelihood.periods import Prepared, prepare
from jhmc.estimators.likelihood.records import JUMP_PARAMETERS, Fit, Observations, States
from jhmc.estimators.likelihood.search import Maximum, refine
from jhmc.estimators.likelihood.steps import Steps
from jhmc.estimators.likelihood.transition import feller_ratio, jump_terms, return_law, term_count
from jhmc.model.statistics import Array
from jhmc.theory.intervals import Z95

# Returns from a variance within one step's sd of 0 are far from normal. With this share of them,
# as at a Feller ratio of 0.25 in daily rows, ρ is off by about one standard error.
MOST_NEAR_ZERO = 0.25


def fit_price_alone(obs: Observations, steps: Steps, answers: Answers, job: solve.Job) -> Fit:
    prepared = prepare(obs, steps, job)
    periods, within = prepared.periods, prepared.within
    rough, likelihood = (HiddenLikelihood(periods, job.compiled, each) for each in (ROUGH, FINE))
    top = solve.solve(job.objective(rough, hidden_space(periods, jumps=within is None)))
    top = top and refine(top, likelihood)
    diagnostics = {"years": steps.n * obs.dt, **prepared.diagnostics}
    nothing = np.empty(0, dtype=np.intp)
    fit = Fit({}, {}, nothing, np.empty(0), nothing, {}, diagnostics)
    if top is None:
        answers.withhold(findings.NOT_CONVERGED, *solve.MODEL, *JUMP_PARAMETERS)
        return replace(fit, findings=[findings.FAILED, *findings.price_alone(fit, answers)])

    p, smoothed = top.objective.space.at(top.x), likelihood.smooth(top.objective.space, top.x)
    if not solve.variance_moves(top, periods.h):
        answers.withhold(findings.STEADY, "kappa", "sigma", "rho", "feller_ratio")
    if likelihood.lay_out(p).coarse > 1.3:
        answers.withhold(findings.TOO_SLOW, "kappa", "sigma", "rho", "feller_ratio")
    if feller_ratio(p) < 1 and _near_zero(p, periods.h, smoothed) > MOST_NEAR_ZERO:
        answers.withhold(findings.NEAR_ZERO, "mu", "sigma", "rho", "feller_ratio")
    solve.give_model(answers, top)
    diagnostics["risk_premium_z"] = _disagreement(top, periods)
    if obs.realised is not None:
        diagnostics |= {"realised_scale": p.scale**-2, "realised_noise": p.reading_noise}
    log_likelihood = smoothed.log_likelihood
    if within is None:
        fit = _with_jumps(fit, top, prepared, smoothed, steps, answers)
    else:
        fit, p = _with_jumps_within(fit, top, prepared, steps, answers)
        log_likelihood += fit.no_jumps.statistic / 2 if fit.no_jumps else 0
    if job.states:
        states = _states(top, prepared, smoothed)
        volatility = solve.expected_volatility(p, states.variance[-1])
        fit = replace(fit, states=states, expected_volatility=volatility)
        if periods.realised is None and periods.nights is None:
            log_likelihood = float(np.nansum(states.log_density))  # of the returns, not their bins
    if fit.no_jumps is not None:
        without = log_likelihood - fit.no_jumps.statistic / 2
        fit = replace(fit, no_jumps=fit.no_jumps._replace(log_likelihood=without))
    found = list(findings.price_alone(fit, answers))
    return replace(fit, log_likelihood=log_likelihood, findings=found)


def _near_zero(p: Parameters, h: float, smoothed: Smoothed) -> float:
    """The share of the time that √Y spends within one step's sd of 0."""
    x, below = smoothed.chain.x[0], np.cumsum(smoothed.filtered.mean(axis=0))
    return float(np.interp(p.sigma * math.sqrt(h) / 2, x + (x[1] - x[0]) / 2, below, left=0))


def _disagreement(top: Maximum, periods: Periods) -> float:
    """Hausman's statistic for the mean return: the plain average against the model's."""
    p = top.objective.space.nudged(top.x)
    rate = p.mu[:, 0] * periods.seen
    if p.intensity is not None:
        rate = rate + (p.intensity * np.expm1(p.jump_mean + p.jump_sd**2 / 2))[:, 0]
    simple = np.expm1(periods.returns)
    mean, time = np.nanmean(simple), np.count_nonzero(~np.isnan(simple)) * periods.h
    shares = np.nan_to_num(simple - mean) / ((1 + mean) * time)
    shares -= top.influence @ (rate[1:] - rate[0]) / NUDGE
    # Where the variance hardly moves the two are one estimate, and differ only by rounding.
    error = max(np.linalg.norm(shares), 0.3 * np.nanstd(simple) / math.sqrt(time * periods.h))
    return float((np.log1p(mean) / periods.h - rate[0]) / error)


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


def _with_jumps(
    fit: Fit, top: Maximum, prepared: Prepared, smoothed: Smoothed, steps: Steps, answers: Answers
) -> Fit:
    """Add the jumps, where they are part of the filter."""
    no_jumps = solve.give_jumps_of_steps(answers, top, prepared.periods.h)
    p, h = top.objective.space.at(top.x), prepared.periods.h
    seen = ~np.isnan(prepared.periods.returns)
    y = smoothed.variance
    variance = (h * (y[1:] + y[:-1]) / 2)[seen]
    r, chance = (
        prepared.periods.returns[seen] - p.mu * h + variance / 2,
        smoothed.jump_probability[seen],
    )

    squares = (1 - chance) * r * r + chance * variance
    time = len(r) * h
    doubt = max((chance * (1 - chance)) @ (r * r - variance) ** 2, _unseen_jumps(top, time))
    _give_mean_variance(
        answers, squares.sum() / time, math.sqrt(2 / 3 * squares @ squares + doubt) / time
    )

    jumped = (chance > 0.5) & no_jumps.rejected
    at = np.flatnonzero(jumped)
    residuals = steps.spread((r / np.sqrt(variance))[~jumped], prepared.first[~jumped])
    return replace(
        fit,
        jump_steps=steps.numbers[largest_steps(steps.returns, prepared.first, at)],
        jump_sizes=solve.jump_size(p, r[at], variance[at]),
        residuals={"price": residuals},
        no_jumps=no_jumps,
    )


def _with_jumps_within(
    fit: Fit, top: Maximum, prepared: Prepared, steps: Steps, answers: Answers
) -> tuple[Fit, Parameters]:
    """Add the jumps, where intraday returns showed them."""
    within, p = prepared.within, top.objective.space.at(top.x)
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


def _states(top: Maximum, prepared: Prepared, smoothed: Smoothed) -> States:
    periods, x, ends = prepared.periods, smoothed.chain.x[0], prepared.ends
    chance = smoothed.jump_probability
    if (within := prepared.within) is not None:
        chance = -np.expm1(np.bincount(within.period, np.log1p(-within.jumps.probability)))
    seen = ~np.isnan(periods.returns)
    law = _return_law(top.objective.space.at(top.x[:, None, None]), periods, smoothed)
    scores = predictive.filtered_scores(periods.returns[seen], smoothed.filtered[:-1][seen], *law)
    by_step = np.full((3, len(seen) + 1), np.nan)
    by_step[:, 1:][:, seen] = chance[seen], *scores
    filtered = smoothed.filtered[ends]
    low, high = predictive.band(x, filtered)
    return States(
        prepared.rows, filtered @ x**2, low, high, smoothed.variance[ends], *by_step[:, ends]
    )


def _return_law(p: Parameters, periods: Periods, smoothed: Smoothed) -> tuple[Array, Array, Array]:
    """The weight, mean and variance of each normal in a return's law, for each starting node."""
    chain, h = smoothed.chain, periods.h
    slope = p.rho * np.cos(p.night_angle) * periods.seen
    mean, variance = return_law(p, chain.move, h * periods.seen, slope, 1 - slope**2)
    jumps = jump_terms(p, h, term_count(h))
    shape = (-1, chain.x.shape[1])
    return (
        np.exp(chain.log_transition + jumps.log_weight).reshape(shape),
        (mean + jumps.mean).reshape(shape),
        (variance + jumps.variance + periods.return_noise).reshape(shape),
    )
