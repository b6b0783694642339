"""The fit from prices and their variance."""

import math
from dataclasses import replace

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.likelihood.calendar.days import largest_steps
from jhmc.estimators.likelihood.calendar.transitions import Merged, Transitions, merge
from jhmc.estimators.likelihood.findings import MISFIT_KURTOSIS, variance_misfits
from jhmc.estimators.likelihood.inference import residuals
from jhmc.estimators.likelihood.inference.analysis import (
    Analysis,
    FitSettings,
    expected_volatility,
    shows_jumps,
    too_far_apart,
)
from jhmc.estimators.likelihood.inference.outputs import outputs_of, sandwich_variance
from jhmc.estimators.likelihood.inference.states import observed_states
from jhmc.estimators.likelihood.maximiser.search import Optimum
from jhmc.estimators.likelihood.models.observed import (
    JointModel,
    Misfit,
    ReturnTerms,
    VarianceModel,
)
from jhmc.estimators.likelihood.models.regression import Regression, regress
from jhmc.estimators.likelihood.parts.jumps import jump_sizes
from jhmc.estimators.likelihood.parts.variance import SquareRoot
from jhmc.estimators.likelihood.records import VARIANCE_ONLY, Mask, VarianceLaw
from jhmc.model.statistics import Array

CENSORED_BELOW = 0.01  # of σ²h: a variance below it counts only as being below it


def analyse_observed(analysis: Analysis, settings: FitSettings, variance: Array) -> None:
    merged = merge(analysis.obs, variance, analysis.steps)
    data, diagnostics = merged.data, analysis.fit.diagnostics
    if min(np.ptp(data.y), np.ptp(data.y_next - data.y)) <= 1e-12 * data.y.max():
        raise InputError(
            "the variance is constant, or changes at a constant rate; check its column, or leave "
            "it out to estimate from the price alone"
        )
    line, analysis.fitted_steps = regress(data), len(data.y)
    analysis.fit.residuals["variance"] = analysis.steps.spread(line.z, merged.first)
    diagnostics |= _alignment(data.returns / np.sqrt(line.level), line.z)
    of_variance, alone, unusable = _fit_variance(analysis, settings, merged, line)
    free = [name for name in ("theta", "kappa") if name not in settings.fixed]
    own = outputs_of(alone, of_variance.parts, free) if alone else dict.fromkeys(free)
    analysis.outputs |= {name + VARIANCE_ONLY: output for name, output in own.items()}
    if alone is None:
        return
    model = settings.watched(JointModel(of_variance, alone.parameters, unusable, settings.jump_law))
    if (optimum := model.fit(settings.fixed)) is None:
        return

    p = optimum.parameters
    analysis.add_model(model, optimum, of_variance.variance)
    analysis.outputs |= outputs_of(optimum, model.parts, model.jumps.names)
    analysis.too_far_apart = too_far_apart(p, data.mean_h)
    log_likelihood = optimum.log_likelihood - float(model.calm_part(p.columns()).sum())
    analysis.fit = replace(
        analysis.fit,
        parameters=dict(p),
        last_variance=VarianceLaw(variance[-1:], np.ones(1)),
        log_likelihood=log_likelihood,
        no_jumps=analysis.test_jumps(model, optimum, log_likelihood),
    )
    scale, shares = _influence(optimum, "scale")
    diagnostics |= {"scale": scale, "scale_se": math.sqrt(sandwich_variance(shares))}
    if "kappa" in free:  # Hausman's statistic
        (one, one_shares), (other, shares) = (
            _influence(each, "kappa") for each in (alone, optimum)
        )
        diagnostics["risk_premium_z"] = (one - other) / np.linalg.norm(one_shares - shares)

    terms, jumps = model.smooth(p)
    chance = np.where(model.priced, 1 - terms.probability[0].sum(axis=0), np.nan)
    _list_jumps(analysis, model, optimum, merged, line, terms, chance)
    if settings.states:
        states = observed_states(p, jumps, chance, variance, merged)
        volatility = expected_volatility(model.jumps, p, variance[-1])
        analysis.fit = replace(analysis.fit, states=states, expected_volatility=volatility)
        residuals.check(analysis, states)
    diagnostics["price_noise_z"] = _reversal(terms, model.priced)


def _fit_variance(
    analysis: Analysis, settings: FitSettings, merged: Merged, line: Regression
) -> tuple[VarianceModel, Optimum | None, Mask]:
    """By its exact law or, if the data rule that out, by its first two moments.

    Also returns the steps on which it jumped, or was too near 0 for the digits that it has.
    """
    data, steps = merged.data, analysis.steps
    n, floor = len(data.y), CENSORED_BELOW * line.sigma**2 * data.mean_h
    rounded, ends = np.zeros(n, dtype=bool), np.append(data.y, data.y_next)
    if not ends.all() and (least := float(ends[ends > 0].min())) > 2 * floor:
        floor, rounded = least / 2, np.minimum(data.y, data.y_next) < 2.5 * least
    analysis.fit.diagnostics.update(_of_variance(data, line, floor))
    law = SquareRoot(line.theta, line.kappa, line.sigma, data.mean_h, n)
    model = settings.watched(VarianceModel(data, law, floor))
    optimum = model.fit(settings.fixed)
    # Where the variance is mostly near 0, the regression's σ can be far too low.
    jumped = line.jumps(max(line.sigma, optimum.parameters.sigma if optimum else 0))
    if optimum is None or jumped.any() or rounded.any() or variance_misfits(analysis):
        misfit = Misfit(line.level, line.z * line.sigma)
        model = settings.watched(VarianceModel(data, law, floor, misfit))
        optimum = model.fit(settings.fixed)
    assert analysis.obs.variance is not None
    moves = steps.of(np.diff(analysis.obs.variance))
    at = steps.numbers[largest_steps(moves, merged.first, np.flatnonzero(jumped))]
    analysis.fit = replace(analysis.fit, variance_jump_steps=at)
    return model, optimum, jumped | rounded


def _list_jumps(
    analysis: Analysis,
    model: JointModel,
    optimum: Optimum,
    merged: Merged,
    line: Regression,
    terms: ReturnTerms,
    chance: Array,
) -> None:
    fit, steps, data, p = analysis.fit, analysis.steps, merged.data, optimum.parameters
    jumped = (chance > 0.5) & shows_jumps(fit.no_jumps)
    z = (data.returns - p.mu * data.h) / np.sqrt(line.level)
    z /= np.sqrt(np.sum(z[~jumped] ** 2) / np.sum(~jumped))  # wild data may leave no step
    fit.diagnostics.update(_alignment(np.where(jumped, 0, z), line.z))
    fit.residuals["price"] = steps.spread(z[~jumped], merged.first[~jumped])
    if fit.diagnostics["kurtosis"] > MISFIT_KURTOSIS and len(fit.variance_jump_steps):
        # A price that merely failed to follow a wild variance did not jump.
        jumped &= np.abs(z) > np.abs(line.z)
    if len(at := np.flatnonzero(jumped)):
        one, sides = (
            model.jumps.one(p.columns()),
            zip(terms.error[0], terms.variance[0], strict=True),
        )
        sizes = [jump_sizes(one, error[at], variance[at]) for error, variance in sides]
        analysis.fit = replace(
            fit,
            jump_steps=steps.numbers[largest_steps(steps.returns, merged.first, at)],
            jump_sizes=np.mean(sizes, axis=0),
        )


def _of_variance(data: Transitions, line: Regression, floor: float) -> dict[str, float]:
    z, squares = line.z, line.z**2
    unchanged = (data.y == data.y_next) & (data.y > floor)
    return {
        "kurtosis": float(len(z) * (squares @ squares) / squares.sum() ** 2),
        "variance_autocorrelation": float(z[:-1] @ z[1:] / squares.sum()),
        "variance_autocorrelation_se": math.sqrt(squares[:-1] @ squares[1:]) / squares.sum(),
        "variance_unchanged": unchanged.mean(),
    }


def _alignment(price: Array, variance: Array) -> dict[str, float]:
    """From the standardised moves of each."""
    norm = np.sqrt((price @ price) * (variance @ variance))
    return {
        "correlation_variance_late": float(price[:-1] @ variance[1:] / norm),
        "correlation_variance_early": float(price[1:] @ variance[:-1] / norm),
    }


def _influence(optimum: Optimum, name: str) -> tuple[float, Array]:
    """A parameter's estimate, and each step's share in its error."""
    value, slope = optimum.with_slope(lambda p: p[name])
    return value, optimum.influence @ slope


def _reversal(terms: ReturnTerms, priced: Mask) -> float:
    """A score statistic for noise in the price, which makes neighbouring returns reverse.

    It shows best where the variance is low, and in what the variance's move leaves unexplained.
    """
    variance = terms.variance + 0.2 * np.median(terms.variance[0])
    scores = (terms.probability * terms.error / variance).sum(axis=(0, 1)) * priced
    pairs = scores[1:] * scores[:-1]
    return float(-pairs.sum() / np.linalg.norm(pairs))
