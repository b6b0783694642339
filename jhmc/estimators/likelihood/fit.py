"""The one entry to the likelihood estimator."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from jhmc import compiling
from jhmc.errors import InputError
from jhmc.estimators.contract import Estimate
from jhmc.estimators.likelihood import options, rules
from jhmc.estimators.likelihood.calendar.periods import row_by_row
from jhmc.estimators.likelihood.calendar.stale import repeated_steps, stale_steps
from jhmc.estimators.likelihood.calendar.steps import Steps, mean_return
from jhmc.estimators.likelihood.findings import findings
from jhmc.estimators.likelihood.inference.analysis import Analysis, FitSettings, shows_jumps
from jhmc.estimators.likelihood.inference.hidden import analyse_hidden, passes
from jhmc.estimators.likelihood.inference.observed import analyse_observed
from jhmc.estimators.likelihood.inference.outputs import Output, Profiled
from jhmc.estimators.likelihood.models.hidden import HiddenModel
from jhmc.estimators.likelihood.records import (
    MIN_STEPS,
    TRADING_DAYS,
    VARIANCE_JUMP_PARAMETERS,
    Fit,
    JumpModel,
    Observations,
    Progress,
    parameter_names,
)
from jhmc.theory.intervals import Z95

USUAL_EVALUATIONS = 40  # in a whole fit, for its progress


def fit(
    obs: Observations,
    *,
    fix: Mapping[str, float] | None = None,
    jumps: JumpModel | None = None,
    intervals: bool = True,
    progress: Progress | None = None,
    states: bool = True,
    compiled: bool | None = None,
) -> Fit:
    """Estimate the model (1.3) from prices, with their variance, a reading of it, or neither.

    Args:
        obs: The rows.
        fix: Parameters to hold at these values. With all of them held, the rows are only filtered.
        jumps: "none", "price" or "both". By default "price", unless `fix` implies another.
        intervals: False skips the profiles, and leaves each parameter its standard error.
        progress: Called now and then with the share done.
        states: False skips the states, and the findings that rest on them.
        compiled: Whether the filter uses numba. By default it does if numba is there.

    Returns:
        The fit. What the data cannot identify is in `withheld`, with the reason.

    Raises:
        InputError: If an option is wrong, or nothing at all can be estimated.
    """
    _check(obs)
    fixed, jumps = options.check(fix, jumps)
    options.check_data(fixed, jumps, obs.dt, obs.variance is not None, obs.realised is not None)
    if compiled is None:
        compiled = obs.variance is None and compiling.available()
    settings = FitSettings(
        fixed | options.ABSENT[jumps], compiled, states, _ticker(progress), options.JUMP_LAW
    )
    # Once it has freed a block this large, glibc keeps smaller ones. Otherwise each evaluation
    # gets its arrays from the system anew, which takes a third of the time.
    np.empty(30 * 2**20, np.uint8)
    # Degenerate data end in NaN or inf, which the rules turn into reasons.
    with np.errstate(all="ignore"):
        analysis = _analyse(_start(obs, fixed, jumps), settings)
        if rules.takes_moves_for_jumps(analysis):
            repeats = repeated_steps(obs)
            skipped = repeats if obs.skipped is None else repeats | obs.skipped
            if np.count_nonzero(~skipped[analysis.steps.numbers]) >= MIN_STEPS:
                analysis = _analyse(_start(replace(obs, skipped=skipped), fixed, jumps), settings)
                analysis.notes["repeated_prices"] = repeats
        if not shows_jumps(analysis.fit.no_variance_jumps):
            analysis = _with_price_jumps_alone(analysis, fixed, settings)
        result = _report(analysis, fixed, intervals)
    if progress:
        progress(1.0)
    return result


def penalty(
    obs: Observations, jumps: JumpModel = "price"
) -> Callable[[Mapping[str, float]], float]:
    """What a fit of daily prices alone takes from its log likelihood, given the parameters."""
    analysis = _start(obs, {}, jumps)
    periods = row_by_row(analysis.obs, analysis.steps).periods
    space = HiddenModel(periods, passes(False), options.JUMP_LAW).space(options.ABSENT[jumps])
    return lambda parameters: space.penalty(space.position(parameters))[0]


def _ticker(progress: Progress | None) -> Callable[[], None]:
    if progress is None:
        return lambda: None
    evaluations = itertools.count(1)
    return lambda: progress(math.tanh(next(evaluations) / USUAL_EVALUATIONS))


def _start(obs: Observations, fixed: dict[str, float], jumps: JumpModel) -> Analysis:
    """With all that needs no model."""
    steps, notes = _usable_steps(obs), {}
    daily = obs.variance is None and round(1 / (TRADING_DAYS * obs.dt)) <= 1
    # Only a search is thrown by stale prices, and finding them takes a look at later rows.
    if daily and "theta" not in fixed and (stale := stale_steps(obs)).any():
        if np.count_nonzero(~stale[steps.numbers]) < max(MIN_STEPS, steps.n / 4):
            unchanged = np.mean(steps.returns == 0)
            raise InputError(
                f"the price hardly ever moves: it is unchanged on {unchanged:.0%} "
                "of the steps. Check that the right column is the price, use rows further apart, "
                "or choose rows with --from and --to"
            )
        obs = replace(obs, skipped=stale if obs.skipped is None else stale | obs.skipped)
        steps, notes = _usable_steps(obs), {"stale_stretch": stale}
    nothing = np.empty(0, dtype=np.intp)
    diagnostics = {"years": steps.n * obs.dt}
    blank = Fit({}, {}, nothing, np.empty(0), nothing, {}, diagnostics, jumps=jumps)
    analysis = Analysis(obs, steps, blank, dict.fromkeys(parameter_names(jumps)), notes=notes)
    rate, se = map(float, mean_return(steps.returns, obs.dt))
    analysis.outputs["mean_return"] = Output(Estimate(rate, se, rate - Z95 * se, rate + Z95 * se))
    return analysis


def _analyse(analysis: Analysis, settings: FitSettings) -> Analysis:
    if analysis.obs.variance is None:
        analyse_hidden(analysis, settings)
    else:
        analyse_observed(analysis, settings, analysis.obs.variance)
    return analysis


def _with_price_jumps_alone(
    both: Analysis, fixed: dict[str, float], settings: FitSettings
) -> Analysis:
    """Where the variance shows no jumps, the prior on their size would take some of θ for them."""
    settings = settings._replace(fixed=settings.fixed | options.ABSENT["price"])
    analysis = _analyse(_start(both.obs, fixed, "price"), settings)
    test, log_likelihood = both.fit.no_variance_jumps, analysis.fit.log_likelihood
    if test is None or log_likelihood is None:
        return both
    analysis.notes = both.notes | analysis.notes
    analysis.outputs |= {name: both.outputs[name] for name in VARIANCE_JUMP_PARAMETERS}
    test = test._replace(log_likelihood=log_likelihood)
    analysis.fit = replace(analysis.fit, no_variance_jumps=test)
    return analysis


def _usable_steps(obs: Observations) -> Steps:
    steps = Steps(obs)
    if steps.n < MIN_STEPS:
        raise InputError(
            f"an estimate needs at least {MIN_STEPS} ordinary steps between rows, and the "
            f"data have {max(steps.n, 0)}; give a longer series"
        )
    if np.ptp(steps.returns) <= 1e-14 * np.abs(obs.log_price).max():
        raise InputError(
            "the price is constant, or grows at a constant rate, so there is nothing to "
            "estimate; check that the right column is the price"
        )
    return steps


def _report(analysis: Analysis, fixed: dict[str, float], intervals: bool) -> Fit:
    """Apply the rules, and then look for findings."""
    fit, outputs = analysis.fit, analysis.outputs
    # The jumps that the model lacks were only held at 0. `intensity` stays, to say so to `fix`.
    absent = options.ABSENT[fit.jumps]
    for name in absent:
        if not isinstance(outputs.get(name), Profiled):
            outputs.pop(name, None)
    parameters = {
        name: float(fit.parameters[name])
        for name in dict.fromkeys([*outputs, *fit.parameters])
        if name in fit.parameters and (name not in absent or name == "intensity")
    }
    outputs |= {name: Output(Estimate(fixed[name])) for name in outputs if name in fixed}
    profiled = {name: each for name, each in outputs.items() if isinstance(each, Profiled)}
    for output in profiled.values():
        output.with_interval = intervals
    verdicts = rules.withheld(analysis)
    reported = {name: each for name, each in outputs.items() if each and name not in verdicts}
    if not reported:
        raise InputError("nothing can be estimated from these data; check their columns and units")
    if parameters and (
        unused := [name for name in fixed if fixed[name] and name not in parameters]
    ):
        analysis.notes["unused_parameters"] = unused

    analysis.withheld_by = {name: key for name, (key, _) in verdicts.items()}
    analysis.fit = fit = replace(
        fit,
        estimates={name: output.estimate for name, output in reported.items()},
        withheld={name: reason for name, (_, reason) in verdicts.items()},
        parameters=parameters,
        held=tuple(name for name, output in reported.items() if output.held),
        roots={name: tuple(profiled[name].roots.tolist()) for name in profiled if name in reported},
    )
    texts, checked = findings(analysis)
    return replace(
        fit,
        diagnostics={name: float(x) for name, x in fit.diagnostics.items() if math.isfinite(x)},
        findings=list(texts.values()),
        finding_keys=tuple(texts),
        checked=checked,
    )


def _check(obs: Observations) -> None:
    rows = len(obs.log_price)
    if not 0 < obs.dt < math.inf:
        raise InputError(f"the step must be a positive number of years, such as 1/252: {obs.dt}")
    for name in ("variance", "ordinary", "clock", "realised", "dates", "lengths", "skipped"):
        values, size = getattr(obs, name), rows if name in ("variance", "dates") else rows - 1
        if values is not None and len(values) != max(size, 0):
            raise InputError(f"{rows} prices need {size} values of `{name}`, not {len(values)}")
    if not np.isfinite(obs.log_price).all():
        raise InputError("every price must be a positive, finite number; drop the other rows")
    if obs.variance is not None and not (np.isfinite(obs.variance) & (obs.variance >= 0)).all():
        raise InputError("every variance must be finite and not negative; drop the other rows")
    if obs.realised is not None:
        if obs.variance is not None:
            raise InputError("give the variance or the realised variance, not both")
        if (obs.realised < 0).any() or np.isinf(obs.realised).any():
            raise InputError("a realised variance must be finite and not negative, or missing")
