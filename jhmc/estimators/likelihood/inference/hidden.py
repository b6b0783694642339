"""The fit with the variance hidden: from prices alone, or with a realised variance."""

import math
from dataclasses import replace

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.contract import Estimate
from jhmc.estimators.likelihood.calendar import days as calendar
from jhmc.estimators.likelihood.calendar import intraday
from jhmc.estimators.likelihood.calendar.periods import FilterInput, Periods, row_by_row
from jhmc.estimators.likelihood.filter.records import RunFilter
from jhmc.estimators.likelihood.inference import residuals
from jhmc.estimators.likelihood.inference.analysis import (
    Analysis,
    FitSettings,
    expected_volatility,
    shows_jumps,
    too_far_apart,
)
from jhmc.estimators.likelihood.inference.outputs import Output, Profiled, outputs_of
from jhmc.estimators.likelihood.inference.states import hidden_states
from jhmc.estimators.likelihood.maximiser.search import Optimum
from jhmc.estimators.likelihood.maximiser.space import Parameters
from jhmc.estimators.likelihood.models.bars import BarModel
from jhmc.estimators.likelihood.models.grid import MOST_COARSE
from jhmc.estimators.likelihood.models.hidden import HiddenModel, Smoothed
from jhmc.estimators.likelihood.parts.jumps import NO_JUMPS, NormalJumps, jump_sizes
from jhmc.estimators.likelihood.parts.variance import feller_ratio
from jhmc.estimators.likelihood.parts.variance_jumps import NO_VARIANCE_JUMPS
from jhmc.estimators.likelihood.records import Index, NoJumps, VarianceLaw
from jhmc.model.statistics import Array
from jhmc.theory.intervals import Z95

# Twice the log likelihood that variance jumps must add. At their null it is at most χ²(1).
VARIANCE_JUMPS_SHOWN = 6.0
# Where the variance's moves hardly show, the roots of κ and ρ are more spread than a normal, and
# more so among the series that pass the test of those moves. Their limits widen by this over that
# test's statistic. It was set on 2 years of daily rows and on 20 of monthly ones.
FAINT_MOVES = 6.0
OBVIOUS = 150.0  # a loss of log likelihood that no search is needed to confirm


def analyse_hidden(analysis: Analysis, settings: FitSettings) -> None:
    obs, steps = analysis.obs, analysis.steps
    days = calendar.days(obs, steps, intraday.FEWEST_PERIODS)
    if obs.realised is None and days.length >= intraday.FEWEST_RETURNS:
        _with_bars(analysis, settings, days)
    elif obs.realised is None and days.length > 1 and days.position is steps.clock:
        _with_jumps_in_filter(analysis, settings, intraday.summed(obs.dt, steps, days))
    else:
        _with_jumps_in_filter(analysis, settings, row_by_row(obs, steps))


def passes(compiled: bool) -> RunFilter:
    if compiled:
        from jhmc.estimators.likelihood.filter.compiled import CompiledPasses

        return CompiledPasses
    from jhmc.estimators.likelihood.filter.blas import BlasPasses

    return BlasPasses


def _filter(
    analysis: Analysis, settings: FitSettings, data: FilterInput
) -> tuple[HiddenModel, Optimum, Smoothed] | None:
    """Fit the periods, and report all but the jumps."""
    analysis.fit.diagnostics.update(data.diagnostics)
    model = settings.watched(
        HiddenModel(data.periods, passes(settings.compiled), settings.jump_law)
    )
    if (optimum := model.fit(settings.fixed)) is None:
        return None
    p, h = optimum.parameters, data.periods.h
    smoothed = model.smooth(p)
    analysis.add_model(model, optimum, model.variance)
    analysis.coarse = max(optimum.grid.coarse, smoothed.coarse)
    if analysis.coarse > MOST_COARSE and {"sigma", "rho"} & set(optimum.space.held):
        raise InputError(
            "the values that are held need too fine a grid for the filter: σ is too small for rows "
            "so close, or ρ too near ±1. Hold other values, or use rows further apart"
        )
    constant = model.variance.nearly_constant(p, h) | {"rho": 0.0}
    if "sigma" in optimum.space.names:
        constant |= NO_VARIANCE_JUMPS
        analysis.moves_statistic = 2 * _gain_over_constant(model, optimum, constant)
    for name in ("kappa", "rho"):
        if isinstance(output := analysis.outputs[name], Profiled):
            output.roots *= 1 + FAINT_MOVES / max(analysis.moves_statistic, FAINT_MOVES)
    x = smoothed.discrete.x[0]
    if feller_ratio(p) < 1:
        below = np.cumsum(smoothed.filtered.mean(axis=0))
        edges, sd = x + (x[1] - x[0]) / 2, model.variance.step_sd(p, h)
        analysis.near_zero = float(np.interp(sd, edges, below, left=0))
    if "realised_scale" in p:
        analysis.fit.diagnostics.update({k: p[k] for k in ("realised_scale", "realised_noise")})
    analysis.fit.diagnostics.update(_drift_diagnostics(model.jumps, optimum, data.periods))
    last = smoothed.filtered[-1]
    analysis.fit = replace(
        analysis.fit,
        parameters=dict(p),
        log_likelihood=float(smoothed.log_densities.sum()),
        last_variance=VarianceLaw(x[last > 0] ** 2, last[last > 0]),
    )
    return model, optimum, smoothed


def _gain_over_constant(model: HiddenModel, optimum: Optimum, constant: dict[str, float]) -> float:
    at_once = model.evaluate(Parameters(optimum.parameters | constant).columns(), None).steps.sum()
    gain = float(optimum.log_likelihood - at_once)
    return gain if gain > OBVIOUS else model.gain_over(constant, optimum)


def _with_jumps_in_filter(analysis: Analysis, settings: FitSettings, data: FilterInput) -> None:
    if (fitted := _filter(analysis, settings, data)) is None:
        return
    model, optimum, smoothed = fitted
    p, h, log_likelihood = optimum.parameters, data.periods.h, smoothed.log_densities.sum()
    names = (*model.jumps.names, *model.variance_jumps.names)
    analysis.outputs |= outputs_of(optimum, model.parts, names)
    analysis.too_far_apart = too_far_apart(p, h)
    analysis.small_jump_cost = model.small_jumps.cost(p)
    no_jumps = analysis.test_jumps(model, optimum, float(log_likelihood))
    analysis.fit = replace(analysis.fit, no_jumps=no_jumps)
    if set(NO_VARIANCE_JUMPS) <= set(optimum.space.names):
        gain = model.gain_over(NO_VARIANCE_JUMPS, optimum)
        test = NoJumps(float(log_likelihood - gain), 2 * gain, 2 * gain > VARIANCE_JUMPS_SHOWN)
        analysis.fit = replace(analysis.fit, no_variance_jumps=test)

    known = ~np.isnan(data.periods.returns)
    variance = (h * (smoothed.variance[1:] + smoothed.variance[:-1]) / 2)[known]
    r = data.periods.returns[known] - p.mu * h + variance / 2
    chance, time = smoothed.jump_probability[known], len(r) * h
    squares = (1 - chance) * r * r + chance * variance
    doubt = max(
        (chance * (1 - chance)) @ (r * r - variance) ** 2, _unseen_jumps(model.jumps, optimum, time)
    )
    error = math.sqrt(2 / 3 * squares @ squares + doubt)
    _add_mean_variance(analysis, squares.sum() / time, error / time)
    _list_jumps(analysis, model.jumps, p, chance, r, variance, data.first)
    if model.variance_jumps.size(p) and shows_jumps(analysis.fit.no_variance_jumps):
        analysis.fit = replace(analysis.fit, variance_jump_steps=analysis.fit.jump_steps)
    if settings.states:
        _add_states(analysis, model, data, smoothed, smoothed.jump_probability)


def _with_bars(analysis: Analysis, settings: FitSettings, days: calendar.Calendar) -> None:
    """Intraday returns show their jumps by themselves, and the filter gets what is left."""
    bars = intraday.make_bars(analysis.obs.dt, analysis.steps, days)
    bar_model = settings.watched(BarModel(bars, settings.jump_law))
    jumps = bar_model.fit(settings.fixed)
    chance = bar_model.jump_probability(jumps and jumps.parameters)
    data, *mean_variance = intraday.with_readings(bars, 1 - chance, analysis.steps, days)
    fitted = _filter(analysis, settings._replace(fixed=settings.fixed | NO_JUMPS), data)
    if fitted is None:
        return
    model, _, smoothed = fitted
    _add_mean_variance(analysis, *mean_variance)
    if jumps is not None:
        analysis.outputs |= outputs_of(jumps, bar_model.parts, bar_model.jumps.names)
        analysis.fit.parameters.update(jumps.parameters)
        log_likelihood = float(smoothed.log_densities.sum() + jumps.log_likelihood)
        no_jumps = analysis.test_jumps(bar_model, jumps, log_likelihood)
        analysis.fit = replace(analysis.fit, log_likelihood=log_likelihood, no_jumps=no_jumps)
        _list_jumps(
            analysis,
            bar_model.jumps,
            jumps.parameters,
            chance,
            bars.returns,
            bar_model.variance,
            bars.first,
        )
    if settings.states:
        by_period = np.zeros(len(data.periods.returns))
        by_period[data.ends[1:] - 1] = -np.expm1(np.bincount(bars.day, np.log1p(-chance)))
        _add_states(analysis, model, data, smoothed, by_period)


def _list_jumps(
    analysis: Analysis,
    law: NormalJumps,
    p: Parameters,
    chance: Array,
    moves: Array,
    variance: Array,
    first: Index,
) -> None:
    """From runs of steps that start at `first`, with the `variance` of their diffusion."""
    steps, jumped = analysis.steps, (chance > 0.5) & shows_jumps(analysis.fit.no_jumps)
    standardised = (moves / np.sqrt(variance))[~jumped]
    analysis.fit.residuals["price"] = steps.spread(standardised, first[~jumped])
    if len(at := np.flatnonzero(jumped)):
        analysis.fit = replace(
            analysis.fit,
            jump_steps=steps.numbers[calendar.largest_steps(steps.returns, first, at)],
            jump_sizes=jump_sizes(law.one(p.columns()), moves[at], variance[at]),
        )


def _add_states(
    analysis: Analysis, model: HiddenModel, data: FilterInput, smoothed: Smoothed, chance: Array
) -> None:
    p = Parameters(analysis.fit.parameters)
    states = hidden_states(model, p, data, smoothed, chance)
    volatility = expected_volatility(
        model.jumps, p, states.variance[-1], model.variance_jumps.inflow(p)
    )
    analysis.fit = replace(analysis.fit, states=states, expected_volatility=volatility)
    residuals.check(analysis, states)
    if analysis.fit.jumps != "both" and model.returns_only and analysis.obs.clock is None:
        residuals.check_aftershocks(analysis, states)


def _add_mean_variance(analysis: Analysis, value: float, se: float) -> None:
    reach = np.exp(Z95 * se / value)
    estimate = Estimate(*map(float, (value, se, value / reach, value * reach)))
    analysis.outputs["mean_variance"] = Output(estimate)


def _unseen_jumps(law: NormalJumps, optimum: Optimum, time: float) -> float:
    """The variance, given the data, of the sum of the squared jumps.

    It is that of its estimate, less what would be left if every jump were seen.
    """
    _, slope = optimum.with_slope(lambda p: time * law.cumulant(p, 2))
    all_seen = time * law.cumulant(optimum.parameters, 4)
    return float(slope @ optimum.covariance @ slope - all_seen)


def _drift_diagnostics(law: NormalJumps, optimum: Optimum, periods: Periods) -> dict[str, float]:
    """The plain average return less the model's, and Hausman's statistic for that."""
    rate, slope = optimum.with_slope(lambda p: p.mu * periods.coverage + law.growth(p))
    simple = np.expm1(periods.returns)
    mean, time = np.nanmean(simple), np.count_nonzero(~np.isnan(simple)) * periods.h
    shares = np.nan_to_num(simple - mean) / ((1 + mean) * time) - optimum.influence @ slope
    # Where the variance hardly moves the two are one estimate, and differ only by rounding.
    error = max(np.linalg.norm(shares), 0.3 * np.nanstd(simple) / math.sqrt(time * periods.h))
    gap = np.log1p(mean) / periods.h - rate
    return {"drift_gap": gap, "risk_premium_z": gap / error}
