"""The fit with the variance hidden: from prices alone, or with a realised variance."""

import math
from dataclasses import replace

import numpy as np

from jhmc.estimators.likelihood import findings
from jhmc.estimators.likelihood.hidden.first_guess import hidden_space
from jhmc.estimators.likelihood.hidden.jumps import with_jumps, with_jumps_within
from jhmc.estimators.likelihood.hidden.likelihood import (
    FINE,
    ROUGH,
    HiddenLikelihood,
    Periods,
    Smoothed,
)
from jhmc.estimators.likelihood.hidden.periods import prepare
from jhmc.estimators.likelihood.hidden.states import hidden_states
from jhmc.estimators.likelihood.maximum import solve
from jhmc.estimators.likelihood.maximum.intervals import Answers
from jhmc.estimators.likelihood.maximum.search import Maximum, refine
from jhmc.estimators.likelihood.parameters import NUDGE, Parameters
from jhmc.estimators.likelihood.records import (
    JUMP_PARAMETERS,
    MODEL,
    Fit,
    Observations,
    VarianceLaw,
)
from jhmc.estimators.likelihood.steps import Steps
from jhmc.estimators.likelihood.transition import feller_ratio

# Returns from a variance within one step's sd of 0 are far from normal. With this share of them,
# as at a Feller ratio of 0.25 in daily rows, ρ is off by about one standard error.
MOST_NEAR_ZERO = 0.25


def fit_price_alone(
    obs: Observations, steps: Steps, answers: Answers, fitting: solve.Fitting
) -> Fit:
    given = prepare(obs, steps, fitting)
    periods, within = given.periods, given.within
    rough, likelihood = (
        HiddenLikelihood(periods, fitting.compiled, each) for each in (ROUGH, FINE)
    )
    top = solve.solve(fitting.objective(rough, hidden_space(periods, jumps=within is None)))
    top = top and refine(top, likelihood)
    diagnostics = {"years": steps.n * obs.dt, **given.diagnostics}
    nothing = np.empty(0, dtype=np.intp)
    fit = Fit({}, {}, nothing, np.empty(0), nothing, {}, diagnostics)
    if top is None:
        answers.withhold(findings.NOT_CONVERGED, *MODEL, *JUMP_PARAMETERS)
        return replace(fit, findings=[findings.FAILED, *findings.price_alone(fit, answers)])

    p, smoothed = top.objective.space.at(top.x), likelihood.smooth(top.objective.space, top.x)
    _withhold(answers, top, likelihood, smoothed)
    solve.give_model(answers, top)
    diagnostics["risk_premium_z"] = _disagreement(top, periods)
    if obs.realised is not None:
        diagnostics |= {"realised_scale": p.scale**-2, "realised_noise": p.reading_noise}
    log_likelihood = smoothed.log_likelihood
    if within is None:
        fit = with_jumps(fit, top, given, smoothed, steps, answers)
    else:
        fit, p = with_jumps_within(fit, top, given, steps, answers)
        log_likelihood += fit.no_jumps.statistic / 2 if fit.no_jumps else 0
    names = (*top.objective.space.names, *JUMP_PARAMETERS)
    fit = replace(
        fit,
        parameters={
            name: float(getattr(p, name)) for name in names if getattr(p, name) is not None
        },
        last_variance=VarianceLaw(smoothed.chain.x[0] ** 2, smoothed.filtered[-1]),
    )
    if fitting.states:
        states = hidden_states(top, given, smoothed)
        volatility = solve.expected_volatility(p, states.variance[-1])
        fit = replace(fit, states=states, expected_volatility=volatility)
        if periods.realised is None and periods.nights is None:
            log_likelihood = float(np.nansum(states.log_density))  # of the returns, not their bins
    if fit.no_jumps is not None:
        without = log_likelihood - fit.no_jumps.statistic / 2
        fit = replace(fit, no_jumps=fit.no_jumps._replace(log_likelihood=without))
    found = list(findings.price_alone(fit, answers))
    return replace(fit, log_likelihood=log_likelihood, findings=found)


def _withhold(
    answers: Answers, top: Maximum, likelihood: HiddenLikelihood, smoothed: Smoothed
) -> None:
    """What the filter cannot tell from these data."""
    p, h = top.objective.space.at(top.x), likelihood.periods.h
    if not solve.variance_moves(top, h):
        answers.withhold(findings.STEADY, "kappa", "sigma", "rho", "feller_ratio")
    if likelihood.lay_out(p).coarse > 1.3:
        answers.withhold(findings.TOO_SLOW, "kappa", "sigma", "rho", "feller_ratio")
    if feller_ratio(p) < 1 and _near_zero(p, h, smoothed) > MOST_NEAR_ZERO:
        answers.withhold(findings.NEAR_ZERO, "mu", "sigma", "rho", "feller_ratio")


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
