"""The fit from prices and their variance."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.likelihood import calendar, findings, predictive
from jhmc.estimators.likelihood.maximum import solve
from jhmc.estimators.likelihood.maximum.intervals import Answers
from jhmc.estimators.likelihood.maximum.search import Maximum
from jhmc.estimators.likelihood.observed import checks
from jhmc.estimators.likelihood.observed.first_guess import joint_space
from jhmc.estimators.likelihood.observed.likelihood import Misfit, ObservedLikelihood, Transitions
from jhmc.estimators.likelihood.observed.merging import Merged, merge
from jhmc.estimators.likelihood.observed.regression import Regression, regress
from jhmc.estimators.likelihood.parameters import Parameters, Space, variance_coordinates
from jhmc.estimators.likelihood.records import (
    JUMP_PARAMETERS,
    MODEL,
    Fit,
    Mask,
    Observations,
    States,
    VarianceLaw,
)
from jhmc.estimators.likelihood.steps import Steps
from jhmc.estimators.likelihood.transition import JumpTerms, expected_variance
from jhmc.model.statistics import Array

FLOOR = 0.01  # of σ²h: a variance below it counts only as being below it
ALONE = "_variance_only"


class VarianceFit(NamedTuple):
    """The variance's own fit, and how it must be treated in the joint one."""

    top: Maximum | None
    floor: float
    misfit: Misfit | None
    leaps: Mask
    rounded: Mask  # steps too near 0 for the digits that the variance has
    diagnostics: dict[str, float]


def _fit_variance(data: Transitions, line: Regression, fitting: solve.Fitting) -> VarianceFit:
    """By its exact law or, if the data rule that out, by its first two moments."""
    n, floor = len(data.y), FLOOR * line.sigma**2 * data.mean_h
    rounded, ends = np.zeros(n, dtype=bool), np.append(data.y, data.y_next)
    if not ends.all() and (least := float(ends[ends > 0].min())) > 2 * floor:
        floor, rounded = least / 2, np.minimum(data.y, data.y_next) < 2.5 * least
    diagnostics = checks.of_variance(data, line, floor)
    space = Space(variance_coordinates(line.theta, line.kappa, line.sigma, data.mean_h, n))
    top = solve.solve(fitting.objective(ObservedLikelihood(data, floor, None), space))
    # Where the variance is mostly near 0, the regression's σ can be far too low.
    leaps = line.leaps(max(line.sigma, space.at(top.x).sigma if top else 0))
    misfit = None
    if top is None or leaps.any() or rounded.any() or findings.variance_misfit(diagnostics, n):
        misfit = Misfit(line.level, line.z * line.sigma)
        top = solve.solve(fitting.objective(ObservedLikelihood(data, floor, None, misfit), space))
    return VarianceFit(top, floor, misfit, leaps, rounded, diagnostics)


def fit_with_variance(
    obs: Observations, variance: Array, steps: Steps, answers: Answers, fitting: solve.Fitting
) -> Fit:
    merged = merge(obs, variance, steps)
    data = merged.data
    if min(np.ptp(data.y), np.ptp(data.y_next - data.y)) <= 1e-12 * data.y.max():
        raise InputError(
            "the variance is constant, or changes at a constant rate; check its column, or leave "
            "it out to estimate from the price alone"
        )
    line, n = regress(data), len(data.y)
    alone, floor, misfit, leaps, rounded, diagnostics = _fit_variance(data, line, fitting)
    diagnostics["years"] = steps.n * obs.dt
    moves = steps.of(np.diff(variance))
    at = steps.numbers[calendar.largest_steps(moves, merged.first, np.flatnonzero(leaps))]
    residuals = {"variance": steps.spread(line.z, merged.first)}
    fit = Fit({}, {}, at[:0], np.empty(0), at, residuals, diagnostics)

    top = None
    if alone is None:
        answers.withhold(findings.NOT_CONVERGED, "theta" + ALONE, "kappa" + ALONE)
    else:
        solve.give_variance(answers, alone, ALONE)
        priced, joint = joint_space(data, leaps | rounded, alone, misfit)
        likelihood = ObservedLikelihood(data, floor, priced, misfit)
        top = solve.solve(fitting.objective(likelihood, joint))
    if alone is None or top is None:
        answers.withhold(findings.NOT_CONVERGED, *MODEL, *JUMP_PARAMETERS)
        diagnostics |= checks.alignment(data.returns / np.sqrt(line.level), line.z)
        found = findings.with_variance(fit, answers, steps, n)
        return replace(fit, findings=[findings.FAILED, *found])

    solve.give_model(answers, top)
    no_jumps = solve.give_jumps_of_steps(answers, top, data.mean_h)
    diagnostics |= checks.scale(top) | {"risk_premium_z": checks.disagreement(alone, top)}
    p = joint.at(top.x)
    mix, terms = likelihood.mixture(joint.at(top.x[:, None, None]))
    chance = np.where(priced, 1 - mix.probability[0].sum(axis=0), np.nan)
    jumped = (chance > 0.5) & no_jumps.rejected
    q = (data.returns - p.mu * data.h) / np.sqrt(line.level)
    q /= np.sqrt(np.sum(q[~jumped] ** 2) / np.sum(~jumped))  # wild data may leave no step
    diagnostics |= checks.alignment(np.where(jumped, 0, q), line.z)
    residuals["price"] = steps.spread(q[~jumped], merged.first[~jumped])
    if diagnostics["kurtosis"] > findings.MISFIT_KURTOSIS and leaps.any():
        # A price that merely failed to follow a wild variance did not jump.
        jumped &= np.abs(q) > np.abs(line.z)
    at = np.flatnonzero(jumped)
    extra = 0.0 if misfit is None else float(likelihood.calm_part(p).sum())
    fit = replace(
        fit,
        jump_steps=steps.numbers[calendar.largest_steps(steps.returns, merged.first, at)],
        jump_sizes=solve.jump_size(p, mix.error[0], mix.variance[0]).mean(axis=0)[at],
        parameters={name: float(getattr(p, name)) for name in joint.names},
        last_variance=VarianceLaw(variance[-1:], np.ones(1)),
        log_likelihood=top.log_likelihood - extra,
        no_jumps=no_jumps._replace(log_likelihood=no_jumps.log_likelihood - extra),
    )
    if fitting.states:
        states = _states(p, terms, chance, variance, merged, steps)
        volatility = solve.expected_volatility(p, variance[-1], p.scale)
        fit = replace(fit, states=states, expected_volatility=volatility)
    return replace(fit, findings=list(findings.with_variance(fit, answers, steps, n)))


def _states(
    p: Parameters, terms: JumpTerms, chance: Array, variance: Array, merged: Merged, steps: Steps
) -> States:
    data = merged.data
    rows = np.arange(len(variance))
    if len(data.y) < steps.n:
        rows = np.unique(np.concatenate([[0, rows[-1]], merged.start, merged.end]))
    # Given only the variance at its start, a step's diffusion is taken as normal.
    integral = expected_variance(p, data.y, data.h) * data.h
    scores = predictive.mixture_scores(
        data.returns,
        np.exp(terms.log_weight[0]),
        p.mu * data.h - integral / 2 + terms.mean[0],
        p.scale**2 * integral + terms.variance[0] + data.return_noise,
    )
    by_step = np.full((3, len(rows)), np.nan)
    by_step[:, np.searchsorted(rows, merged.end)] = chance, *scores
    y = variance[rows]
    return States(rows, y, y, y, y, *by_step)
