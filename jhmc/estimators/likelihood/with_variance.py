"""The fit from prices and their variance."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.likelihood import calendar, findings, predictive, solve
from jhmc.estimators.likelihood.intervals import Answers, sandwich_variance
from jhmc.estimators.likelihood.observed import Misfit, ObservedLikelihood, Transitions
from jhmc.estimators.likelihood.parameters import (
    Coordinate,
    Parameters,
    Space,
    drift_coordinate,
    jump_coordinates,
    jump_day,
    variance_coordinates,
)
from jhmc.estimators.likelihood.records import (
    JUMP_PARAMETERS,
    Fit,
    Index,
    Mask,
    Observations,
    States,
)
from jhmc.estimators.likelihood.regression import Regression, regress
from jhmc.estimators.likelihood.search import Maximum
from jhmc.estimators.likelihood.steps import Steps, time_of_day, typical_size, variance_ratio
from jhmc.estimators.likelihood.transition import JumpTerms, expected_variance, move
from jhmc.model.statistics import Array

FEWEST_PERIODS = 250
MOST_STEPS = 50_000  # of undated intraday rows without noise: more cost time, and tell little
FLOOR = 0.01  # of σ²h: a variance below it counts only as being below it
# Of ∫Y dt given a step's ends. Above it, as between two values near 0, the return is so far
# from normal that it would pass for a jump, and it is left out.
MOST_RELATIVE_VARIANCE = 0.3
ALONE = "_variance_only"


class Merged(NamedTuple):
    data: Transitions
    first: Index  # of each transition, among the ordinary steps
    start: Index  # its rows
    end: Index


def merge(obs: Observations, variance: Array, steps: Steps) -> Merged:
    """Intraday steps into unbroken runs of up to a day, which microstructure hardly touches."""
    days = calendar.days(obs, steps, FEWEST_PERIODS)
    ratio, ratio_se = variance_ratio(steps.returns, 2)
    noisy = days.length > 1 and ratio - 1 > 3 * ratio_se
    if steps.clock is None and not noisy:
        days = calendar.even_periods(steps, min(days.length, -(-steps.n // MOST_STEPS)))
    first = np.flatnonzero(days.opens | (np.diff(steps.numbers, prepend=-2) > 1))
    count = np.diff(first, append=steps.n)
    length = 1.0 * count
    if steps.clock is not None:
        length = np.add.reduceat(time_of_day(steps.returns, steps.clock), first)
        # Few different lengths save time. Rounding to 0.5% is far within the pattern's error.
        length = days.length * np.exp(np.round(200 * np.log(length / days.length)) / 200)
    lengths, which = np.unique(length * obs.dt, return_inverse=True)
    start = steps.numbers[first]
    end = start + count
    noise = steps.returns.var() * (1 - 1 / ratio) * 2 if noisy else 0.0
    returns = obs.log_price[end] - obs.log_price[start]
    data = Transitions(variance[start], variance[end], returns, lengths, which, noise)
    return Merged(data, first, start, end)


def fit_with_variance(
    obs: Observations, variance: Array, steps: Steps, answers: Answers, job: solve.Job
) -> Fit:
    merged = merge(obs, variance, steps)
    data = merged.data
    if min(np.ptp(data.y), np.ptp(data.y_next - data.y)) <= 1e-12 * data.y.max():
        raise InputError(
            "the variance is constant, or changes at a constant rate; check its column, or leave "
            "it out to estimate from the price alone"
        )
    line, n = regress(data), len(data.y)
    floor = FLOOR * line.sigma**2 * data.mean_h
    rounded = np.zeros(n, dtype=bool)
    if not variance.all() and (least := float(variance[variance > 0].min())) > 2 * floor:
        floor, rounded = least / 2, np.minimum(data.y, data.y_next) < 2.5 * least
    diagnostics = {"years": steps.n * obs.dt, **_checks(data, line, floor)}
    space = Space(variance_coordinates(line.theta, line.kappa, line.sigma, data.mean_h, n))
    alone = solve.solve(job.objective(ObservedLikelihood(data, floor, None), space))
    # Where the variance is mostly near 0, the regression's σ can be far too low.
    leaps = line.leaps(max(line.sigma, space.at(alone.x).sigma if alone else 0))
    misfit = None
    if alone is None or leaps.any() or rounded.any() or findings.variance_misfit(diagnostics, n):
        misfit = Misfit(line.level, line.z * line.sigma)
        alone = solve.solve(job.objective(ObservedLikelihood(data, floor, None, misfit), space))

    moves = steps.of(np.diff(variance))
    at = steps.numbers[calendar.largest_steps(moves, merged.first, np.flatnonzero(leaps))]
    residuals = {"variance": steps.spread(line.z, merged.first)}
    fit = Fit({}, {}, at[:0], np.empty(0), at, residuals, diagnostics)
    top = None
    if alone is None:
        answers.withhold(findings.NOT_CONVERGED, "theta" + ALONE, "kappa" + ALONE)
    else:
        solve.give_variance(answers, alone, ALONE)
        priced, joint = _joint_space(data, leaps | rounded, alone, misfit)
        likelihood = ObservedLikelihood(data, floor, priced, misfit)
        top = solve.solve(job.objective(likelihood, joint))
    if alone is None or top is None:
        answers.withhold(findings.NOT_CONVERGED, *solve.MODEL, *JUMP_PARAMETERS)
        diagnostics |= _alignment(data.returns / np.sqrt(line.level), line.z)
        return replace(
            fit, findings=[findings.FAILED, *findings.with_variance(fit, answers, steps, n)]
        )

    solve.give_model(answers, top)
    no_jumps = solve.give_jumps_of_steps(answers, top, data.mean_h)
    diagnostics |= _scale(top) | {"risk_premium_z": _disagreement(alone, top)}
    p = joint.at(top.x)
    mix, terms = likelihood.mixture(joint.at(top.x[:, None, None]))
    chance = np.where(priced, 1 - mix.probability[0], np.nan)
    jumped = (chance > 0.5) & no_jumps.rejected
    q = (data.returns - p.mu * data.h) / np.sqrt(line.level)
    q /= np.sqrt(np.mean(q[~jumped] ** 2))
    diagnostics |= _alignment(np.where(jumped, 0, q), line.z)
    residuals["price"] = steps.spread(q[~jumped], merged.first[~jumped])
    if diagnostics["kurtosis"] > findings.MISFIT_KURTOSIS and leaps.any():
        # A price that merely failed to follow a wild variance did not jump.
        jumped &= np.abs(q) > np.abs(line.z)
    at = np.flatnonzero(jumped)
    fit = replace(
        fit,
        jump_steps=steps.numbers[calendar.largest_steps(steps.returns, merged.first, at)],
        jump_sizes=solve.jump_size(p, mix.error[0, at], mix.variance[0, at]),
        log_likelihood=top.log_likelihood,
        no_jumps=no_jumps,
    )
    if job.states:
        states = _states(p, terms, chance, variance, merged, steps)
        volatility = solve.expected_volatility(p, variance[-1], p.scale)
        fit = replace(fit, states=states, expected_volatility=volatility)
    return replace(fit, findings=list(findings.with_variance(fit, answers, steps, n)))


def _joint_space(
    data: Transitions, unusable: Mask, alone: Maximum, misfit: Misfit | None
) -> tuple[Mask, Space]:
    """The steps whose returns count, and the coordinates, starting from the variance's own fit."""
    space, h = alone.objective.space, data.mean_h
    m = move(space.at(alone.x[:, None, None]), np.sqrt(data.y), np.sqrt(data.y_next), data.h)
    relative = m.integral_variance[0] / m.integral[0] ** 2
    relative[unusable] = np.inf
    priced = relative <= max(MOST_RELATIVE_VARIANCE, np.sort(relative)[:15].max())
    root, r = np.sqrt(m.integral[0, priced]), data.returns[priced]
    u, shock = (r - np.median(r)) / root, m.shock[0, priced] / root
    calm = np.abs(u) <= 4 * typical_size(u)
    for _ in range(2):
        slope = u[calm] @ shock[calm] / (shock[calm] @ shock[calm])
        rest = u - slope * shock
        calm = np.abs(rest) <= 3.5 * typical_size(rest)
    scale = math.hypot(slope, typical_size(rest))
    # The free scale would let jumps of a day's size hide in long steps, and so exaggerate ρ.
    day = math.sqrt(h * jump_day(h))
    coordinates = [
        *(c._replace(start=x) for c, x in zip(space.coordinates, alone.x, strict=True)),
        Coordinate(
            "rho", "tanh", low=-7, high=7, start=np.arctanh(np.clip(slope / scale, -0.9999, 0.9999))
        ),
        drift_coordinate(r[calm], h),
        Coordinate("scale", "exp", scale),
        *jump_coordinates(
            scale**2 * np.mean(root**2) / h, h, day, len(r) * h, (rest * root)[~calm]
        ),
    ]
    if misfit is not None:
        calm_sigma = math.sqrt(np.mean(misfit.standardised[priced] ** 2))
        coordinates.append(Coordinate("calm_sigma", "exp", calm_sigma))
    return priced, Space(coordinates)


def _checks(data: Transitions, line: Regression, floor: float) -> dict[str, float]:
    z, squares = line.z, line.z**2
    unchanged = (data.y == data.y_next) & (data.y > floor)
    return {
        "kurtosis": len(z) * (squares @ squares) / squares.sum() ** 2,
        "variance_autocorrelation": z[:-1] @ z[1:] / squares.sum(),
        "variance_autocorrelation_se": math.sqrt(squares[:-1] @ squares[1:]) / squares.sum(),
        "variance_unchanged": unchanged.mean(),
    }


def _alignment(q: Array, z: Array) -> dict[str, float]:
    norm = np.sqrt((q @ q) * (z @ z))
    return {
        "correlation_variance_late": q[:-1] @ z[1:] / norm,
        "correlation_variance_early": q[1:] @ z[:-1] / norm,
    }


def _influence(top: Maximum, name: str) -> tuple[float, Array]:
    """A parameter's estimate, and each step's share in its error."""
    space = top.objective.space
    k = space.names.index(name)
    c = space.coordinates[k]
    return c.value(top.x[k]), c.slope(top.x[k]) * top.influence[:, k]


def _scale(top: Maximum) -> dict[str, float]:
    scale, shares = _influence(top, "scale")
    return {"scale": scale, "scale_se": math.sqrt(sandwich_variance(shares))}


def _disagreement(alone: Maximum, joint: Maximum) -> float:
    """Hausman's statistic for κ."""
    (one, one_shares), (other, other_shares) = (_influence(top, "kappa") for top in (alone, joint))
    return float((one - other) / np.linalg.norm(one_shares - other_shares))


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
